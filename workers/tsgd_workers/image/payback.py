"""Decides whether compiling a step repays its time, from what this machine has measured."""

import math
import time
from dataclasses import dataclass

import torch
from pydantic import BaseModel, TypeAdapter

from tsgd_sweep.settings import load_settings
from tsgd_workers.image.engine import Blueprint, Engine
from tsgd_workers.image.gate import gate
from tsgd_workers.image.graphs import Batches
from tsgd_workers.image.streams import finish
from tsgd_workers.measurements import Measurements
from tsgd_workers.optim.rules import RULES

# A failure, or a step that was no faster, is tried again after this time: a compiler may have been
# installed since, or the machine may have been busy.
RETRY_SECONDS = 24 * 3600
CACHED_SHARE = 0.25  # Assumed of the first compilation's time, until a repeat has been measured.
TIMING_SECONDS = 0.05


class Cost(BaseModel, frozen=True):
    """What compiling one step costs and brings."""

    seconds: float
    gain: float  # The uncompiled step's time over the compiled step's.
    cached_seconds: float | None = None
    failure: str = ""
    at: float = 0

    @property
    def repeat_seconds(self) -> float:
        return self.cached_seconds or CACHED_SHARE * self.seconds


# Assumptions, which serve until a model has been compiled once on a device.
PRIORS = {"cuda": Cost(seconds=90, gain=1.25), "cpu": Cost(seconds=10, gain=1.7)}


@dataclass(frozen=True)
class Subject:
    """A step that could be compiled."""

    device: str
    family: str  # The hardware, torch and the model.
    variant: str  # Whatever else needs a compilation of its own.

    @classmethod
    def of(cls, blueprint: Blueprint, batches: Batches) -> "Subject":
        device, network = blueprint.images.pixels.device.type, blueprint.network
        if device == "cuda":
            hardware = torch.cuda.get_device_name()
        else:
            hardware = f"{torch.backends.cpu.get_cpu_capability()} × {torch.get_num_threads()}"
        optimizer = next((name for name in RULES if RULES[name] == blueprint.rule), "a plugin's")
        shapes = tuple(blueprint.images.pixels.shape), batches.train[0], batches.columns
        return cls(
            device,
            f"{hardware}, torch {torch.__version__}, {network.name}: ",
            f"{dict(network.arguments)}, {blueprint.precision}, {optimizer}, {shapes}",
        )

    @property
    def key(self) -> str:
        return self.family + self.variant


@dataclass(frozen=True)
class Decision:
    compiles: bool
    reason: str  # A whole sentence.


def decide(
    subject: Subject, step_seconds: float, steps: int, builds: int = 1, under_way: bool = False
) -> Decision:
    """For `steps` that need `builds` engines. With `under_way`, another slot compiles first."""
    records = _read()
    own = records.get(subject.key)
    related = [
        cost for key, cost in records.items() if key.startswith(subject.family) and cost.gain > 1
    ]
    known = own or (related[-1] if related else None)
    if own and own.gain <= 1:
        what = "failed" if own.failure else "made the step no faster"
        return Decision(
            False,
            f"Not compiled: the last try {what}, and the next waits a day unless "
            f"you delete {_file().path}.",
        )
    cost, source = PRIORS[subject.device], "assumed until measured"
    if known:
        cost, source = known, "as measured" if own else "as measured for another size of this model"
    first = cost.repeat_seconds if own or under_way else cost.seconds
    price = first + (builds - 1) * cost.repeat_seconds
    saving = steps * step_seconds * (1 - 1 / cost.gain)
    return Decision(
        saving > price,
        f"{'Compiling' if saving > price else 'Not compiled'}: it takes about {price:,.1f} s and "
        f"saves about {saving:,.1f} s on the {steps:,} steps ahead ({source}).",
    )


def recent_failure(subject: Subject) -> str:
    own = _read().get(subject.key)
    return own.failure if own else ""


def remember_success(subject: Subject, seconds: float, gain: float) -> None:
    before = _read().get(subject.key)
    first, cached = (before.seconds, seconds) if before and not before.failure else (seconds, None)
    _file().write(
        subject.key, Cost(seconds=first, cached_seconds=cached, gain=gain, at=time.time())
    )


def remember_failure(subject: Subject, cause: str) -> None:
    _file().write(subject.key, Cost(seconds=0, gain=0, failure=cause, at=time.time()))


def step_seconds(engine: Engine, batches: Batches) -> float:
    """The time of a step that has the device to itself. It takes real steps."""
    rows = torch.zeros(batches.train[0], batches.columns, dtype=torch.long, device=engine.device)
    numbers = torch.tensor(engine.blueprint.rule.no_change, device=engine.device)
    best = math.inf
    engine.model.train()
    with gate.alone():
        if engine.device.type == "cuda":
            torch.cuda.synchronize()
        # The first round may include warming up, so there are always two.
        for count in (1, 2, 4, 8, 16):
            start = time.perf_counter()
            for _ in range(count):
                engine.step(rows, numbers)
            finish(engine.device)
            taken = time.perf_counter() - start
            best = min(best, taken / count)
            if count > 1 and taken > TIMING_SECONDS:
                break
    return best


def _file() -> Measurements[Cost]:
    return Measurements(load_settings().home / "compiling.json", TypeAdapter(dict[str, Cost]))


def _read() -> dict[str, Cost]:
    recent = time.time() - RETRY_SECONDS
    return {key: cost for key, cost in _file().read().items() if cost.gain > 1 or cost.at > recent}
