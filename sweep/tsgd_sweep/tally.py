"""A sweep's counts, progress, time left and best trial."""

from dataclasses import dataclass
from typing import Any, get_args

from sqlalchemy import ColumnElement, case, func, select
from sqlalchemy.orm import Session

from tsgd_sweep.caching import one_per_key
from tsgd_sweep.store.tables import RunRow, SweepRow, TrialRow
from tsgd_sweep.views import Best, RunState

Sums = dict[RunState, tuple[int, float, float]]  # Runs, progress and seconds.


@dataclass(frozen=True)
class Tally:
    runs: dict[RunState, int]
    total_runs: int
    progress: float
    seconds_left: float | None
    best: Best | None


class Tallies:
    """Only running runs are summed anew for a new record; the rest stand until a state changes."""

    def __init__(self) -> None:
        self._at = one_per_key(list[Any], 4096)

    def of(self, session: Session, sweep: SweepRow) -> Tally:
        if not (slot := self._at((sweep.id, sweep.state_changes))):
            slot[:] = _sums(session, sweep, RunRow.state.is_not(None)), _best(session, sweep)
        sums, best = slot
        if "running" in sums:
            sums = sums | _sums(session, sweep, RunRow.state == "running")
        counts = {state: sums.get(state, (0,))[0] for state in get_args(RunState)}
        total = sum(counts.values()) + sweep.unsampled * len(sweep.spec.seeds)
        done = sum(
            progress if state in ("queued", "running", "cancelled") else count
            for state, (count, progress, _) in sums.items()
        )
        timed = [sums[state] for state in ("complete", "running") if sums.get(state, (0, 0))[1]]
        seconds_left = None
        if counts["running"] and timed:
            per_run = sum(seconds for *_, seconds in timed) / sum(share for _, share, _ in timed)
            seconds_left = per_run * (total - done) / counts["running"]
        return Tally(counts, total, done / total if total else 0, seconds_left, best)


def _sums(session: Session, sweep: SweepRow, which: ColumnElement[bool]) -> Sums:
    trained = case((RunRow.reused, 0.0), else_=RunRow.progress)
    rows = session.execute(
        select(RunRow.state, func.count(), func.sum(trained), func.sum(RunRow.seconds))
        .where(RunRow.sweep_id == sweep.id, which)
        .group_by(RunRow.state)
    )
    return {state: (count, progress, seconds) for state, count, progress, seconds in rows}


def _best(session: Session, sweep: SweepRow) -> Best | None:
    order = TrialRow.value.desc() if sweep.spec.metric.goal == "maximize" else TrialRow.value.asc()
    best = session.execute(
        select(TrialRow.id, TrialRow.number, TrialRow.params, TrialRow.value)
        .where(TrialRow.sweep_id == sweep.id, TrialRow.state == "complete")
        .order_by(order, TrialRow.number)
        .limit(1)
    ).first()
    if best is None:
        return None
    tested = session.scalar(select(func.avg(RunRow.test_value)).where(RunRow.trial_id == best.id))
    return Best(trial=best.number, params=best.params, value=best.value, test_value=tested)
