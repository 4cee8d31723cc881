"""The optimizers that `image` has built in: the parameters that each uses, and its schedules."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, Field

from tsgd_sweep.authoring.signatures import parameters_of
from tsgd_sweep.contract.parameters import Gamma, Parameter, Params
from tsgd_sweep.contract.schemas import PartSchema
from tsgd_sweep.errors import Infeasible, InvalidInput
from tsgd_sweep.workloads.conditions import Condition, refuse_unused
from tsgd_sweep.workloads.image.transition import Schedule, Shape, transition_point

ShareOfRun = Annotated[float, Field(gt=0, le=1)]
Weight = Annotated[float, Field(ge=0, le=1)]
BelowOne = Annotated[float, Field(ge=0, lt=1)]
Rate = Annotated[float, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]

# Also the defaults of the classes TSGD and TAdam.
UR, LR, MOMENTUM, WEIGHT_DECAY = 0.1, 0.005, 0.9, 5e-4
ADAM_RATE, BETA1, BETA2, EPS = 0.001, 0.9, 0.999, 1e-8
STEP_LR = 3 / 4  # As in the paper's Tables 3 and 5.


class _Arguments(BaseModel):
    """Of all the built-in optimizers. Each optimizer has its own defaults."""

    gamma: Gamma | None = Field(default=None, description="Momentum's weight at step t is 1/γ^t")
    transition: ShareOfRun | None = Field(
        default=None, description="The share of the run at which that weight is 0.01"
    )
    ur: Rate | None = Field(default=None, description="TSGD's upper rate, at the first step")
    lr: Rate | None = Field(default=None, description="TSGD's lower rate, at the last step")
    learning_rate: Positive | None = Field(default=None, description="Other optimizers' rate")
    schedule: Shape | None = Field(
        default=None, description="How that rate falls. Default: step with step_lr, else constant"
    )
    warmup: BelowOne | None = Field(
        default=None, description="The share of the run over which that rate first rises"
    )
    step_lr: ShareOfRun | None = Field(
        default=None,
        description="The share of the run after which the schedule step divides the rate by 10",
    )
    switch: ShareOfRun | None = Field(
        default=None, description="The share of the run after which SGDM turns into plain SGD"
    )
    momentum: BelowOne | None = None
    dampening: Weight | None = None
    nu: Weight | None = Field(default=None, description="QHM's weight on its momentum")
    beta1: BelowOne | None = None
    beta2: BelowOne | None = None
    eps: Positive | None = None
    bias_correction: bool | None = None
    final_rate: Rate | None = Field(default=None, description="Where AdaBound's bounds meet")
    weight_decay: Rate | None = Field(default=None, description="Default: 5e-4, and 0.01 for AdamW")


ARGUMENTS = parameters_of(_Arguments)
SCHEDULING: Params = {"schedule": None, "warmup": 0.0, "step_lr": None}  # For all but TSGD.

_DECAY: Params = {"weight_decay": WEIGHT_DECAY}
_TRANSITION: Params = {"gamma": None, "transition": None}
_SGD: Params = _DECAY | SCHEDULING | {"learning_rate": 0.1}
_ADAM: Params = _SGD | {"learning_rate": ADAM_RATE, "beta1": BETA1, "beta2": BETA2, "eps": EPS}
_DEFAULTS: dict[str, Params] = {
    "tsgd": _TRANSITION | _DECAY | {"ur": UR, "lr": LR, "momentum": MOMENTUM, "dampening": 0.0},
    "tadam": _TRANSITION | _ADAM | {"bias_correction": False},
    "sgd": _SGD,
    "sgdm": _SGD | {"momentum": MOMENTUM, "switch": None},
    "nsgd": _SGD | {"momentum": MOMENTUM},
    # QHM averages its momentum where SGDM sums it, so 1 is the same rate as SGDM's 0.1.
    "qhm": _SGD | {"learning_rate": 1.0, "momentum": 0.999, "nu": 0.7},
    "adam": _ADAM,
    # Its decay does not pass through Adam's scaling, so 5e-4 would do next to nothing.
    "adamw": _ADAM | {"weight_decay": 0.01},
    "amsgrad": _ADAM,
    "adagrad": _SGD | {"learning_rate": 0.01, "eps": 1e-10},
    "adabound": _ADAM | {"final_rate": 0.1},
}


def arguments_with(defaults: Params) -> dict[str, Parameter]:
    """In the order of `ARGUMENTS`, which is the order of stored trials' values."""
    return {
        name: each.model_copy(
            update={"default": defaults[name], "nullable": defaults[name] is None}
        )
        for name, each in ARGUMENTS.items()
        if name in defaults
    }


OPTIMIZERS = {
    name: PartSchema(kind="optimizer", name=name, parameters=arguments_with(defaults))
    for name, defaults in _DEFAULTS.items()
}
STEP_CONDITION = {"step_lr": Condition("schedule", ["step"], "Remove one of the two.")}


def completed(optimizer: str, arguments: Params, steps: int) -> Params:
    """An optimizer's values, checked against each other, and with those that follow from others."""
    own: dict[str, Any] = dict(arguments)
    if "schedule" in own:
        given = [name for name in STEP_CONDITION if own[name] is not None]
        own["schedule"] = own["schedule"] or ("step" if given else "constant")
        refuse_unused(given, STEP_CONDITION, lambda _: [own["schedule"]])
        if own["schedule"] == "step" and not given:
            own["step_lr"] = STEP_LR
    if optimizer not in OPTIMIZERS:  # A plugin may mean anything by the names below.
        return own
    if "ur" in own and own["lr"] > own["ur"]:
        raise Infeasible(
            "parameters.lr",
            f"{own['lr']:g} is above ur ({own['ur']:g}). In TSGD, lr is the lower rate: "
            "raise ur or lower lr.",
        )
    if "gamma" in own:
        try:
            point = transition_point(steps, own["transition"], own["gamma"])
        except InvalidInput as error:
            raise error.within("parameters") from None
        own |= {"gamma": point.gamma, "transition": point.transition}
    return own


def schedule_of(params: Mapping[str, Any]) -> Schedule:
    """The schedules of a resolved run. Shares of the run become steps here, so a shorter run
    keeps its shape. A plugin's optimizer has its own rates, so its schedule's rate is a factor."""
    steps, optimizer = params["steps"], params["optimizer"]
    own = {name: params[name] for name in params if optimizer in OPTIMIZERS or name in SCHEDULING}
    rate = own.get("learning_rate", 1.0)

    def step_at(name: str) -> int | None:
        return None if own.get(name) is None else round(own[name] * steps)

    return Schedule(
        gamma=own.get("gamma") or 1.0,
        ur=own.get("ur", rate),
        lr=own.get("lr", rate),
        steps=steps,
        first_weight={"sgd": 0.0, "qhm": own.get("nu", 1.0)}.get(optimizer, 1.0),
        switch_after=step_at("switch"),
        shape=own.get("schedule") or "constant",
        warmup_steps=step_at("warmup") or 0,
        drop_after=step_at("step_lr"),
    )
