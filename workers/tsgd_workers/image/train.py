"""One run of the `image` workload, from its first step or its checkpoint to its last record."""

import itertools
import math
from collections.abc import Iterator
from contextlib import nullcontext

import torch
from torch import Tensor

from tsgd_sweep import Run, workload
from tsgd_sweep.authoring.run import State
from tsgd_sweep.workloads.image.parameters import IMAGE, ImageRun
from tsgd_workers.image.data import Images, epoch_rows, splits
from tsgd_workers.image.engine import Engine
from tsgd_workers.image.engine_choice import score_batch
from tsgd_workers.image.gate import gate
from tsgd_workers.image.plugin_optimizer import PluginOptimizer
from tsgd_workers.image.seeding import OwnGenerator
from tsgd_workers.image.slot import Start, Turn, turn_for
from tsgd_workers.image.streams import Pace, finish
from tsgd_workers.optim.rules import RULES, numbers_for


@workload(metric=IMAGE.metric, goal=IMAGE.goal, version=IMAGE.version)
def image(run: Run, params: ImageRun) -> None:
    saved = run.restore() or {}
    # Older checkpoints do not say whether their steps were compiled. On a CPU, none was.
    start = Start(saved["step"], saved.get("compiled", False)) if saved else Start(0, None)

    def waiting() -> None:
        """If the run must stop before its first step, it hands back the state that it was given."""
        run.progress(start.step / params.steps)
        run.checkpoint(lambda: saved)

    with turn_for(run, params, start, waiting) as turn:
        _train(run, params, saved, turn)
        run.keep(turn.engine.model.state_dict)


def train(run: Run, params: ImageRun, engine: Engine) -> None:
    """The same run on an engine of the caller's choice, such as one to compare with."""
    _train(run, params, run.restore() or {}, Turn(engine))


def _train(run: Run, params: ImageRun, saved: State, turn: Turn) -> None:
    engine = turn.engine
    generators, plugin = _start(run, params, saved, engine)
    # Steps taken, and how many of them the last record covers.
    step, recorded = saved.get("step", 0), saved.get("recorded", 0)

    def state() -> State | None:
        random = {kind: generator.get_state() for kind, generator in generators.items()}
        position = {"step": step, "recorded": recorded, "compiled": turn.compiled}
        try:
            optimizer = {"optimizer": plugin.state()} if plugin else {}
        except TypeError as error:
            run.describe(checkpoint=f"not written, because of the optimizer's state. {error}")
            return None
        return {"tensors": engine.state(), "random": random, **position, **optimizer}

    def answer_worker() -> None:
        run.progress(step / params.steps)
        run.checkpoint(state)

    pace = Pace(engine.device)

    def between_batches() -> None:
        pace.after_batch()
        answer_worker()
        gate.step_aside(answer_worker)

    images = engine.blueprint.images
    held_out = splits(images.source or images, params)
    feed = _feed(images, trained_on := held_out.pop("train"), params, run.seed, step)
    per_epoch = params.steps // params.epochs
    while recorded < params.steps:
        due = min(recorded + (params.record_every or per_epoch), params.steps)
        engine = turn.fastest_engine()
        engine.model.train()
        for rows, numbers in itertools.islice(feed, due - step):
            step += 1
            if plugin:
                plugin.step(rows, step)
            else:
                engine.step(rows, numbers)
            between_batches()

        for _ in plugin.prepare_scoring(trained_on) if plugin else ():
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
        run.report(epoch=epoch, step=step, **metrics, **(plugin.recorded() if plugin else {}))


def _start(
    run: Run, params: ImageRun, saved: State, engine: Engine
) -> tuple[dict[str, torch.Generator], PluginOptimizer | None]:
    """Begins the run, and then moves it to its checkpoint if it has one. In that order, a plugin's
    optimizer is always made from the same weights and random numbers."""
    with OwnGenerator(run.seed) if engine.blueprint.is_paper_run else nullcontext():
        engine.reset(run.seed)
    generators = _generators(engine)
    for generator in generators.values():
        generator.manual_seed(run.seed + 2**31)  # Not the numbers that drew the weights.
    plugin = None if params.optimizer in RULES else PluginOptimizer(engine, params, run.seed)
    if saved and plugin:
        plugin.load(saved["optimizer"], saved["tensors"])
    elif saved:
        engine.load(saved["tensors"])
    for kind in generators.keys() & saved.get("random", {}).keys():
        generators[kind].set_state(saved["random"][kind])
    return generators, plugin


def _generators(engine: Engine) -> dict[str, torch.Generator]:
    """The generators that dropout and a plugin's optimizer draw from."""
    if engine.blueprint.is_paper_run:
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
    finish(totals.device)
    loss, correct, count = totals.tolist()
    return {f"{split}_loss": loss / count, f"{split}_accuracy": correct / count}
