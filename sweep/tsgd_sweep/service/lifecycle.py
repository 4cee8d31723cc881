"""The state changes of runs, trials and sweeps, each inside its caller's transaction.

The caller has locked the run. `lock_sweep` then locks the sweep, which orders the changes to it and
to its trials.
"""

import statistics
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import (
    ColumnElement,
    Text,
    case,
    cast,
    delete,
    exists,
    func,
    select,
    true,
    update,
)
from sqlalchemy.orm import Session

from tsgd_sweep.contract.metrics import Record
from tsgd_sweep.contract.protocol import ClaimRequest
from tsgd_sweep.contract.views import OPEN, RunState, SweepState
from tsgd_sweep.errors import Conflict, NotFound
from tsgd_sweep.service.store.tables import RecordRow, RunRow, SweepRow, TrialRow

MAX_FAILURES = 3  # Of the workload itself: it raised, crashed or hung.
MAX_ATTEMPTS = 10  # Counting lost leases too, which are seldom the run's fault.
FIRST_RUNS = 5  # If this many fail before any succeeds, the sweep stops.
# The first of these among a trial's runs is the trial's state.
PRECEDENCE: tuple[RunState, ...] = ("diverged", "pruned", "failed", "complete", "cancelled")


def lock_sweep(session: Session, sweep_id: int, only_records: bool = False) -> SweepRow:
    """Lock the sweep, and let its pages know that something changed."""
    sweep = session.scalar(
        update(SweepRow)
        .where(SweepRow.id == sweep_id)
        .values(revision=SweepRow.revision + 1)
        .values(state_changes=SweepRow.state_changes + int(not only_records))
        .returning(SweepRow)
        .execution_options(populate_existing=True)
    )
    if sweep is None:
        raise no_sweep(sweep_id)
    return sweep


def find_sweep(session: Session, sweep_id: int) -> SweepRow:
    if (sweep := session.get(SweepRow, sweep_id)) is None:
        raise no_sweep(sweep_id)
    return sweep


def no_sweep(sweep_id: int) -> NotFound:
    return NotFound(f"There is no sweep {sweep_id}. See them all with: tsgd-sweep list")


def lease_ended(run_id: int) -> Conflict:
    return Conflict(f"The lease on run {run_id} has ended. Drop the run.")


def history_of(session: Session, run_id: int) -> list[Record]:
    records = select(RecordRow.metrics).where(RecordRow.run_id == run_id)
    return list(session.scalars(records.order_by(RecordRow.position)))


def stop_settling(session: Session, sweep: SweepRow, note: str | None) -> set[int]:
    """Removes its spare runs and ends its trials. Returns the removed runs that kept weights."""
    removed = remove_spare_runs(session, sweep)
    sweep.runs_ahead, sweep.note = None, note
    _end_trials(session, sweep)
    return removed


def remove_spare_runs(session: Session, sweep: SweepRow) -> set[int]:
    """Returns those that kept weights, for the caller to remove once it has committed."""
    spares = delete(RunRow).where(RunRow.sweep_id == sweep.id, RunRow.spare)
    removed = session.execute(spares.returning(RunRow.id, RunRow.has_weights)).all()
    return {run_id for run_id, has_weights in removed if has_weights}


def lease(
    session: Session, run_id: ColumnElement[int], request: ClaimRequest, until: datetime
) -> RunRow | None:
    """Give the run to a worker, if it is still queued."""
    held = {"lease_token": request.token, "lease_expires": until, "worker_id": request.worker}
    taken = update(RunRow).where(RunRow.id == run_id, RunRow.state == "queued").values(held)
    taken = taken.values(state="running", attempts=RunRow.attempts + 1, sequence=0)
    return session.scalar(taken.returning(RunRow))


def begin(sweep: SweepRow) -> None:
    if sweep.state == "queued":
        sweep.state = "running"


def pause(session: Session, sweep_id: int) -> None:
    _unended(lock_sweep(session, sweep_id)).state = "paused"


def resume(session: Session, sweep_id: int) -> None:
    if (sweep := _unended(lock_sweep(session, sweep_id))).state == "paused":
        sweep.state = "running"


def _unended(sweep: SweepRow) -> SweepRow:
    if sweep.finished_at:
        raise Conflict(
            f"Sweep {sweep.id} has ended as {sweep.state}. To go on, retry or extend it."
        )
    return sweep


def start(session: Session, run: RunRow, now: datetime) -> SweepRow:
    sweep = lock_sweep(session, run.sweep_id)
    sweep.claimed_at = now
    begin(sweep)
    if run.trial.state == "queued":
        run.trial.state, run.trial.unsynced = "running", True
    return sweep


