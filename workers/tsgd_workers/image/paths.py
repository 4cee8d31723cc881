"""Gives a run the fastest engine that its device can be trusted with, and keeps it warm."""

import functools
import gc
import math
import pickle
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace

import numpy as np
import torch

from tsgd_sweep import Run, SweepError
from tsgd_sweep.image import ImageRun
from tsgd_workers.image import cpu
from tsgd_workers.image.data import Images, load_images
from tsgd_workers.image.engine import Blueprint, Engine
from tsgd_workers.image.gate import Gate
from tsgd_workers.image.graphs import Batches, Capture, GraphEngine, cuda_capture
from tsgd_workers.image.narrow import has_narrow_convolution
from tsgd_workers.image.networks import Network
from tsgd_workers.image.precision import choose_precision
from tsgd_workers.image.verify import verify
from tsgd_workers.memory import is_out_of_memory
from tsgd_workers.optim.rules import RULES, Rule

SCORE_BATCH = {"cpu": 128, "cuda": 1000}
# A shorter run would be over before the compiler was.
COMPILE_FROM_STEPS = 1000
NARROW = (
    "on the CPU, torch's bf16 gradient is wrong for a convolution whose input is narrower than "
    "its stride, as one is with these images"
)

gate = Gate()
_loading = threading.Lock()


@dataclass(frozen=True)
class Plan:
    """All that an engine is built from. For the paper's models it holds no seed and none of the
    optimizer's values, so a change to those builds nothing."""

    images: Images
    device: str
    network: Network
    precision: str
    precision_is_auto: bool  # Then fp32 may take its place, where the model cannot use it.
    rule: Rule
    batches: Batches
    compiled: bool

    @property
    def trial_batch(self) -> int:
        """For a step that only shows what the model does."""
        return min(self.batches.train[0], 4)


class _Slot(threading.local):
    """What a training thread keeps from one run to the next."""

    plan: Plan | None = None
    engine: Engine | None = None
    stream: torch.cuda.Stream | None = None
    fallback = ""


_slot = _Slot()


@contextmanager
def engine_for(run: Run, params: ImageRun) -> Iterator[Engine]:
    """While it holds the engine, the caller must call `gate.step_aside()` between batches."""
    with _loading:
        plan = plan_for(load_images(params.dataset, run.dataset_file), run, params)
    if plan != _slot.plan:
        with gate.alone(), _own_stream(plan.device):
            _slot.plan = _slot.engine = None
            _slot.engine, _slot.fallback = build(
                plan, cuda_capture if plan.device == "cuda" else None
            )
            _slot.plan = plan
    assert _slot.engine is not None
    run.describe(precision=_slot.engine.blueprint.precision, path=_slot.engine.path)
    if _slot.engine.blueprint.images.source:
        run.describe(data="streamed from the host's memory")
    if _slot.fallback:
        run.describe(fallback=_slot.fallback)
    with gate.shared(), _own_stream(plan.device):
        yield _slot.engine


def score_batch(device: str, params: ImageRun) -> int:
    """Scoring keeps no activations, so eight training batches take about the memory of one."""
    return min(SCORE_BATCH[device], 8 * params.batch_size)


def plan_for(images: Images, run: Run, params: ImageRun) -> Plan:
    def sizes(batch: int, *counts: int) -> tuple[int, ...]:
        found = {size for count in counts for size in (min(batch, count), count % batch)}
        return tuple(sorted(found - {0}, reverse=True))

    batches = Batches(
        train=sizes(params.batch_size, params.train_size),
        score=sizes(
            score_batch(run.device, params), len(images.labels) - images.train, params.val_size
        ),
        columns=1 if params.augment == "none" else 4,
    )
    compiled = params.steps >= COMPILE_FROM_STEPS
    is_auto = params.precision == "auto"
    return Plan(
        images,
        run.device,
        Network.of(params, run.seed),
        (is_auto and run.auto_precision) or choose_precision(params.precision, run.device),
        is_auto,
        RULES[params.optimizer],
        batches,
        compiled,
    )


