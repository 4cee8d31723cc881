"""How much work a sweep holds: how long it should take, and how many of its runs are alike."""

import math
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from tsgd_sweep.contract.views import WorkerView
from tsgd_sweep.planning.designs import Design
from tsgd_sweep.planning.space import Range
from tsgd_sweep.service.store.tables import RunRow, SweepRow, TrialRow, WorkerRow
from tsgd_sweep.workloads.hooks import Cost

RECENT_RUNS = 2_000
MOST_ALIKE = 2_000  # Counting further would slow claims down, and change no decision.


def estimate_seconds(
    session: Session, design: Design, workers: Sequence[WorkerView]
) -> float | None:
    """How long the connected workers would take, from their devices' pace on the same models."""
    spec = design.spec
    slots = sum(worker.slots for worker in workers)
    if not (cost := spec.hooks.cost) or not slots or not design.configurations:
        return None
    paces = _paces(session, spec.workload.name, cost)
    device_seconds = []
    for configuration in design.configurations:
        kind, work = cost(params := configuration.params, spec.datasets[str(params["dataset"])])
        if any((worker.device, kind) not in paces for worker in workers):
            return None
        pace = sum(worker.slots * paces[worker.device, kind] for worker in workers) / slots
        device_seconds.append(work / pace)
    runs = (spec.trials or len(device_seconds)) * len(spec.seeds)
    return sum(device_seconds) / len(device_seconds) * math.ceil(runs / slots)


def runs_alike(session: Session, sweep: SweepRow, now: datetime) -> int:
    """About how many runs with one shape of step each worker has ahead."""
    spec = sweep.spec
    shaping = [axis for name, axis in spec.swept.items() if spec.hooks.changes_step(name)]
    if not spec.hooks.cost or any(isinstance(axis, Range) for axis in shaping):
        return 1
    queued = select(RunRow.id).where(RunRow.sweep_id == sweep.id, RunRow.state == "queued")
    runs = session.scalar(select(func.count()).select_from(queued.limit(MOST_ALIKE).subquery()))
    workers = select(func.count()).where(WorkerRow.seen_within(WorkerRow.FRESH, now))
    shapes = math.prod(len(axis) for axis in shaping if isinstance(axis, list))
    ahead = (runs or 0) + (sweep.runs_ahead or 0) + sweep.unsampled * len(spec.seeds)
    return 1 + ahead // shapes // (session.scalar(workers) or 1)


def _paces(session: Session, workload: str, cost: Cost) -> dict[tuple[str, object], float]:
    """Work a second of one slot, by device and kind of run."""
    runs = session.execute(
        select(RunRow.sweep_id, RunRow.details, RunRow.seconds, TrialRow.params)
        .join(TrialRow)
        .join(SweepRow, SweepRow.id == RunRow.sweep_id)
        .where(RunRow.state == "complete", RunRow.attempts == 1, RunRow.seconds > 0)
        .where(SweepRow.workload == workload)
        .order_by(RunRow.id.desc())
        .limit(RECENT_RUNS)
    ).all()
    sweeps = select(SweepRow).where(SweepRow.id.in_({run.sweep_id for run in runs}))
    specs = {sweep.id: sweep.spec for sweep in session.scalars(sweeps)}
    totals: dict[tuple[str, object], tuple[float, float]] = {}
    for run in runs:
        kind, work = cost(run.params, specs[run.sweep_id].datasets[str(run.params["dataset"])])
        key = (run.details.get("device", ""), kind)
        images, seconds = totals.get(key, (0, 0))
        totals[key] = (images + work, seconds + run.seconds)
    return {key: images / seconds for key, (images, seconds) in totals.items()}