def complete(session: Session, sweep: SweepRow, run: RunRow, now: datetime) -> None:
    """The workload returned. What it reported decides whether that is a result."""
    metric = sweep.spec.metric
    history = history_of(session, run.id)
    judgement = sweep.spec.judge(history, metric)
    run.value, run.test_value = judgement or (None, None)
    if judgement is None:
        reported = ", ".join(sorted({name for record in history for name in record})) or "nothing"
        problem = f"The workload never reported the metric {metric.name}. It reported: {reported}."
        end(session, run, "failed", now, problem)
    elif run.value is None:
        end(session, run, "diverged", now, f"{metric.name} is not finite")
    else:
        end(session, run, "complete", now)


def release(run: RunRow) -> None:
    """Queues a run that its worker has handed back. That does not count as an attempt."""
    run.state, run.attempts = "queued", run.attempts - 1


def interrupt(
    session: Session, run: RunRow, now: datetime, cause: str, error: str | None = None
) -> None:
    """An attempt ended without a result: queue the run again, or give it up."""
    if run.failures >= MAX_FAILURES or run.attempts >= MAX_ATTEMPTS:
        end(session, run, "failed", now, cause, error)
    else:
        run.state, run.cause, run.error = "queued", cause, error or cause


def requeue(session: Session, sweep: SweepRow, states: Sequence[RunState]) -> int:
    """Have its runs in these states start again from nothing. Returns how many there are."""
    return requeue_runs(session, (RunRow.sweep_id == sweep.id) & RunRow.state.in_(states))


def requeue_runs(session: Session, runs: ColumnElement[bool]) -> int:
    fresh: dict[str, object] = dict.fromkeys(("lease_token", "finished_at", "error", "cause"))
    fresh |= {"attempts": 0, "failures": 0, "progress": 0.0, "details": {}, "checkpoints": []}
    queued = update(RunRow).where(runs).values(state="queued", **fresh)
    return len(session.scalars(queued.returning(RunRow.id)).all())


def restart_runs(session: Session, sweep: SweepRow) -> None:
    """After a change of code, which may have changed the defaults in its trials."""
    requeue(session, sweep, OPEN)
    for trial in session.scalars(select(TrialRow).where(TrialRow.sweep_id == sweep.id)).all():
        if (params := sweep.spec.resolve(trial.point)) != trial.params:
            trial.params = params
            fingerprint = f"{sweep.spec.fingerprint(params)}-" + cast(RunRow.seed, Text)
            mine = update(RunRow).where(RunRow.trial_id == trial.id)
            session.execute(mine.values(fingerprint=fingerprint))


def end(
    session: Session,
    run: RunRow,
    state: RunState,
    now: datetime,
    cause: str | None = None,
    error: str | None = None,
) -> None:
    run.state, run.finished_at, run.checkpoints = state, now, []
    run.cause, run.error = cause, error or cause
    if state == "complete":
        run.progress = 1.0
    # While its sweep is being settled, a trial may get more seeds at any time.
    if find_sweep(session, run.sweep_id).runs_ahead is None:
        _end_trial(session, run.trial)
    elif run.trial.state == "queued":
        run.trial.state, run.trial.unsynced = "running", True


def _end_trials(session: Session, sweep: SweepRow) -> None:
    running = select(TrialRow).where(TrialRow.sweep_id == sweep.id, TrialRow.state.in_(OPEN))
    for trial in session.scalars(running).all():
        _end_trial(session, trial)


def _end_trial(session: Session, trial: TrialRow) -> None:
    """Ends a trial whose runs have ended. Cancelling some of its seeds keeps the others' result."""
    mine = (RunRow.trial_id == trial.id) & ~RunRow.spare
    states, values = zip(
        *session.execute(select(RunRow.state, RunRow.value).where(mine)), strict=True
    )
    if not any(state in OPEN for state in states):
        trial.state = next(state for state in PRECEDENCE if state in states)
        known = [value for value in values if value is not None]
        trial.value = statistics.mean(known) if trial.state == "complete" else None
        trial.unsynced = True


def hopeless(session: Session, sweep: SweepRow) -> str | None:
    """Why the sweep should stop, if its first runs all failed and none has a result."""
    mine = (RunRow.sweep_id == sweep.id) & ~RunRow.spare
    if session.scalar(select(exists().where(mine, RunRow.has_result()))):
        return None
    # Each time that it is retried or extended, it gets as many more.
    count, tried = FIRST_RUNS * (1 + sweep.generation), mine & (RunRow.state != "cancelled")
    first = session.execute(
        select(RunRow.state, RunRow.cause).where(tried).order_by(RunRow.id).limit(count)
    ).all()
    if not first or any(state != "failed" for state, _ in first):
        return None
    if len(first) < count and sweep.unsampled:
        return None
    runs = "The first run" if len(first) == 1 else f"The first {len(first)} runs all"
    return f"{runs} failed, so the sweep stopped. {first[0].cause}"


