"""What workers do with their runs: leases, reports and files. All is safe to repeat."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

from sqlalchemy import ColumnElement, delete, insert, select
from sqlalchemy.orm import Session

from tsgd_sweep import lifecycle, limits
from tsgd_sweep.clock import Clock
from tsgd_sweep.errors import Conflict, InvalidInput
from tsgd_sweep.files import digest_of, flush, publish
from tsgd_sweep.protocol import Checkpoint, Heartbeat, Renewal, Report
from tsgd_sweep.pruning import Pruning
from tsgd_sweep.run_files import RunFiles
from tsgd_sweep.store.database import Database
from tsgd_sweep.store.tables import RecordRow, RunRow, SweepRow, WorkerRow, WorkloadRow

CHECKPOINTS_KEPT = 2  # The newest may turn out damaged.
MIXED = "mixed"  # The version or precision of a run that resumed under another.


class Scheduler:
    def __init__(self, database: Database, files: RunFiles, lease: timedelta, clock: Clock) -> None:
        self._database = database
        self._files = files
        self._clock = clock
        self._pruning = Pruning()
        self.lease = lease

    def heartbeat(self, worker_id: str, beat: Heartbeat) -> Renewal:
        """Register the worker and renew its leases."""
        now = self._clock()
        with self._database.write() as session:
            self._register(session, worker_id, beat, now)
            held = session.scalars(
                select(RunRow)
                .where(RunRow.lease_token.in_(beat.leases), RunRow.state == "running")
                .order_by(RunRow.id)
                .with_for_update()
            ).all()
            for run in held:
                run.lease_expires = now + self.lease
            theirs = SweepRow.id.in_({run.sweep_id for run in held}) & (SweepRow.state == "paused")
            paused = set(session.scalars(select(SweepRow.id).where(theirs))) if held else set()
        return Renewal(
            lease_seconds=self.lease.total_seconds(),
            lost=sorted(set(beat.leases) - {run.lease_token for run in held}),
            paused=[str(run.lease_token) for run in held if run.sweep_id in paused],
        )

    def leave(self, worker_id: str) -> None:
        """The worker is stopping. Whatever it still holds goes back to the queue."""
        for _, run in self._each_running(RunRow.worker_id == worker_id):
            lifecycle.release(run)
        with self._database.write() as session:
            session.execute(delete(WorkerRow).where(WorkerRow.id == worker_id))

    def expire_leases(self) -> None:
        now = self._clock()
        for session, run in self._each_running(RunRow.lease_expires < now):
            run.lease_token = None
            lifecycle.interrupt(
                session, run, now, f"The worker {run.worker_name} stopped answering."
            )

    def report(self, run_id: int, report: Report) -> None:
        """Raises `Conflict` if the worker is to drop the run, which is also how it is pruned."""
        keep, now = self._pruned_after(run_id, report), self._clock()
        with self._database.write() as session:
            run = self._leased(session, run_id, report.token)
            if report.sequence <= run.sequence:
                return
            if run.state != "running":
                if report.outcome and run.sequence and run.state not in ("cancelled", "pruned"):
                    return  # The reply to the last report was lost.
                raise _lost(run_id)
            if keep is not None:
                kept = report.records[: max(0, keep - report.start)]
                report = report.model_copy(
                    update={"records": kept, "start": min(keep, report.start)}
                )
                others = lifecycle.lock_rest_of_trial(session, run)
            seconds = self._store(session, run, report, now)
            sweep = lifecycle.touch(session, run.sweep_id, not report.outcome and keep is None)
            sweep.device_seconds += seconds * run.device_share
            if keep is None:
                _conclude(session, sweep, run, report, now)
                return
            for each in [*others, run]:
                lifecycle.end(session, each, "pruned", now)
        raise Conflict(f"Run {run_id} was pruned.")

    def save_checkpoint(
        self, run_id: int, token: str, checkpoint: Checkpoint, upload: Path
    ) -> None:
        with self._receiving(run_id, token, checkpoint.digest, upload) as run:
            if checkpoint.records > run.records:
                raise InvalidInput("records", "report the records before their checkpoint.")
            if checkpoint not in run.checkpoints:
                publish(upload, self._files.checkpoint(run_id, checkpoint.digest))
                # Those listed so far stay on disk too: this transaction may yet fail.
                self._files.keep_only(run_id, [checkpoint, *run.checkpoints])
                run.checkpoints = [checkpoint, *run.checkpoints][:CHECKPOINTS_KEPT]

    def save_weights(self, run_id: int, token: str, digest: str, upload: Path) -> None:
        with self._receiving(run_id, token, digest, upload) as run:
            publish(upload, self._files.weights(run_id))
            run.has_weights = True

    @contextmanager
    def _receiving(self, run_id: int, token: str, digest: str, upload: Path) -> Iterator[RunRow]:
        if digest_of(upload) != digest:
            raise InvalidInput("digest", "the file arrived damaged. Send it again.")
        flush(upload)  # Before the lock is taken: it is the slow part.
        with self._database.write() as session:
            run = self._leased(session, run_id, token)
            if run.state != "running":
                raise _lost(run_id)
            yield run

    def _register(self, session: Session, worker_id: str, beat: Heartbeat, now: datetime) -> None:
        # Only a new worker's schemas count, or two versions of a plugin would take turns.
        if (known := session.get(WorkerRow, worker_id)) is None:
            for schema in sorted(beat.workloads, key=lambda schema: schema.name):
                self._database.upsert(session, WorkloadRow, {"name": schema.name, "schema": schema})
        worker = beat.model_dump(exclude={"workloads", "leases"}) | {
            "id": worker_id,
            "workloads": [schema.name for schema in beat.workloads],
            "versions": {
                schema.name: schema.version for schema in beat.workloads if schema.version
            },
            "first_seen": known.first_seen if known else now,
            "last_seen": now,
        }
        self._database.upsert(session, WorkerRow, worker)

    def _each_running(self, which: ColumnElement[bool]) -> Iterator[tuple[Session, RunRow]]:
        """Each locked with its sweep, in a transaction of its own."""
        running = which & (RunRow.state == "running")
        with self._database.read() as session:
            run_ids = session.scalars(select(RunRow.id).where(running)).all()
        for run_id in run_ids:
            with self._database.write() as session:
                query = select(RunRow).where(running, RunRow.id == run_id).with_for_update()
                if run := session.scalar(query):
                    lifecycle.touch(session, run.sweep_id)
                    yield session, run

    def _pruned_after(self, run_id: int, report: Report) -> int | None:
        if not report.records:
            return None
        owned = (RunRow.id == run_id) & (RunRow.lease_token == report.token)
        query = select(SweepRow, RunRow).join(RunRow).where(owned, SweepRow.prunes)
        with self._database.read() as session:
            if found := session.execute(query.where(RunRow.state == "running")).first():
                return self._pruning.verdict(
                    session, found[0], found[1], report.start, report.records
                )
        return None

    def _leased(self, session: Session, run_id: int, token: str) -> RunRow:
        # The token is part of the condition, so a worker that lost its lease changes nothing.
        owned = (RunRow.id == run_id) & (RunRow.lease_token == token)
        run = session.scalar(select(RunRow).where(owned).with_for_update())
        if run is None:
            raise _lost(run_id)
        return run

    def _store(self, session: Session, run: RunRow, report: Report, now: datetime) -> float:
        """Returns the seconds since the run's last report."""
        if report.start > run.records:
            raise Conflict(f"Run {run.id} lacks the records before {report.start}. Drop the run.")
        if report.start + len(report.records) > limits.RECORDS:
            raise InvalidInput("records", f"a run holds at most {limits.RECORDS:,}.")
        if report.start < run.records:
            later = (RecordRow.run_id == run.id) & (RecordRow.position >= report.start)
            session.execute(delete(RecordRow).where(later))
            run.checkpoints = [kept for kept in run.checkpoints if kept.records <= report.start]
        if report.records:
            rows = [
                {"run_id": run.id, "position": position, "metrics": record}
                for position, record in enumerate(report.records, report.start)
            ]
            session.execute(insert(RecordRow), rows)
        run.records = report.start + len(report.records)
        changed = [
            key
            for key in ("version", "precision")
            if "resumed" in report.details
            and len({run.details.get(key), report.details.get(key)} - {None}) > 1
        ]
        run.details = run.details | report.details | dict.fromkeys(changed, MIXED)
        seconds = max(0, (now - (run.reported_at or now)).total_seconds() - report.waited)
        run.seconds += seconds
        run.sequence, run.reported_at, run.lease_expires = report.sequence, now, now + self.lease
        run.progress = run.progress if report.progress is None else report.progress
        return seconds


def _conclude(
    session: Session, sweep: SweepRow, run: RunRow, report: Report, now: datetime
) -> None:
    match report.outcome:
        case "complete":
            lifecycle.complete(session, sweep, run, now)
        case "diverged":
            lifecycle.end(session, run, "diverged", now, report.error)
        case "failed":
            run.failures += 1
            lifecycle.interrupt(session, run, now, report.error or "No cause was given.")
        case "released":
            lifecycle.release(run)
    # A run that is diverged only by this sweep's metric is complete by another's.
    if (run.state == "complete" or report.outcome == "diverged") and "version" in run.details:
        how = run.details["version"], run.details.get("precision", "")
        run.provenance = sweep.spec.provenance(run.trial.params, *how)


def _lost(run_id: int) -> Conflict:
    return Conflict(f"The lease on run {run_id} has ended. Drop the run.")
