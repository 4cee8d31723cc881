"""Each built-in optimizer as one of the shared updates, and its numbers for every step."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tsgd_sweep.workloads.image.optimizers import schedule_of
from tsgd_workers.optim import updates
from tsgd_workers.optim.updates import Adaptive, Momentum

BOUND_SPEED = 1e-3  # How fast AdaBound's bounds close in: its authors' γ.


@dataclass(frozen=True)
class Rule:
    update: Callable[..., None]
    buffers: int
    numbers: Callable[..., Sequence[Any]]
    no_change: Sequence[float]  # For a step that fp16 must skip.
    # Far apart in every number, so that a step which kept an earlier one is far off.
    probes: Sequence[Sequence[float]]


MOMENTUM = Rule(
    updates.momentum_update,
    buffers=1,
    numbers=Momentum,
    no_change=Momentum(rate=0.0, weight=0.0, momentum=1.0, dampening=1.0, weight_decay=0.0),
    probes=(
        Momentum(rate=0.02, weight=1.0, momentum=0.9, dampening=0.0, weight_decay=0.0),
        Momentum(rate=0.002, weight=0.5, momentum=0.1, dampening=0.9, weight_decay=5.0),
        Momentum(rate=0.01, weight=0.0, momentum=0.9, dampening=0.0, weight_decay=0.0),
    ),
)
# With a large eps: a small one would turn rounding in a gradient near 0 into a whole step.
_ADAPTIVE_PROBES = (
    Adaptive(0.02, 1.0, 0.0, 0.9, 0.9, 0.1, 1.0, 1.0, 0.0, 1.0, 0.0),
    Adaptive(0.2, 0.3, 0.7, 0.1, 0.1, 0.9, 30.0, 50.0, 0.001, 0.002, 5.0),
)
_adaptive = functools.partial(
    Rule,
    numbers=Adaptive,
    no_change=Adaptive(0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 1.0, 1.0, 0.0, 0.0, 0.0),
    probes=_ADAPTIVE_PROBES,
)
ADAPTIVE = _adaptive(updates.adaptive_update, buffers=2)
ADAMW = _adaptive(
    functools.partial(updates.adaptive_update, decoupled=True),
    buffers=2,
    # A decay of 5 would leave nothing of the weights, and so hide the rest of the step.
    probes=(_ADAPTIVE_PROBES[0], _ADAPTIVE_PROBES[1]._replace(weight_decay=0.01)),
)
# For a plugin's optimizer, which has no numbers here.
GRADIENT = Rule(updates.store_gradient, buffers=1, numbers=tuple, no_change=(), probes=[()])
RULES = dict.fromkeys(("tsgd", "sgd", "sgdm", "nsgd", "qhm"), MOMENTUM) | {
    "tadam": ADAPTIVE,
    "adam": ADAPTIVE,
    "adamw": ADAMW,
    "adagrad": ADAPTIVE,
    "amsgrad": _adaptive(updates.adaptive_update, buffers=3),
    "adabound": _adaptive(functools.partial(updates.adaptive_update, bounded=True), buffers=2),
}


def numbers_for(params: Mapping[str, Any], steps: range) -> list[Sequence[float]]:
    """What the update of a run with these resolved `params` takes at each of `steps`."""
    if params["optimizer"] not in RULES:
        return [GRADIENT.no_change] * len(steps)
    schedule = schedule_of(params)
    at = _momentum_at if RULES[params["optimizer"]] is MOMENTUM else _adaptive_at
    return [at(params, step, schedule.rate(step), schedule.weight(step)) for step in steps]


def _momentum_at(params: Mapping[str, Any], _: int, rate: float, weight: float) -> Sequence[float]:
    beta, dampening = params.get("momentum") or 0.0, params.get("dampening") or 0.0
    if params["optimizer"] == "qhm":
        dampening = beta
    elif params["optimizer"] == "nsgd":
        # Nesterov's g + β·m is a weighted mean of the two, times 1 + β.
        rate, weight = rate * (1 + beta), beta / (1 + beta)
    return Momentum(rate, weight, beta, dampening, params["weight_decay"])


def _adaptive_at(
    params: Mapping[str, Any], step: int, rate: float, weight: float
) -> Sequence[float]:
    optimizer, eps, decay = params["optimizer"], params["eps"], params["weight_decay"]
    if optimizer == "adagrad":
        return Adaptive(rate, 0.0, 1.0, 0.0, 1.0, 1.0, 1.0, eps, 0.0, math.inf, decay)
    corrected = optimizer != "tadam" or params["bias_correction"]
    betas = (params["beta1"], params["beta2"])
    adam = updates.adam_numbers(step, rate, weight, betas, eps, decay, corrected)
    if optimizer != "adabound":
        return adam
    # Its corrections come before the bounds, and the bounds follow any drop in the rate.
    final = params["final_rate"] * rate / params["learning_rate"]
    return adam._replace(
        rate=rate * adam.of_momentum / adam.correction,
        of_momentum=1.0,
        correction=1.0,
        low=final * (1 - 1 / (BOUND_SPEED * step + 1)),
        high=final * (1 + 1 / (BOUND_SPEED * step)),
    )
