"""A sweep's counts, progress, time left and best trial."""

from collections import defaultdict
from dataclasses import dataclass
from threading import Lock
from typing import get_args

from cachetools import LRUCache, cached
from sqlalchemy import ColumnElement, case, func, select
from sqlalchemy.orm import Session

from tsgd_sweep import limits
from tsgd_sweep.analysis.ranking import CONTENDERS, best_of, rank
from tsgd_sweep.analysis.results import RunResult, TrialResult
from tsgd_sweep.contract.views import Best, RunState
from tsgd_sweep.service.queries.reader import RUN_RESULT
from tsgd_sweep.service.store.tables import RunRow, SweepRow, TrialRow

Sums = dict[RunState, tuple[int, float, float]]  # Runs, progress and seconds.


@dataclass(frozen=True)
class Tally:
    runs: dict[RunState, int]
    total_runs: int
    progress: float
    seconds_left: float | None
    best: Best | None


def tally_of(session: Session, sweep: SweepRow) -> Tally:
    sums, best = _standing(session, sweep)
    if "running" in sums:
        sums = sums | _sums(session, sweep, RunRow.state == "running")
    counts = {state: sums.get(state, (0,))[0] for state in get_args(RunState)}
    total = sum(counts.values()) + sweep.unsampled * len(sweep.spec.seeds)
    expected = total + (sweep.runs_ahead or 0)
    done = sum(
        progress if state in ("queued", "running", "cancelled") else count
        for state, (count, progress, _) in sums.items()
    )
    timed = [sums[state] for state in ("complete", "running") if sums.get(state, (0, 0))[1]]
    seconds_left = None
    if counts["running"] and timed:
        per_run = sum(seconds for *_, seconds in timed) / sum(share for _, share, _ in timed)
        seconds_left = per_run * (expected - done) / counts["running"]
    return Tally(counts, total, done / expected if total else 0, seconds_left, best)


@cached(LRUCache(4096), key=lambda _, sweep: (sweep.pins.key, sweep.state_changes), lock=Lock())
def _standing(session: Session, sweep: SweepRow) -> tuple[Sums, Best | None]:
    """What stays the same until a state changes. Only running runs change with a new record."""
    return _sums(session, sweep, RunRow.state.is_not(None)), _best(session, sweep)


def _sums(session: Session, sweep: SweepRow, which: ColumnElement[bool]) -> Sums:
    trained = case((RunRow.reused, 0.0), else_=RunRow.progress)
    rows = session.execute(
        select(RunRow.state, func.count(), func.sum(trained), func.sum(RunRow.seconds))
        .where(RunRow.sweep_id == sweep.id, which)
        .group_by(RunRow.state)
    )
    return {state: (count, progress, seconds) for state, count, progress, seconds in rows}


def _best(session: Session, sweep: SweepRow) -> Best | None:
    """Only the contenders are read, so that a list of sweeps does not load every result."""
    sign, mine = sweep.spec.metric.sign, (RunRow.sweep_id == sweep.id) & ~RunRow.spare
    stopped = func.count(case((RunRow.state.in_(("diverged", "pruned")), 1)))
    means = select(RunRow.trial_id).where(mine).group_by(RunRow.trial_id)
    means = means.having(stopped == 0, func.count(RunRow.value) > 0)
    # Divided first, since Postgres refuses a sum that overflows.
    order = func.sum(RunRow.value / limits.SEEDS) / func.count(RunRow.value) * -sign
    ids = session.scalars(means.order_by(order, RunRow.trial_id).limit(CONTENDERS)).all()
    runs = defaultdict(list)
    for trial_id, *run in session.execute(
        select(RunRow.trial_id, *RUN_RESULT).where(~RunRow.spare, RunRow.trial_id.in_(ids))
    ):
        runs[trial_id].append(RunResult(*run))
    trials = session.scalars(select(TrialRow).where(TrialRow.id.in_(ids)))
    return best_of(
        rank([TrialResult(t.number, t.point, t.params, runs[t.id]) for t in trials], sign)
    )
