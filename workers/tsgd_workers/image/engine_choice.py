"""Builds the fastest engine that a device can be trusted with."""

import functools
import gc
import math
import pickle
import random
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch

from tsgd_sweep import Run, SweepError
from tsgd_sweep.errors import cause_of
from tsgd_sweep.workloads.image.parameters import ImageRun
from tsgd_workers.image import cpu
from tsgd_workers.image.data import Images
from tsgd_workers.image.engine import Blueprint, Engine
from tsgd_workers.image.graphs import Batches, Capture, GraphEngine
from tsgd_workers.image.narrow import has_narrow_convolution
from tsgd_workers.image.networks import Network
from tsgd_workers.image.plugin_optimizer import OPTIMIZERS
from tsgd_workers.image.precision import choose_precision
from tsgd_workers.image.verify import plain_form, verified
from tsgd_workers.memory import is_out_of_memory
from tsgd_workers.optim.rules import GRADIENT, RULES, Rule

SCORE_BATCH = {"cpu": 128, "cuda": 1000}
NARROW = (
    "on the CPU, torch's bf16 gradient is wrong for a convolution whose input is narrower than "
    "its stride, as one is with these images"
)

Forms = dict[str, Callable[[], Engine]]  # What makes each engine, by name and fastest first.
NewCapture = Callable[[], Capture] | None  # None on a device that has no graphs.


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

    @property
    def trial_batch(self) -> int:
        """The batch size for a step that only tries the model out."""
        return min(self.batches.train[0], 4)


def score_batch(device: str, params: ImageRun) -> int:
    """Scoring keeps no activations, so eight training batches take about the memory of one."""
    return min(SCORE_BATCH[device], 8 * params.batch_size)


def plan_for(images: Images, run: Run, params: ImageRun) -> Plan:
    def sizes(batch: int, *counts: int) -> tuple[int, ...]:
        found = {size for count in counts for size in (min(batch, count), count % batch)}
        return tuple(sorted(found - {0}, reverse=True))

    held_out = (len(images.labels) - images.train, params.val_size)
    scored = sizes(score_batch(run.device, params), *held_out)
    columns = 1 if params.augment == "none" else 4
    batches = Batches(sizes(params.batch_size, params.train_size), scored, columns)
    is_auto = params.precision == "auto"
    precision = (is_auto and run.auto_precision) or choose_precision(params.precision, run.device)
    rule = RULES.get(params.optimizer, GRADIENT)
    others = OPTIMIZERS[params.optimizer].schema.parameters if rule is GRADIENT else ()
    network = Network.of(params, run.seed, others)
    return Plan(images, run.device, network, precision, is_auto, rule, batches)


def build(plan: Plan, new_capture: NewCapture) -> tuple[Engine, str]:
    """The fastest engine that needs no compiler, and why any faster one was passed over."""
    release_memory(plan.device)
    largest_batch = max(plan.batches.train + plan.batches.score)
    images = _on_device(plan.images, plan.device) or plan.images.window(plan.device, largest_batch)
    if pretrained := plan.network.pretrained:
        images = pretrained.normalized(images)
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
    for name, make in cpu.candidates(blueprint, False).items() if on_cpu else ():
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
    graph = functools.partial(GraphEngine, blueprint, plan.batches, new_capture(), compiled=False)
    engine_or_none, why = first_verified({"The graph": graph}, blueprint, plan.batches)
    return engine_or_none or Engine(blueprint), " ".join([*causes, *why])


def compiled_forms(engine: Engine, batches: Batches, new_capture: NewCapture) -> Forms:
    """The compiled engines that could replace one from `build`."""
    blueprint = plain_form(engine.blueprint)
    if isinstance(engine, GraphEngine) and new_capture:
        return {"The compiled graph": lambda: GraphEngine(blueprint, batches, new_capture(), True)}
    if engine.device.type != "cpu":
        return {}
    uncompiled = cpu.candidates(blueprint, False)
    forms = cpu.candidates(blueprint, True)
    return {name: make for name, make in forms.items() if name not in uncompiled}


def first_verified(
    forms: Forms, blueprint: Blueprint, batches: Batches
) -> tuple[Engine | None, list[str]]:
    """The first of these engines that agrees with fp32, and why each before it was passed over."""
    device = blueprint.images.pixels.device.type
    causes: list[str] = []
    for name, make in forms.items():
        try:
            return verified(make, blueprint, batches), causes
        except Exception as error:
            causes.append(_passed_over(name, error))
        finally:
            release_memory(device)
    return None, causes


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
    """Whether a step changes a Python counter or draws from `random`. A graph would freeze that."""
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
    return f"{what} was not used ({cause_of(error)})."


@functools.lru_cache(maxsize=1)
def _on_device(images: Images, device: str) -> Images | None:
    """The images on the device, or None if they would take over half of its free memory."""
    return images.to(device) if images.pixels.nbytes <= _free_bytes(device) / 2 else None


def _free_bytes(device: str) -> float:
    return torch.cuda.mem_get_info()[0] if device == "cuda" else math.inf


def release_memory(device: str) -> None:
    """Old graphs must be gone before the next capture on their stream: in some torch releases,
    destroying one frees the cuBLAS workspace of all graphs captured there."""
    gc.collect()
    if device == "cuda":
        torch.cuda.empty_cache()
