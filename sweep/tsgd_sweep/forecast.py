"""How long a sweep should take, before it is queued."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from tsgd_sweep.designs import Design
from tsgd_sweep.spec import RESERVED, Spec, record_count
from tsgd_sweep.store.tables import RunRow, SweepRow, TrialRow
from tsgd_sweep.views import WorkerView

RECENT_RUNS = 2_000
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
    scored = (record_count(params) or 0) * (dataset.test + params["val_size"])
    arguments = (params[name] for name in sorted(params.keys() - RESERVED))
    kind = (dataset.shape, *(params[name] for name in SAME_COST), *arguments)
    return kind, params["epochs"] * params["train_size"] + scored / 3
