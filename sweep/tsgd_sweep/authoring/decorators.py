"""Marks a plugin’s workloads, models and optimizers."""

import re
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel

from tsgd_sweep.authoring.run import Run
from tsgd_sweep.authoring.signatures import arguments_of, model_with, parameters_of
from tsgd_sweep.contract.metrics import Goal, KindName
from tsgd_sweep.contract.parameters import Parameter
from tsgd_sweep.contract.schemas import SEED, PartSchema, WorkloadSchema
from tsgd_sweep.errors import InvalidInput

PLUGIN_GROUP = "tsgd_sweep.plugins"  # Of entry points.
Factory = TypeVar("Factory", bound=Callable[..., Any])
MARK = "_tsgd_sweep_part"
STEPS = "steps"  # An optimizer's argument of this name receives the run's length.


@dataclass(frozen=True)
class Workload:
    function: Callable[..., None]
    schema: WorkloadSchema
    model: type[BaseModel]
    takes_model: bool

    def __call__(self, run: Run, /, **params: Any) -> None:
        if SEED in self.model.model_fields:
            params.setdefault(SEED, run.seed)
        for name, parameter in self.schema.parameters.items():
            if parameter.aliases and name in params:
                params[name] = parameter.parse(str(params[name]), name)
        settings = self.model.model_validate(params)
        if self.takes_model:
            self.function(run, settings)
        else:
            self.function(run, **dict(settings))


def workload(
    *,
    metric: str,
    goal: Goal,
    metrics: Sequence[str] | Mapping[str, KindName] = (),
    search_metric: str | None = None,
    version: str | None = None,
    curves: bool = True,
    name: str | None = None,
) -> Callable[[Callable[..., None]], Workload]:
    """Make a function sweepable. What follows its `Run` argument is the parameter schema:
    either keyword arguments, or one pydantic model.

    `metrics` names all that it reports, so that a mistyped one is refused before training.
    As a mapping, it also gives the kind of each.
    `search_metric` is what a search or a pruner steers by, where that must not be `metric`.
    With a `version`, finished runs of the same code are reused. Change it whenever anything else
    that the results depend on changes, such as a data file or a library.
    With `curves=False`, it reports once, and figures show its metrics by parameter, not by epoch.
    """

    def decorate(function: Callable[..., None]) -> Workload:
        match list((arguments := arguments_of(function, skip=1)).values()):
            case [(type() as given, _)] if issubclass(given, BaseModel):
                model, takes_model = given, True
            case _:
                model, takes_model = model_with(function.__name__, arguments), False
        schema = WorkloadSchema(
            name=name or function.__name__,
            metric=metric,
            goal=goal,
            search_metric=search_metric,
            metrics=list(metrics),
            kinds=dict(metrics) if isinstance(metrics, Mapping) else {},
            version=None if version is None else str(version),
            curves=curves,
            parameters=parameters_of(model),
        )
        return Workload(function, schema, model, takes_model)

    return decorate


@dataclass(frozen=True)
class Part:
    """A plugin's model or optimizer."""

    factory: Callable[..., Any]
    schema: PartSchema
    receives: frozenset[str]  # Its arguments that the run supplies, such as the seed.
    spellings: Mapping[str, str] = field(default_factory=dict)  # Of parameters, as its arguments.


def model(factory: Factory) -> Factory:
    """Make an `nn.Module` class, or a function that returns one, a value of `image`'s `model`.

    It is called with the images' shape, as (channels, height, width), and the number of classes.
    Its further arguments become parameters of the sweep. Those of a type that a sweep file
    cannot hold keep their defaults.
    """
    name, first = factory.__name__, list(arguments_of(factory, skip=0).items())[:2]
    if len(first) < 2 or first[0][1][1] is not ... or re.search("class|chan", first[0][0]):
        raise InvalidInput(
            name, "its first two arguments must take the images' shape and the number of classes."
        )
    arguments = arguments_of(factory, skip=2)
    schema = PartSchema(name=name.lower(), parameters=_sweepable(name, arguments))
    setattr(factory, MARK, Part(factory, schema, frozenset(arguments.keys() & {SEED})))
    return factory


def optimizer(factory: Factory) -> Factory:
    """Make a `torch.optim.Optimizer` class, or a function that returns one or a list of them, a
    value of `image`'s `optimizer`.

    It is called with a list of the model's trainable parameters. Its further arguments become
    parameters of the sweep, as with `@model`, except that `steps` receives the run's length.
    An argument `lr` is swept as `learning_rate`, since `lr` is TSGD's lower rate in a sweep file.
    """
    name, first = factory.__name__, list(arguments_of(factory, skip=0).values())[:1]
    if not first or first[0][1] is not ... or first[0][0] in (int, float):
        raise InvalidInput(name, "its first argument must take the model's parameters.")
    arguments = arguments_of(factory, skip=1)
    receives = frozenset(arguments.keys() & {SEED, STEPS})
    arguments.pop(STEPS, None)
    spellings = {}
    if "lr" in arguments and arguments.keys().isdisjoint({"learning_rate", "ur"}):
        spellings["learning_rate"] = "lr"
        kind, default = arguments.pop("lr")
        # torch's own classes annotate it as `float | Tensor`.
        kind = kind if typing.get_origin(kind) is typing.Annotated or default is None else float
        arguments = {"learning_rate": (kind, default), **arguments}
    schema = PartSchema(kind="optimizer", name=name.lower(), parameters=_sweepable(name, arguments))
    setattr(factory, MARK, Part(factory, schema, receives, spellings))
    return factory


def _sweepable(name: str, arguments: Mapping[str, tuple[Any, Any]]) -> dict[str, Parameter]:
    """Leaves out the arguments that a sweep file cannot hold, if they have defaults."""
    parameters: dict[str, Parameter] = {}
    for argument, (kind, default) in arguments.items():
        try:
            parameters |= parameters_of(model_with(name, {argument: (kind, default)}))
        except InvalidInput:
            if default is ... or argument == SEED:
                raise
    return parameters


def part_of(item: object) -> Part | None:
    """The part, if a decorator has marked this item. A subclass of a marked class is not marked."""
    found = vars(item).get(MARK) if callable(item) and hasattr(item, "__dict__") else None
    return typing.cast(Part | None, found)
