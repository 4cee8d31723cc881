"""Gives a run the result of an identical one that has finished, in any sweep.

Identical means the same fingerprint (workload, parameters and seed) and the same provenance (code
version, data digest and precision). The precision of `auto` depends on who would train the run, so
nothing is reused without a connected worker to say so.
"""

from datetime import datetime

from sqlalchemy import Integer, delete, insert, literal, select
from sqlalchemy.orm import Session, aliased

from tsgd_sweep.contract.parameters import Params
from tsgd_sweep.service import lifecycle
from tsgd_sweep.service.queue import pinning
from tsgd_sweep.service.store.tables import RecordRow, RunRow, SweepRow, WorkerRow

AT_ONCE = 1_000  # At submission. Workers' claims take care of any more.


def applies(sweep: SweepRow) -> bool:
    spec = sweep.spec
    return spec.reuse and not spec.keep_weights and _is_reproducible(sweep)


def planned(sweep: SweepRow, params: Params, precision: str | None = None) -> str | None:
    """The provenance that a run with these values will have, or with its `precision` has had."""
    # A plugin's model or optimizer cannot declare a version. The sweep's other trials are reused.
    if not _is_reproducible(sweep) or sweep.spec.plugin_parts_of(params):
        return None
    asked = params.get("precision")
    precision = precision or (sweep.pins.precision if asked == "auto" else str(asked))
    return sweep.spec.provenance(params, precision)


def all_planned(sweep: SweepRow, auto: str) -> list[str | None]:
    """Every provenance that its runs will have, if a worker whose precision is `auto` is next."""
    spec, auto = sweep.spec, sweep.pins.precision or auto
    precisions = spec.values("precision") if spec.hooks.has_precision else [None]
    return [
        planned(sweep, {"dataset": dataset}, auto if precision == "auto" else str(precision))
        for dataset in spec.datasets or [None]
        for precision in precisions
    ]


def adopt(session: Session, sweep: SweepRow, run: RunRow, now: datetime) -> bool:
    """End the run as its twin ended, if it has one. It gets a copy, which outlives the twin."""
    if (wanted := planned(sweep, run.trial.params)) is None:
        return False
    same = (RunRow.fingerprint == run.fingerprint) & (RunRow.provenance == wanted)
    # The shared lock keeps a deletion from taking the records away while they are copied.
    query = select(RunRow).where(same, RunRow.state.in_(("complete", "diverged"))).limit(1)
    if (twin := session.scalar(query.with_for_update(read=True, skip_locked=True))) is None:
        return False
    session.execute(delete(RecordRow).where(RecordRow.run_id == run.id))
    records = select(literal(run.id, Integer), RecordRow.position, RecordRow.metrics)
    columns = ["run_id", "position", "metrics"]
    session.execute(
        insert(RecordRow).from_select(columns, records.where(RecordRow.run_id == twin.id))
    )
    run.reused, run.lease_token, run.worker_id, run.attempts = True, None, None, 0
    run.records, run.details, run.worker_name = twin.records, twin.details, twin.worker_name
    pinning.note_result(sweep, run, {})
    if twin.state == "diverged":
        lifecycle.end(session, run, "diverged", now, twin.error)
    else:
        lifecycle.complete(session, sweep, run, now)
    # By this sweep's metric the copy may be no result, and must not pass that on.
    run.provenance = twin.provenance if run.state == twin.state else None
    return True


def adopt_waiting(session: Session, sweep: SweepRow, now: datetime) -> None:
    """Gives queued runs the results of their twins. The caller has locked the sweep."""
    fresh = select(WorkerRow).where(WorkerRow.seen_within(WorkerRow.FRESH, now))
    workers = session.scalars(fresh.order_by(WorkerRow.first_seen.desc()))
    worker = next((each for each in workers if sweep.exact_needs <= each.offers), None)
    if worker is None or sweep.awaits_data or not applies(sweep):
        return
    twin = aliased(RunRow)
    has_twin = select(twin.id).where(
        twin.fingerprint == RunRow.fingerprint, twin.provenance.is_not(None)
    )
    waiting = select(RunRow).where(
        RunRow.sweep_id == sweep.id, RunRow.state == "queued", has_twin.exists()
    )
    runs = session.scalars(waiting.limit(AT_ONCE).with_for_update(skip_locked=True)).all()
    unpinned = sweep.pins
    pinning.pin_precision(sweep, worker)
    if not sum(adopt(session, sweep, run, now) for run in runs):
        sweep.pins = unpinned  # Another worker may yet be the first.
    else:
        lifecycle.begin(sweep)


def _is_reproducible(sweep: SweepRow) -> bool:
    """A workload says so by declaring a version."""
    spec = sweep.spec
    is_versioned = spec.workload.version is not None
    return is_versioned and not spec.lacks_code and sweep.pins.code_is_known