def close(
    session: Session,
    sweep_id: int,
    state: SweepState,
    now: datetime,
    reason: str | None = None,
    generation: int | None = None,
) -> set[int]:
    """End the sweep, and cancel whatever in it has not ended. With a `generation`, only if the
    sweep has not been opened again since the caller decided to. Returns as `stop_settling` does."""
    unfinished = (RunRow.sweep_id == sweep_id) & RunRow.state.in_(OPEN)
    sweep = _lock_with_runs(session, sweep_id, RunRow.state.in_(OPEN) | RunRow.spare)
    if sweep.finished_at or generation not in (None, sweep.generation):
        return set()
    sweep.state, sweep.finished_at, sweep.unsampled = state, now, 0
    sweep.error, note = (reason, None) if state == "failed" else (None, reason)
    session.execute(
        update(RunRow).where(unfinished).values(state="cancelled", finished_at=now, checkpoints=[])
    )
    trials = TrialRow.sweep_id == sweep_id
    # Optuna has heard of the trials up to the last that started, and need not of the rest.
    heard = session.scalar(
        select(func.max(TrialRow.number)).where(trials, TrialRow.state != "queued")
    )
    cancelled = {"state": "cancelled", "unsynced": TrialRow.number < (heard or 0)}
    session.execute(update(TrialRow).where(trials, TrialRow.state == "queued").values(cancelled))
    return stop_settling(session, sweep, note)


def lock_with_unfinished_runs(session: Session, sweep_id: int) -> SweepRow:
    """A spare run is among them in any state, since it is yet to be asked for or removed."""
    return _lock_with_runs(session, sweep_id, ~RunRow.has_result() | RunRow.spare)


def lock_with_all_runs(session: Session, sweep_id: int) -> SweepRow:
    """A worker that repeats a report locks its run, even if that has a result."""
    return _lock_with_runs(session, sweep_id, true())


def _lock_with_runs(session: Session, sweep_id: int, runs: ColumnElement[bool]) -> SweepRow:
    """A search can add a run until the sweep is locked. To wait for that run then could deadlock
    with its claim, so the locks are given up and taken again in order."""
    ids = select(RunRow.id).where(RunRow.sweep_id == sweep_id, runs).order_by(RunRow.id)
    while True:
        with session.begin_nested() as attempt:
            locked = set(session.scalars(ids.with_for_update()))
            sweep = lock_sweep(session, sweep_id)
            if locked.issuperset(session.scalars(ids)):
                return sweep
            attempt.rollback()


def reopen(session: Session, sweep: SweepRow) -> None:
    """Sets a sweep and its trials running again, after runs were added or queued again."""
    if sweep.finished_at:
        sweep.state, sweep.error, sweep.finished_at = "running", None, None
    sweep.note, sweep.runs_ahead = None, 0 if sweep.spec.max_runs else None
    # The runs that a user adds or retries can pass the budget, which then grows to hold them.
    if sweep.spec.max_runs and (runs := count_budgeted_runs(session, sweep)) > sweep.spec.max_runs:
        sweep.spec = sweep.spec.model_copy(update={"max_runs": runs})
    started = (TrialRow.sweep_id == sweep.id) & (TrialRow.state != "queued")
    has_work = exists().where(RunRow.trial_id == TrialRow.id, RunRow.state.in_(OPEN))
    started &= true() if sweep.spec.max_runs else has_work
    # One that was cancelled before it began is queued again, so that Optuna need not hear of it.
    begun = RunRow.started_at.is_not(None) | RunRow.state.not_in(OPEN)
    state = case((exists().where(RunRow.trial_id == TrialRow.id, begun), "running"), else_="queued")
    session.execute(update(TrialRow).where(started).values(state=state, value=None))
    resync(session, sweep)


def resync(session: Session, sweep: SweepRow) -> None:
    """Has the sweep's Optuna study built again from our tables."""
    sweep.generation += 1
    started = (TrialRow.sweep_id == sweep.id) & (TrialRow.state != "queued")
    session.execute(update(TrialRow).where(started).values(unsynced=True))


def has_work(session: Session, sweep: SweepRow) -> bool:
    unended = exists().where(TrialRow.sweep_id == sweep.id, TrialRow.state.in_(OPEN))
    return bool(sweep.unsampled or session.scalar(select(unended)))


def is_done(session: Session, sweep: SweepRow) -> bool:
    """Whether every trial has ended, and Optuna knows it."""
    unsynced = exists().where(TrialRow.sweep_id == sweep.id, TrialRow.unsynced == true())
    return not has_work(session, sweep) and not session.scalar(select(unsynced))


def count_budgeted_runs(session: Session, sweep: SweepRow) -> int:
    """Those that count towards `max_runs`."""
    counted = (RunRow.sweep_id == sweep.id) & (RunRow.state != "cancelled") & ~RunRow.spare
    return session.scalar(select(func.count()).where(counted)) or 0


def count_trials(session: Session, sweep_id: int) -> int:
    last = session.scalar(select(func.max(TrialRow.number)).where(TrialRow.sweep_id == sweep_id))
    return 0 if last is None else last + 1
