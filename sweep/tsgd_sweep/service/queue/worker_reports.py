"""Takes in workers' reports of their runs: records, logs and outcomes. A repeat does no harm."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, delete, insert, select
from sqlalchemy.orm import Session

from tsgd_sweep import limits
from tsgd_sweep.contract.protocol import Report
from tsgd_sweep.contract.views import OPEN
from tsgd_sweep.errors import Conflict, InvalidInput, SweepError, Unavailable
from tsgd_sweep.service import lifecycle
from tsgd_sweep.service.context import Part
from tsgd_sweep.service.queue import pinning, reuse
from tsgd_sweep.service.search import pruning
from tsgd_sweep.service.store.tables import LogRow, RecordRow, RunRow, SweepRow

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Taken:
    run: RunRow
    report: Report
    pruned: bool
    seconds: float  # Since the run's last report.


class Reports(Part):
    def take(self, reports: Sequence[tuple[int, Report]]) -> list[SweepError | None]:
        """Any number of runs' reports, in one transaction; for each, why it was refused.
        A `Conflict` tells the worker to drop the run, which is also how it is pruned."""
        pruned, now = self._verdicts(reports), self._clock()
        refusals: list[SweepError | None] = []
        taken: dict[int, _Taken] = {}
        with self._database.write() as session:
            wanted: ColumnElement[bool] = RunRow.id.in_([run_id for run_id, _ in reports])
            if pruned:
                trials = select(RunRow.trial_id).where(RunRow.id.in_(pruned)).correlate(None)
                wanted |= RunRow.trial_id.in_(session.scalars(trials).all()) & RunRow.state.in_(
                    OPEN
                )
            locked = select(RunRow).where(wanted).order_by(RunRow.id).with_for_update()
            runs = {run.id: run for run in session.scalars(locked)}
            for run_id, report in reports:
                try:
                    if run_id in taken:
                        raise Unavailable("Another report of this run was being stored. Repeat it.")
                    if run := _awaiting(run_id, runs.get(run_id), report):
                        taken[run_id] = self._store(session, run, report, pruned.get(run_id), now)
                except SweepError as refusal:
                    refusals.append(refusal)
                else:
                    is_pruned = run_id in taken and taken[run_id].pruned
                    refusals.append(Conflict(f"Run {run_id} was pruned.") if is_pruned else None)
            records = [
                {"run_id": run_id, "position": position, "metrics": record}
                for run_id, each in taken.items()
                for position, record in enumerate(each.report.records, each.report.start)
            ]
            if records:
                session.connection().execute(insert(RecordRow), records)
            _conclude_all(session, [*taken.values()], [*runs.values()], now)
        self._monitoring.records.inc(len(records))
        for each in taken.values():
            if outcome := "pruned" if each.pruned else each.report.outcome:
                self._monitoring.attempts.labels(outcome).inc()
        return refusals

    def _verdicts(self, reports: Sequence[tuple[int, Report]]) -> dict[int, int]:
        """For each run that its report gets pruned, how many records it keeps."""
        with_records = {(run_id, each.token): each for run_id, each in reports if each.records}
        if not with_records:
            return {}
        theirs = RunRow.id.in_([run_id for run_id, _ in with_records]) & (RunRow.state == "running")
        with self._database.read() as session:
            judged = select(SweepRow, RunRow).join(RunRow).where(theirs, SweepRow.prunes)
            verdicts = {
                run.id: pruning.verdict(session, sweep, run, report.start, report.records)
                for sweep, run in session.execute(judged).all()
                if (report := with_records.get((run.id, str(run.lease_token))))
            }
        return {run_id: keep for run_id, keep in verdicts.items() if keep is not None}

    def _store(
        self, session: Session, run: RunRow, report: Report, keep: int | None, now: datetime
    ) -> _Taken:
        """Stores all of a report but its new records, which the caller inserts together."""
        if keep is not None:
            kept = report.records[: max(0, keep - report.start)]
            report = report.model_copy(update={"records": kept, "start": min(keep, report.start)})
        if report.start < run.records:
            later = (RecordRow.run_id == run.id) & (RecordRow.position >= report.start)
            session.execute(delete(RecordRow).where(later))
            run.checkpoints = [kept for kept in run.checkpoints if kept.records <= report.start]
        if report.log is not None:
            row = {"run_id": run.id, "lease_token": report.token, "text": report.log, "at": now}
            self._database.upsert(session, LogRow, row)
        run.records = report.start + len(report.records)
        run.details = run.details | report.details
        seconds = max(0, (now - (run.reported_at or now)).total_seconds() - report.waited)
        run.seconds += seconds
        run.sequence, run.reported_at, run.lease_expires = report.sequence, now, now + self._lease
        run.progress = run.progress if report.progress is None else report.progress
        return _Taken(run, report, keep is not None, seconds)


def _awaiting(run_id: int, run: RunRow | None, report: Report) -> RunRow | None:
    """The run, or None if it has had this report already."""
    if run is None or run.lease_token != report.token:
        raise lifecycle.lease_ended(run_id)
    if report.sequence <= run.sequence:
        return None
    if run.state != "running":
        if report.outcome and run.sequence and run.state not in ("cancelled", "pruned"):
            return None  # The reply to the last report was lost.
        raise lifecycle.lease_ended(run_id)
    if report.start > run.records:
        raise Conflict(f"Run {run_id} lacks the records before {report.start}. Drop the run.")
    if report.start + len(report.records) > limits.RECORDS:
        raise InvalidInput("records", f"a run holds at most {limits.RECORDS:,}.")
    return run


def _conclude_all(
    session: Session, taken: Sequence[_Taken], locked: Sequence[RunRow], now: datetime
) -> None:
    by_sweep = defaultdict(list)
    for each in taken:
        by_sweep[each.run.sweep_id].append(each)
    for sweep_id, mine in sorted(by_sweep.items()):
        only_records = not any(each.report.outcome or each.pruned for each in mine)
        sweep = lifecycle.lock_sweep(session, sweep_id, only_records)
        sweep.device_seconds += sum(each.seconds * each.run.device_share for each in mine)
        for each in mine:
            if not each.pruned:
                _conclude(session, sweep, each.run, each.report, now)
        trials = {each.run.trial_id for each in mine if each.pruned}
        for run in locked:
            if run.trial_id in trials and run.state in OPEN:
                lifecycle.end(session, run, "pruned", now)


def _conclude(
    session: Session, sweep: SweepRow, run: RunRow, report: Report, now: datetime
) -> None:
    has_ended = report.outcome in ("complete", "diverged")
    if has_ended and (objection := pinning.note_result(sweep, run, report.imports)):
        report = report.model_copy(update={"outcome": "failed", "cause": objection, "error": None})
    match report.outcome:
        case "complete":
            lifecycle.complete(session, sweep, run, now)
        case "diverged":
            lifecycle.end(session, run, "diverged", now, report.cause)
        case "failed":
            run.failures += 1
            lifecycle.interrupt(session, run, now, report.cause or "No cause.", report.error)
        case "released":
            lifecycle.release(run)
    if run.state == "failed":
        log.warning("Sweep %d, run %d: failed. %s", sweep.id, run.id, run.cause)
    if report.outcome:
        # A run that is diverged only by this sweep's metric is complete by another's.
        is_reusable = run.state == report.outcome != "failed"
        made = reuse.planned(sweep, run.trial.params, run.details.get("precision"))
        run.provenance = made if is_reusable else None
