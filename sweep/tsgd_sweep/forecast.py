"""How much work a sweep holds: how long it should take, and how many of its runs are alike."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from tsgd_sweep.designs import Design
from tsgd_sweep.image import record_count
from tsgd_sweep.spec import RESERVED, Range, Spec
from tsgd_sweep.store.tables import RunRow, SweepRow, TrialRow, WorkerRow
from tsgd_sweep.views import WorkerView

RECENT_RUNS = 2_000
MOST_ALIKE = 2_000  # Counting further would slow claims down, and change no decision.
# With the model's arguments, what sets the cost of an image. The optimizer's share is too small.
SAME_COST = ("model", "batch_size", "precision")


def estimate_seconds(
    session: Session, design: Design, workers: Sequence[WorkerView]
) -> float | None:
    """On the connected workers, from their kind of device's pace on the same models."""
    spec = design.spec
    slots = sum(worker.slots for worker in workers)
    if not spec.is_image or not slots or not design.configurations:
        return None
    paces = _paces(session)
    device_seconds = []
    for configuration in design.configurations:
        kind, work = _kind_and_work(spec, configuration.params)
        if any((worker.device, kind) not in paces for worker in workers):
            return None
        pace = sum(worker.slots * paces[worker.device, kind] for worker in workers) / slots
        device_seconds.append(work / pace)
    runs = (spec.trials or len(device_seconds)) * len(spec.seeds)
    return sum(device_seconds) / len(device_seconds) * math.ceil(runs / slots)


def runs_alike(session: Session, sweep: SweepRow, now: datetime) -> int:
    """About how many runs with one shape of step each worker has ahead in an `image` sweep."""
    spec = sweep.spec
    shaping = [
        axis
        for name, axis in spec.swept.items()
        if name in (*SAME_COST, "dataset") or name not in RESERVED
    ]
    if any(isinstance(axis, Range) for axis in shaping):
        return 1
    queued = select(RunRow.id).where(RunRow.sweep_id == sweep.id, RunRow.state == "queued")
    runs = session.scalar(select(func.count()).select_from(queued.limit(MOST_ALIKE).subquery()))
    workers = select(func.count()).where(WorkerRow.seen_within(WorkerRow.FRESH, now))
    shapes = math.prod(len(axis) for axis in shaping if isinstance(axis, list))
    ahead = (runs or 0) + sweep.unsampled * len(spec.seeds)
    return 1 + ahead // shapes // (session.scalar(workers) or 1)


def _paces(session: Session) -> dict[tuple[str, object], float]:
    """Images a second of one slot, by device and kind of run."""
    runs = session.execute(
        select(RunRow.sweep_id, RunRow.details, RunRow.seconds, TrialRow.params)
        .join(TrialRow)
        .join(SweepRow, SweepRow.id == RunRow.sweep_id)
        .where(RunRow.state == "complete", RunRow.attempts == 1, RunRow.seconds > 0)
        .where(SweepRow.workload == "image")
        .order_by(RunRow.id.desc())
        .limit(RECENT_RUNS)
    ).all()
    sweeps = select(SweepRow).where(SweepRow.id.in_({run.sweep_id for run in runs}))
    specs = {sweep.id: sweep.spec for sweep in session.scalars(sweeps)}
    totals: dict[tuple[str, object], tuple[float, float]] = {}
    for run in runs:
        kind, work = _kind_and_work(specs[run.sweep_id], run.params)
        key = (run.details.get("device", ""), kind)
        images, seconds = totals.get(key, (0, 0))
        totals[key] = (images + work, seconds + run.seconds)
    return {key: images / seconds for key, (images, seconds) in totals.items()}


def _kind_and_work(spec: Spec, params: Mapping[str, Any]) -> tuple[object, float]:
    """Work is in images trained on. Scoring one is a forward pass: a third of that."""
    dataset = spec.datasets[params["dataset"]]
    scored = record_count(params) * (dataset.test + params["val_size"])
    arguments = (params[name] for name in sorted(params.keys() - RESERVED))
    kind = (dataset.shape, *(params[name] for name in SAME_COST), *arguments)
    return kind, params["epochs"] * params["train_size"] + scored / 3