def build(plan: Plan, new_capture: Callable[[], Capture] | None) -> tuple[Engine, str]:
    """The fastest engine that agrees with the plain one, and why any faster one was passed over."""
    _release_memory(plan.device)
    largest_batch = max(plan.batches.train + plan.batches.score)
    images = _on_device(plan.images, plan.device) or plan.images.window(plan.device, largest_batch)
    causes: list[str] = []
    blueprint = Blueprint(images, plan.network, plan.precision, plan.rule)
    if not plan.network.is_paper_model:
        blueprint = _trainable(blueprint, plan, causes)
    cpu_bf16 = (plan.device, blueprint.precision) == ("cpu", "bf16")
    if cpu_bf16 and has_narrow_convolution(Engine(blueprint), plan.trial_batch):
        if not plan.precision_is_auto:
            raise SweepError(f"precision: {NARROW}. Use auto or fp32.")
        blueprint = replace(blueprint, precision="fp32")
        causes.append(f"bf16 was not used ({NARROW}).")
    on_cpu = plan.device == "cpu" and not new_capture
    for name, make in cpu.candidates(blueprint, plan.compiled).items() if on_cpu else ():
        try:
            _try_step(engine := make(), plan.trial_batch)
            return engine, " ".join(causes)
        except Exception as error:
            causes.append(_passed_over(name, error))
    if new_capture and not plan.network.is_paper_model and _keeps_python_state(blueprint, plan):
        causes.append(
            "No graph was used (a step changes Python's own state, which one would freeze)."
        )
        new_capture = None
    if new_capture is None:
        return Engine(blueprint), " ".join(causes)
    torch.backends.cudnn.benchmark = True
    for compiled in [True, False] if plan.compiled else [False]:
        try:
            return _verified(blueprint, plan.batches, new_capture(), compiled), " ".join(causes)
        except Exception as error:
            causes.append(_passed_over(f"The {'compiled ' * compiled}graph", error))
        _release_memory(plan.device)
    return Engine(blueprint), " ".join(causes)


def _trainable(fastest: Blueprint, plan: Plan, causes: list[str]) -> Blueprint:
    """The first form in which the model takes a step: channels_last breaks many a `view`."""
    plain = replace(fastest, layout=torch.contiguous_format)
    forms = [("channels_last", fastest), (fastest.precision, plain)]
    if plan.precision_is_auto and fastest.precision != "fp32":
        forms.append(("fp32", replace(plain, precision="fp32")))
    for what, blueprint in forms:
        try:
            _try_step(Engine(blueprint), plan.trial_batch)
            break
        except Exception as error:
            if blueprint is forms[-1][1]:
                raise
            causes.append(_passed_over(what, error))
    try:
        if plan.batches.train[-1] == 1:
            _try_step(Engine(blueprint), 1)
    except ValueError as error:
        raise SweepError(
            f"batch_size leaves a batch of one image, which the model refuses ({error}). "
            "Change batch_size or train_size."
        ) from None
    return blueprint


def _try_step(engine: Engine, size: int) -> None:
    rows = torch.zeros(size, 1, dtype=torch.long, device=engine.device)
    engine.step(rows, torch.tensor(engine.blueprint.rule.no_change, device=engine.device))


def _keeps_python_state(blueprint: Blueprint, plan: Plan) -> bool:
    """Such as a count of steps, or layers that `random` drops. `verify` would seldom notice."""
    engine = Engine(blueprint)

    def state() -> bytes:
        values = (value for module in engine.model.modules() for value in vars(module).values())
        numbers = [value for value in values if isinstance(value, int | float)]
        return pickle.dumps([numbers, random.getstate(), np.random.get_state()])

    before = state()
    _try_step(engine, plan.trial_batch)
    return state() != before


def _passed_over(what: str, error: Exception) -> str:
    if is_out_of_memory(error):
        raise error
    cause = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
    return f"{what} was not used ({cause})."


def _verified(blueprint: Blueprint, batches: Batches, capture: Capture, compiled: bool) -> Engine:
    engine = GraphEngine(blueprint, batches, capture, compiled)
    verify(engine, batches)
    _release_memory(engine.device.type)
    return engine


@functools.lru_cache(maxsize=1)
def _on_device(images: Images, device: str) -> Images | None:
    """None if they would take more than half of what is free."""
    return images.to(device) if images.pixels.nbytes <= _free_bytes(device) / 2 else None


def _free_bytes(device: str) -> float:
    return torch.cuda.mem_get_info()[0] if device == "cuda" else math.inf


def _release_memory(device: str) -> None:
    """Old graphs must be gone before the next capture on their stream: in some torch releases,
    destroying one frees the cuBLAS workspace of all graphs captured there."""
    gc.collect()
    if device == "cuda":
        torch.cuda.empty_cache()


def _own_stream(device: str) -> AbstractContextManager[object]:
    if device != "cuda":
        return nullcontext()
    # Streams come from a pool, in turn. The high-priority pool is one the compiler never uses.
    _slot.stream = _slot.stream or torch.cuda.Stream(priority=-1)
    return torch.cuda.stream(_slot.stream)
