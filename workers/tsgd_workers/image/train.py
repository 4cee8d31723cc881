"""One run of the `image` workload, from its first step or its checkpoint to its last record."""

import itertools
import math
from collections.abc import Iterator

import torch
from torch import Tensor

from tsgd_sweep import Run, workload
from tsgd_sweep.image import IMAGE, ImageRun
from tsgd_sweep.workload import State
from tsgd_workers.image.data import Images, epoch_rows, splits
from tsgd_workers.image.engine import Engine
from tsgd_workers.image.paths import engine_for, gate, score_batch
from tsgd_workers.optim.rules import numbers_for


@workload(metric=IMAGE.metric, goal=IMAGE.goal, version=IMAGE.version)
def image(run: Run, params: ImageRun) -> None:
    with engine_for(run, params) as engine:
        train(run, params, engine)
        run.keep(engine.model.state_dict)


def train(run: Run, params: ImageRun, engine: Engine) -> None:
    step = recorded = 0  # Steps taken, and how many of them the last record covers.
    if saved := run.restore() or {}:
        engine.load(saved["tensors"])
        step, recorded = saved["step"], saved["recorded"]
    else:
        engine.reset(run.seed)
    generators = _generators(engine)
    for kind, generator in generators.items():
        generator.manual_seed(run.seed + 2**31)  # Not the numbers that drew the weights.
        if kind in saved.get("random", {}):
            generator.set_state(saved["random"][kind])

    def state() -> State:
        random = {kind: generator.get_state() for kind, generator in generators.items()}
        return {"tensors": engine.state(), "step": step, "recorded": recorded, "random": random}

    def between_batches() -> None:
        gate.step_aside()
        run.progress(step / params.steps)
        run.checkpoint(state)

    images = engine.blueprint.images
    held_out = splits(images.source or images, params)
    feed = _feed(images, held_out.pop("train"), params, run.seed, step)
    per_epoch = params.steps // params.epochs
    while recorded < params.steps:
        due = min(recorded + (params.record_every or per_epoch), params.steps)
        engine.model.train()
        for rows, numbers in itertools.islice(feed, due - step):
            engine.step(rows, numbers)
            step += 1
            between_batches()

        metrics = _means("train", engine.train_totals)
        engine.model.eval()
        for name, split in held_out.items():
            engine.score_totals.zero_()
            for rows in images.batches(
                split[:, None], score_batch(engine.device.type, params), scoring=True
            ):
                engine.score(rows)
                between_batches()
            metrics |= _means(name, engine.score_totals)
        engine.train_totals.zero_()
        recorded = step
        epoch = step / per_epoch if step % per_epoch else step // per_epoch
        run.report(epoch=epoch, step=step, **metrics)


def _generators(engine: Engine) -> dict[str, torch.Generator]:
    """Those that dropout draws from. The paper's models have none, and may share the process."""
    if engine.blueprint.network.is_paper_model:
        return {}
    generators = {"cpu": torch.default_generator}
    if engine.device.type == "cuda":
        generators["cuda"] = torch.cuda.default_generators[engine.device.index]
    return generators


def _feed(
    images: Images, train: Tensor, params: ImageRun, seed: int, taken: int
) -> Iterator[tuple[Tensor, Tensor]]:
    """The rows and the optimizer's numbers of each step after `taken`, sent an epoch at a time."""
    per_epoch = math.ceil(len(train) / params.batch_size)
    for epoch in range(taken // per_epoch + 1, params.epochs + 1):
        steps = range(max(taken, (epoch - 1) * per_epoch) + 1, epoch * per_epoch + 1)
        rows = epoch_rows(images, train, params.augment, seed, epoch)
        batches = images.batches(
            rows[(per_epoch - len(steps)) * params.batch_size :], params.batch_size
        )
        numbers = torch.tensor(numbers_for(dict(params), steps), dtype=torch.float32)
        yield from zip(batches, numbers.to(images.pixels.device), strict=True)


def _means(split: str, totals: Tensor) -> dict[str, float]:
    loss, correct, count = totals.tolist()
    return {f"{split}_loss": loss / count, f"{split}_accuracy": correct / count}
