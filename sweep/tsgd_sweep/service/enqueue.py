"""Adds trials and runs to a sweep, inside the caller's transaction. The caller has locked it."""

from collections.abc import Sequence

from sqlalchemy import insert, select, update
from sqlalchemy.orm import Session

from tsgd_sweep.planning.designs import Design
from tsgd_sweep.service import lifecycle
from tsgd_sweep.service.store.tables import RunRow, SweepRow, TrialRow

IDS = 10_000  # In one statement, which can take only so many values.


def add_trials(session: Session, sweep: SweepRow, design: Design, first: int = 0) -> None:
    """Stores the design's trials, each with a run for each of the sweep's seeds."""
    if design.first_infeasible:
        sweep.left_out += design.left_out
        sweep.left_out_reason = sweep.left_out_reason or str(design.first_infeasible)
    if not design.configurations:
        return
    session.execute(
        insert(TrialRow),
        [
            {"sweep_id": sweep.id, "number": number, "point": new.point, "params": new.params}
            for number, new in enumerate(design.configurations, first)
        ],
    )
    add_seeds(session, sweep, sweep.spec.seeds, first)


def add_seeds(session: Session, sweep: SweepRow, seeds: Sequence[int], first: int = 0) -> None:
    """Gives these seeds to every trial from the number `first` on."""
    trials = select(TrialRow.number).where(TrialRow.sweep_id == sweep.id, TrialRow.number >= first)
    numbers = session.scalars(
        trials.where(TrialRow.state != "pruned").order_by(TrialRow.number)
    ).all()
    # Runs are claimed by id, so every configuration has one seed before any has two.
    add_runs(session, sweep, [(number, seed) for seed in seeds for number in numbers])


def add_runs(session: Session, sweep: SweepRow, wanted: Sequence[tuple[int, int]]) -> None:
    """Queues runs, given by trial number and seed. One that exists is kept: if it was spare it
    counts from now on, and if it was cancelled it is queued again."""
    new, existing = _new_runs(session, sweep, wanted)
    for ids in (existing[start : start + IDS] for start in range(0, len(existing), IDS)):
        # Only rows that change are touched: the caller has not locked the other runs with results.
        session.execute(update(RunRow).where(RunRow.id.in_(ids), RunRow.spare).values(spare=False))
        lifecycle.requeue_runs(session, RunRow.id.in_(ids) & (RunRow.state == "cancelled"))
    if new:
        session.execute(insert(RunRow), new)


def add_spare_run(session: Session, sweep: SweepRow, number: int, seed: int) -> None:
    for run in _new_runs(session, sweep, [(number, seed)])[0]:
        session.execute(insert(RunRow).values(run | {"spare": True}))


def _new_runs(
    session: Session, sweep: SweepRow, wanted: Sequence[tuple[int, int]]
) -> tuple[list[dict[str, object]], list[int]]:
    """The rows of the runs that do not exist yet, and the ids of those that do."""
    numbers = {number for number, _ in wanted}
    span = TrialRow.number.between(min(numbers, default=0), max(numbers, default=-1))
    chosen = (TrialRow.sweep_id == sweep.id) & span
    trials = {
        number: (trial_id, sweep.spec.fingerprint(params))
        for trial_id, number, params in session.execute(
            select(TrialRow.id, TrialRow.number, TrialRow.params).where(chosen)
        )
        if number in numbers
    }
    runs = select(TrialRow.number, RunRow.seed, RunRow.id).join_from(TrialRow, RunRow).where(chosen)
    known = {(number, seed): run_id for number, seed, run_id in session.execute(runs)}
    new: list[dict[str, object]] = [
        {"sweep_id": sweep.id, "trial_id": trial_id, "seed": seed, "fingerprint": f"{mark}-{seed}"}
        for number, seed in wanted
        if (number, seed) not in known
        for trial_id, mark in [trials[number]]
    ]
    return new, [known[run] for run in wanted if run in known]
