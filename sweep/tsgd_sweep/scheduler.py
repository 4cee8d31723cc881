"""The workers' side of the queue: claims, leases and reports. Every call is safe to repeat."""

import threading
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sqlalchemy import delete, func, insert, select, update
from sqlalchemy.orm import Session

from tsgd_sweep import lifecycle, limits, search
from tsgd_sweep.checkpoints import CheckpointFiles
from tsgd_sweep.errors import Conflict, InvalidInput, Unavailable
from tsgd_sweep.files import digest_of, publish
from tsgd_sweep.protocol import Checkpoint, Claim, ClaimRequest, Heartbeat, Renewal, Report
from tsgd_sweep.settings import Settings
from tsgd_sweep.store.database import Database
from tsgd_sweep.store.tables import (
    RecordRow,
    RunRow,
    SweepRow,
    TrialRow,
    WorkerRow,
    WorkloadRow,
)
from tsgd_sweep.views import OPEN

Clock = Callable[[], datetime]
CHECKPOINTS_KEPT = 2  # The newest may turn out damaged.


def utc_now() -> datetime:
    return datetime.now(UTC)


class Scheduler:
    def __init__(self, database: Database, settings: Settings, clock: Clock) -> None:
        self._database = database
        self._settings = settings
        self._clock = clock
        self.lease = timedelta(seconds=settings.lease_seconds)
        self.checkpoints = CheckpointFiles(settings.home)
        self._sampling: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)

    def heartbeat(self, worker_id: str, beat: Heartbeat) -> Renewal:
        """Register the worker and renew its leases."""
        now = self._clock()
        with self._database.write() as session:
            # Only a new worker's schemas count, or two versions of a plugin would take turns.
            if session.get(WorkerRow, worker_id) is None:
                for schema in sorted(beat.workloads, key=lambda schema: schema.name):
                    row = {"name": schema.name, "schema": schema}
                    self._database.upsert(session, WorkloadRow, row)
            worker = beat.model_dump(exclude={"workloads", "leases"}) | {
                "id": worker_id,
                "workloads": [schema.name for schema in beat.workloads],
                "last_seen": now,
            }
            self._database.upsert(session, WorkerRow, worker)
            held = session.scalars(
                select(RunRow)
                .where(RunRow.lease_token.in_(beat.leases), RunRow.state == "running")
                .order_by(RunRow.id)
                .with_for_update()
            ).all()
            for run in held:
                run.lease_expires = now + self.lease
        lost = set(beat.leases) - {run.lease_token for run in held}
        return Renewal(lease_seconds=self._settings.lease_seconds, lost=sorted(lost))

    def leave(self, worker_id: str) -> None:
        """The worker is stopping. Whatever it still holds goes back to the queue."""
        with self._database.read() as session:
            held = (RunRow.worker_id == worker_id) & (RunRow.state == "running")
            run_ids = session.scalars(select(RunRow.id).where(held)).all()
        for run_id in run_ids:
            with self._database.write() as session:
                query = select(RunRow).where(held, RunRow.id == run_id).with_for_update()
                if run := session.scalar(query):
                    lifecycle.touch(session, run.sweep_id)
                    run.state, run.attempts = "queued", run.attempts - 1
        with self._database.write() as session:
            session.execute(delete(WorkerRow).where(WorkerRow.id == worker_id))

    def claim(self, request: ClaimRequest) -> Claim | None:
        """The next run that this worker can train, from the oldest sweep that has one."""
        with self._database.read() as session:
            if run := session.scalar(select(RunRow).where(RunRow.lease_token == request.token)):
                sweep = session.get_one(SweepRow, run.sweep_id)
                return self._claim_of(sweep, run) if run.state == "running" else None
            waiting = select(RunRow.id).where(
                RunRow.sweep_id == SweepRow.id, RunRow.state == "queued"
            )
            sweeps = session.execute(
                select(SweepRow.id, SweepRow.unsampled)
                .where(SweepRow.state.in_(OPEN), SweepRow.workload.in_(request.workloads))
                .where(SweepRow.awaits_data.is_(None))
                .where(waiting.exists() | (SweepRow.unsampled > 0))
                .order_by(SweepRow.id)
            ).all()
        for sweep_id, unsampled in sweeps:
            claim = self._take(sweep_id, request)
            if claim is None and unsampled:
                with self._sampling[sweep_id]:
                    while not (claim := self._take(sweep_id, request)) and self._sample(sweep_id):
                        pass
            if claim:
                return claim
        return None

    def report(self, run_id: int, report: Report) -> None:
        now = self._clock()
        with self._database.write() as session:
            run = self._leased(session, run_id, report.token)
            if report.sequence <= run.sequence:
                return
            if run.state != "running":
                if report.outcome and run.sequence and run.state != "cancelled":
                    return  # The reply to the last report was lost.
                raise _lost(run_id)
            self._store_records(session, run, report)
            run.seconds += (now - (run.reported_at or now)).total_seconds()
            run.sequence, run.reported_at = report.sequence, now
            run.lease_expires = now + self.lease
            run.progress = run.progress if report.progress is None else report.progress
            run.details = run.details | report.details
            sweep = lifecycle.touch(session, run.sweep_id, only_records=not report.outcome)
            match report.outcome:
                case "complete":
                    lifecycle.complete(session, sweep, run, now)
                case "diverged":
                    lifecycle.end(session, run, "diverged", now, report.error)
                case "failed":
                    run.failures += 1
                    lifecycle.interrupt(session, run, now, report.error or "No cause was given.")
                case "released":
                    run.state, run.attempts = "queued", run.attempts - 1

    def save_checkpoint(
        self, run_id: int, token: str, checkpoint: Checkpoint, upload: Path
    ) -> None:
        if digest_of(upload) != checkpoint.digest:
            raise InvalidInput("digest", "the checkpoint arrived damaged. Send it again.")
        with self._database.write() as session:
            run = self._leased(session, run_id, token)
            if run.state != "running":
                raise _lost(run_id)
            if checkpoint.records > run.records:
                raise InvalidInput("records", "report the records before their checkpoint.")
            if checkpoint in run.checkpoints:
                return
            self.checkpoints.folder(run_id).mkdir(parents=True, exist_ok=True)
            publish(upload, self.checkpoints.path(run_id, checkpoint.digest))
            # Those listed so far stay on disk too: this transaction may yet fail.
            self.checkpoints.keep_only(run_id, [checkpoint, *run.checkpoints])
            run.checkpoints = [checkpoint, *run.checkpoints][:CHECKPOINTS_KEPT]

    def expire_leases(self) -> None:
        now = self._clock()
        overdue = (RunRow.state == "running") & (RunRow.lease_expires < now)
        with self._database.read() as session:
            run_ids = session.scalars(select(RunRow.id).where(overdue)).all()
        for run_id in run_ids:
            with self._database.write() as session:
                query = select(RunRow).where(overdue, RunRow.id == run_id).with_for_update()
                if run := session.scalar(query):
                    lifecycle.touch(session, run.sweep_id)
                    run.lease_token = None
                    cause = f"The worker {run.worker_name} stopped answering."
                    lifecycle.interrupt(session, run, now, cause)

    def _take(self, sweep_id: int, request: ClaimRequest) -> Claim | None:
        now = self._clock()
        queued = (RunRow.sweep_id == sweep_id) & (RunRow.state == "queued")
        first = select(RunRow.id).where(queued).order_by(RunRow.id).limit(1)
        worker_name = select(WorkerRow.name).where(WorkerRow.id == request.worker)
        with self._database.write() as session:
            if session.scalar(select(RunRow.id).where(RunRow.lease_token == request.token)):
                raise Unavailable("The same claim was being answered already. Repeat it.")
            run = session.scalar(
                update(RunRow)
                .where(RunRow.id == first.with_for_update(skip_locked=True).scalar_subquery())
                .values(
                    state="running",
                    attempts=RunRow.attempts + 1,
                    lease_token=request.token,
                    lease_expires=now + self.lease,
                    sequence=0,
                    worker_id=request.worker,
                    worker_name=worker_name.scalar_subquery(),
                    started_at=func.coalesce(RunRow.started_at, now.replace(tzinfo=None)),
                    reported_at=now,
                )
                .returning(RunRow)
            )
            return run and self._claim_of(lifecycle.start(session, run), run)

    def _claim_of(self, sweep: SweepRow, run: RunRow) -> Claim:
        return Claim(
            run_id=run.id,
            sweep_id=sweep.id,
            token=str(run.lease_token),
            workload=sweep.workload,
            params=sweep.spec.arguments(run.trial.params),
            seed=run.seed,
            dataset=sweep.spec.dataset_of(run.trial.params),
            checkpoints=run.checkpoints,
            checkpoint_seconds=self._settings.checkpoint_seconds,
            hang_seconds=self._settings.hang_seconds,
        )

    def _sample(self, sweep_id: int) -> bool:
        """Let the search add a trial. False when it has no more to add."""
        with self._database.read() as session:
            sweep = session.get_one(SweepRow, sweep_id)
            if not sweep.unsampled:
                return False
            query = select(TrialRow).where(TrialRow.sweep_id == sweep_id).order_by(TrialRow.number)
            trials = session.scalars(query).all()
        design = search.propose(sweep.spec, trials)
        with self._database.write() as session:
            sweep = lifecycle.touch(session, sweep_id)
            # Another service process may have been quicker, or the sweep cancelled.
            if sweep.unsampled and lifecycle.count_trials(session, sweep_id) == len(trials):
                lifecycle.add_trials(session, sweep, design, first=len(trials))
                sweep.unsampled = sweep.unsampled - 1 if design.configurations else 0
        return True

    def _leased(self, session: Session, run_id: int, token: str) -> RunRow:
        # The token is part of the condition, so a worker that lost its lease changes nothing.
        owned = (RunRow.id == run_id) & (RunRow.lease_token == token)
        run = session.scalar(select(RunRow).where(owned).with_for_update())
        if run is None:
            raise _lost(run_id)
        return run

    def _store_records(self, session: Session, run: RunRow, report: Report) -> None:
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


def _lost(run_id: int) -> Conflict:
    return Conflict(f"The lease on run {run_id} has ended. Drop the run.")
