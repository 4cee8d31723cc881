"""Gives a run the result of an identical one that has finished, in any sweep.

Identical means the same fingerprint (workload, parameters and seed) and the same provenance (code
version, data digest and precision). The second half depends on who would train the run now, so
nothing is reused without a connected worker to say so.
"""

from datetime import datetime, timedelta

from sqlalchemy import Integer, delete, insert, literal, select
from sqlalchemy.orm import Session, aliased

from tsgd_sweep import lifecycle
from tsgd_sweep.models import ANY_TORCHVISION
from tsgd_sweep.spec import Spec
from tsgd_sweep.store.tables import RecordRow, RunRow, SweepRow, WorkerRow

# A worker that was killed is listed for a whole lease, and its code may have been edited since.
FRESH = timedelta(seconds=10)
AT_ONCE = 1_000  # At submission. Workers' claims take care of any more.


def applies(spec: Spec, worker: WorkerRow | None) -> bool:
    # A plugin's model has no version, and may have been edited.
    wanted = (
        spec.reuse and not spec.keep_weights and spec.needs <= {spec.workload.name, ANY_TORCHVISION}
    )
    return wanted and worker is not None and spec.workload.name in worker.versions


def adopt(session: Session, sweep: SweepRow, run: RunRow, worker: WorkerRow, now: datetime) -> bool:
    """End the run as its twin ended, if it has one. It gets a copy, which outlives the twin."""
    spec, params = sweep.spec, run.trial.params
    precision = worker.precision if params.get("precision") == "auto" else params.get("precision")
    wanted = spec.provenance(params, worker.versions[spec.workload.name], str(precision))
    same = (RunRow.fingerprint == run.fingerprint) & (RunRow.provenance == wanted)
    # The shared lock keeps a deletion from taking the records away while they are copied.
    query = select(RunRow).where(same).limit(1).with_for_update(read=True, skip_locked=True)
    if (twin := session.scalar(query)) is None:
        return False
    session.execute(delete(RecordRow).where(RecordRow.run_id == run.id))
    records = select(literal(run.id, Integer), RecordRow.position, RecordRow.metrics)
    columns = ["run_id", "position", "metrics"]
    session.execute(
        insert(RecordRow).from_select(columns, records.where(RecordRow.run_id == twin.id))
    )
    run.reused, run.lease_token, run.worker_id, run.attempts = True, None, None, 0
    run.records, run.details, run.worker_name = twin.records, twin.details, twin.worker_name
    if twin.state == "diverged":
        lifecycle.end(session, run, "diverged", now, twin.error)
    else:
        lifecycle.complete(session, sweep, run, now)
    # By this sweep's metric the copy may be no result, and must not pass that on.
    run.provenance = twin.provenance if run.state == twin.state else None
    return True


def adopt_waiting(session: Session, sweep: SweepRow, now: datetime) -> None:
    """For the queued runs of a sweep that the caller has locked."""
    fresh = select(WorkerRow).where(WorkerRow.seen_within(FRESH, now))
    workers = session.scalars(fresh.order_by(WorkerRow.first_seen.desc()))
    worker = next((each for each in workers if sweep.workload in each.workloads), None)
    if worker is None or sweep.awaits_data or not applies(sweep.spec, worker):
        return
    twin = aliased(RunRow)
    has_twin = select(twin.id).where(
        twin.fingerprint == RunRow.fingerprint, twin.provenance.is_not(None)
    )
    waiting = select(RunRow).where(
        RunRow.sweep_id == sweep.id, RunRow.state == "queued", has_twin.exists()
    )
    for run in session.scalars(waiting.limit(AT_ONCE).with_for_update(skip_locked=True)).all():
        if adopt(session, sweep, run, worker, now) and sweep.state == "queued":
            sweep.state = "running"
