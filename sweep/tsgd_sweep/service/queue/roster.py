"""Which workers there are, what they offer, and that they still hold their runs."""

import logging
from collections.abc import Iterator, Sequence

from sqlalchemy import ColumnElement, delete, select, update
from sqlalchemy.orm import Session

from tsgd_sweep.contract.protocol import Heartbeat, Registration, Renewal
from tsgd_sweep.contract.schemas import PartSchema, WorkloadSchema
from tsgd_sweep.errors import NotFound, SweepError
from tsgd_sweep.service import lifecycle
from tsgd_sweep.service.context import Part
from tsgd_sweep.service.store.tables import ModelRow, RunRow, SweepRow, WorkerRow, WorkloadRow

BEAT_FIELDS = ("slots", "note", "choices")

log = logging.getLogger(__name__)


class Roster(Part):
    def register(self, worker_id: str, worker: Registration) -> None:
        """Its schemas are kept, for sweeps that are submitted while no worker is connected."""
        now = self._clock()
        offered: list[WorkloadSchema | PartSchema] = []
        for plugin in worker.plugins:
            offered += [*plugin.workloads, *plugin.parts]
        with self._database.write() as session:
            for schema in sorted(offered, key=lambda schema: schema.offer):
                table, key = (
                    (ModelRow, schema.key)
                    if isinstance(schema, PartSchema)
                    else (WorkloadRow, schema.name)
                )
                unpinned = schema.model_copy(update={"code": None})
                self._database.upsert(session, table, {"name": key, "schema": unpinned})
            row = worker.model_dump(exclude={"versions", "plugins"}) | {
                "id": worker_id,
                "offers": frozenset([*worker.workloads, *worker.versions]),
                "plugins": tuple(worker.plugins),
                "has_plugins": bool(worker.plugins),
                "first_seen": now,
                "last_seen": now,
            }
            self._database.upsert(session, WorkerRow, row)

    def heartbeats(self, beats: Sequence[tuple[str, Heartbeat]]) -> list[Renewal | SweepError]:
        """Renew the leases of any number of workers, in one transaction."""
        now, latest = self._clock(), dict(beats)
        tokens = [token for _, beat in beats for token in beat.leases]
        with self._database.write() as session:
            columns = [getattr(WorkerRow, name) for name in BEAT_FIELDS]
            query = select(WorkerRow.id, *columns).where(WorkerRow.id.in_(latest))
            known = session.execute(query).all()
            _update_unlocked(session, WorkerRow, [*latest], last_seen=now)
            for worker_id, *stored in known:
                said = {name: getattr(latest[worker_id], name) for name in BEAT_FIELDS}
                if [*said.values()] != stored:
                    _update_unlocked(session, WorkerRow, [worker_id], **said)
            held = session.execute(
                select(RunRow.id, RunRow.lease_token, SweepRow.state)
                .join(SweepRow)
                .where(RunRow.lease_token.in_(tokens), RunRow.state == "running")
            ).all()
            _update_unlocked(
                session, RunRow, [run.id for run in held], lease_expires=now + self._lease
            )
        states, listed = {run.lease_token: run.state for run in held}, {row.id for row in known}
        return [
            Renewal(
                lease_seconds=self._lease.total_seconds(),
                lost=[token for token in beat.leases if token not in states],
                paused=[token for token in beat.leases if states.get(token) == "paused"],
            )
            if worker_id in listed
            else NotFound("This worker is not registered. Register it again.")
            for worker_id, beat in beats
        ]

    def leave(self, worker_id: str) -> None:
        """The worker is stopping. Whatever it still holds goes back to the queue."""
        for _, run in self._each_running(RunRow.worker_id == worker_id):
            lifecycle.release(run)
            self._monitoring.attempts.labels("released").inc()
        with self._database.write() as session:
            session.execute(delete(WorkerRow).where(WorkerRow.id == worker_id))

    def expire_leases(self) -> None:
        now = self._clock()
        for session, run in self._each_running(RunRow.lease_expires < now):
            run.lease_token, cause = None, f"The worker {run.worker_name} stopped answering."
            lifecycle.interrupt(session, run, now, cause)
            self._monitoring.attempts.labels("lease_expired").inc()
            log.warning("Sweep %d, run %d: %s. %s", run.sweep_id, run.id, run.state, cause)

    def forget_old_workers(self) -> None:
        with self._database.write() as session:
            session.execute(
                delete(WorkerRow).where(~WorkerRow.seen_within(WorkerRow.REMEMBERED, self._clock()))
            )

    def _each_running(self, which: ColumnElement[bool]) -> Iterator[tuple[Session, RunRow]]:
        """Yields each such run, locked with its sweep, in a transaction of its own."""
        running = which & (RunRow.state == "running")
        with self._database.read() as session:
            run_ids = session.scalars(select(RunRow.id).where(running)).all()
        for run_id in run_ids:
            with self._database.write() as session:
                query = select(RunRow).where(running, RunRow.id == run_id).with_for_update()
                if run := session.scalar(query):
                    lifecycle.lock_sweep(session, run.sweep_id)
                    yield session, run


def _update_unlocked(
    session: Session, table: type[WorkerRow | RunRow], ids: Sequence[object], **values: object
) -> None:
    """One locked row must not hold up every worker's heartbeat. A report that has locked a run
    renews its lease itself, and else the next beat does."""
    if ids:
        free = select(table.id).where(table.id.in_(ids)).with_for_update(skip_locked=True)
        changed = update(table).where(table.id.in_(free.correlate(None))).values(**values)
        session.execute(changed.execution_options(synchronize_session=False))
