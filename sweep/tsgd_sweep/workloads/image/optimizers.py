"""The optimizers that `image` can sweep: the parameters that each uses, and its schedules."""

import itertools
from collections.abc import Mapping
from typing import Any, Literal

from tsgd_sweep.contract.parameters import Params
from tsgd_sweep.workloads.conditions import Condition
from tsgd_sweep.workloads.image.transition import Schedule

Optimizer = Literal[
    "tsgd", "tadam", "sgd", "sgdm", "nsgd", "qhm", "adam", "amsgrad", "adagrad", "adabound"
]

# Also the defaults of the classes TSGD and TAdam.
UR, LR, MOMENTUM, WEIGHT_DECAY = 0.1, 0.005, 0.9, 5e-4
ADAM_RATE, BETA1, BETA2, EPS = 0.001, 0.9, 0.999, 1e-8

_TRANSITION: Params = {"gamma": None, "transition": None}
_SGD: Params = {"learning_rate": 0.1, "step_lr": None}
_ADAM: Params = _SGD | {"learning_rate": ADAM_RATE, "beta1": BETA1, "beta2": BETA2, "eps": EPS}
DEFAULTS: dict[str, Params] = {
    "tsgd": _TRANSITION | {"ur": UR, "lr": LR, "momentum": MOMENTUM, "dampening": 0.0},
    "tadam": _TRANSITION | _ADAM | {"bias_correction": False},
    "sgd": _SGD,
    "sgdm": _SGD | {"momentum": MOMENTUM, "switch": None},
    "nsgd": _SGD | {"momentum": MOMENTUM},
    # QHM averages its momentum where SGDM sums it, so 1 is the same rate as SGDM's 0.1.
    "qhm": _SGD | {"learning_rate": 1.0, "momentum": 0.999, "nu": 0.7},
    "adam": _ADAM,
    "amsgrad": _ADAM,
    "adagrad": _SGD | {"learning_rate": 0.01, "eps": 1e-10},
    "adabound": _ADAM | {"final_rate": 0.1},
}


_ADVICE = {
    "lr": "lr is TSGD's lower rate. For the others, set learning_rate. ",
    "ur": "ur is TSGD's upper rate. For the others, set learning_rate. ",
    "learning_rate": "TSGD's rate falls from ur to lr. For a constant one, make them equal. ",
}
CONDITIONS = {
    name: Condition(
        "optimizer",
        [optimizer for optimizer in DEFAULTS if name in DEFAULTS[optimizer]],
        f"{_ADVICE.get(name, '')}To give each optimizer values of its own, use variants.",
    )
    for name in itertools.chain(*DEFAULTS.values())
}


def schedule_of(params: Mapping[str, Any]) -> Schedule:
    """The schedules of a resolved run. Shares of the run become steps here, so a shorter run
    keeps its shape."""
    steps, constant_rate = params["steps"], params.get("learning_rate")

    def step_at(name: str) -> int | None:
        return None if params.get(name) is None else round(params[name] * steps)

    return Schedule(
        gamma=params.get("gamma") or 1.0,
        ur=params["ur"] if constant_rate is None else constant_rate,
        lr=params["lr"] if constant_rate is None else constant_rate,
        steps=steps,
        first_weight={"sgd": 0.0, "qhm": params.get("nu", 1.0)}.get(params["optimizer"], 1.0),
        switch_after=step_at("switch"),
        drop_after=step_at("step_lr"),
    )
