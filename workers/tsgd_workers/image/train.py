"""One run of the `image` workload, from its first step or its checkpoint to its last epoch."""

import math

import torch
from torch import Tensor

from tsgd_sweep import Run, workload
from tsgd_sweep.image import IMAGE, ImageRun
from tsgd_sweep.transition import Schedule
from tsgd_sweep.workload import State
from tsgd_workers.image.data import epoch_rows, splits
from tsgd_workers.image.engine import Engine
from tsgd_workers.image.paths import SCORE_BATCH, engine_for, gate
from tsgd_workers.optim.tsgd import Coefficients


@workload(metric=IMAGE.metric, goal=IMAGE.goal)
def image(run: Run, params: ImageRun) -> None:
    with engine_for(run, params) as engine:
        train(run, params, engine)


def train(run: Run, params: ImageRun, engine: Engine) -> None:
    images = engine.blueprint.images
    indices = splits(images, params)
    train_indices = indices.pop("train")
    held_out = {name: index[:, None].to(engine.device) for name, index in indices.items()}
    per_epoch = math.ceil(params.train_size / params.batch_size)

    first_epoch, step = 1, 0
    if saved := run.restore():
        engine.load(saved["tensors"])
        first_epoch, step = saved["epoch"], saved["step"]
    else:
        engine.reset(run.seed)

    def state() -> State:
        return {"tensors": engine.state(), "epoch": epoch, "step": step}

    def between_batches() -> None:
        gate.step_aside()
        run.progress(step / params.steps)
        run.checkpoint(state)

    for epoch in range(first_epoch, params.epochs + 1):
        rows = epoch_rows(images, train_indices, params.augment, run.seed, epoch)
        batches = rows.split(params.batch_size)[step - (epoch - 1) * per_epoch :]
        table = coefficients(params, range(step + 1, epoch * per_epoch + 1)).to(engine.device)
        engine.model.train()
        for batch, numbers in zip(batches, table, strict=True):
            engine.step(batch, numbers)
            step += 1
            between_batches()

        metrics = _means("train", engine.train_totals, params.train_size)
        engine.model.eval()
        for name, rows in held_out.items():
            engine.score_totals.zero_()
            for batch in rows.split(SCORE_BATCH[engine.device.type]):
                engine.score(batch)
                between_batches()
            metrics |= _means(name, engine.score_totals, len(rows))
        engine.train_totals.zero_()
        run.report(epoch=epoch, step=step, **metrics)


def coefficients(params: ImageRun, steps: range) -> Tensor:
    """A row for each step, computed in float64."""
    schedule = Schedule(params.gamma, params.ur, params.lr, params.steps)
    constants = (params.momentum, params.dampening, params.weight_decay)
    rows = [Coefficients(schedule.rate(t), schedule.weight(t), *constants) for t in steps]
    return torch.tensor(rows, dtype=torch.float32)


def _means(split: str, totals: Tensor, count: int) -> dict[str, float]:
    loss, correct = totals.tolist()
    return {f"{split}_loss": loss / count, f"{split}_accuracy": correct / count}
