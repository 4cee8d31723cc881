"""The contract between a sweep and the code that its runs execute."""

import inspect
import math
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, SupportsFloat

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    TypeAdapter,
    ValidationError,
    create_model,
)
from pydantic.json_schema import GenerateJsonSchema

from tsgd_sweep import limits
from tsgd_sweep.errors import InvalidInput
from tsgd_sweep.parameters import Parameter, Params

if TYPE_CHECKING:
    from tsgd_sweep.data.arrays import Data

PLUGIN_GROUP = "tsgd_sweep.plugins"  # Of entry points.
SEED = "seed"  # An argument of this name receives the run's seed, and is no parameter.

Goal = Literal["maximize", "minimize"]
Name = Annotated[str, Field(pattern=r"^[^\x00-\x1f]+$", max_length=limits.NAME_LENGTH)]
Record = dict[Name, int | FiniteFloat | None]
State = Mapping[str, Any]


class Diverged(Exception):
    """Ends a run as `diverged`, which is a result and is never retried."""


class Run:
    """What a workload is handed. Make one yourself to call a workload outside any sweep."""

    def __init__(self, seed: int = 1, device: str = "cpu", dataset_file: Path | None = None):
        self.seed = seed
        self.device = device
        self.dataset_file = dataset_file
        # What `precision: auto` means in this run's sweep. None leaves it to the device.
        self.auto_precision: str | None = None
        # About how many runs with the same model and batch size this device has ahead, with
        # this one. It decides whether compiling is worth the wait.
        self.runs_alike = 1
        self.history: list[Record] = []
        self.details: dict[str, str] = {}

    def data(self, dataset: str) -> "Data":
        """The arrays of the data set that this run's `dataset` parameter names."""
        from tsgd_sweep.data.arrays import load  # Late: it brings NumPy.

        return load(dataset, self.dataset_file)

    def report(self, **metrics: SupportsFloat) -> None:
        """Add a point to the curves. A non-finite `loss` or `*_loss` ends the run as diverged."""
        record = {name: _number(name, value) for name, value in metrics.items()}
        self._add(record)
        for name, value in record.items():
            if value is None and (name == "loss" or name.endswith("_loss")):
                raise Diverged(f"{name} is not finite")

    def progress(self, fraction: float) -> None:
        """Say how much of the run is done, for the time left. It also shows that it is alive."""

    def describe(self, **details: str) -> None:
        """Record how the run is being trained, such as its precision."""
        self.details.update(details)

    def restore(self) -> State | None:
        """The state of this run's last checkpoint, if an earlier attempt left one."""
        return None

    def checkpoint(self, state: Callable[[], State]) -> None:
        """Mark a point from which the run could resume. `state` is called only when one is due."""

    def keep(self, weights: Callable[[], State]) -> None:
        """Offer the final weights. `weights` is called only in a sweep with `keep_weights`."""

    def keep_file(self, write: Callable[[Path], object], suffix: str) -> None:
        """As `keep`, for any format: `write` gets a path, and the download ends in `suffix`."""

    def _add(self, record: Record) -> None:
        self.history.append(record)


def _number(name: str, value: SupportsFloat) -> int | float | None:
    if not isinstance(value, SupportsFloat):
        raise TypeError(f"run.report() takes numbers, but {name} is a {type(value).__name__}")
    if type(value) is int and abs(value) < 2**53:
        return value
    number = float(value)
    return number if math.isfinite(number) else None


class Code(BaseModel, frozen=True):
    """One version of a plugin."""

    file: Name = Field(description="The plugin's file, or its entry point")
    hash: str = Field(
        pattern=r"^[0-9a-f]{12}$", description="Of the plugin and the local modules that it imports"
    )
    commit: Name | None = Field(default=None, description="If the plugin is in a git checkout")

    def __str__(self) -> str:
        return f"{self.file} {self.hash}" + (f" (commit {self.commit})" if self.commit else "")


def exact_offer(offer: str, version: str) -> str:
    """What a worker must offer to serve a sweep that is fixed to one version of the code."""
    return f"{offer}@{version}"


class WorkloadSchema(BaseModel, frozen=True):
    """All that the service knows of a workload."""

    name: Name
    metric: Name
    goal: Goal
    search_metric: Name | None = None
    metrics: list[Name] = []
    version: Name | None = None
    curves: bool = True
    diverged_as: Name = "diverged"  # The word for a run that can have no value.
    parameters: dict[Name, Parameter]
    code: Code | None = None  # Of a plugin, once a worker has said which version it has.

    @property
    def offer(self) -> str:
        return self.name

    @property
    def takes_data(self) -> bool:
        # Sweeps of `image` that were stored in format 0001 lack the mark.
        return self.name == "image" or any(each.is_dataset for each in self.parameters.values())


class _Lenient(GenerateJsonSchema):
    """Leaves it to `parameters_of` to name an argument that JSON cannot hold."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def handle_invalid_for_json_schema(self, schema: object, error_info: str) -> dict[str, Any]:
        return {}


def parameters_of(model: type[BaseModel]) -> dict[str, Parameter]:
    parameters = {}
    for name, schema in model.model_json_schema(schema_generator=_Lenient)["properties"].items():
        if name == SEED:
            _check_seed(model)
            continue
        try:
            parameters[name] = Parameter.from_json_schema(schema)
        except ValueError:
            raise InvalidInput(
                f"{model.__name__}({name})",
                "annotate it as int, float, bool, str or a Literal, with a finite default.",
            ) from None
        if parameters[name].is_dataset and (name != "dataset" or parameters[name].nullable):
            raise InvalidInput(
                f"{model.__name__}({name})",
                "a DatasetName must be called dataset, and not be None.",
            )
    return parameters


def _check_seed(model: type[BaseModel]) -> None:
    kind: Any = model.model_fields[SEED].annotation
    try:
        TypeAdapter(kind).validate_python(1)
    except ValidationError:
        raise InvalidInput(
            f"{model.__name__}({SEED})", "it receives the run's seed. Make it an int, or rename it."
        ) from None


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
    metrics: Sequence[str] = (),
    search_metric: str | None = None,
    version: str | None = None,
    curves: bool = True,
    name: str | None = None,
) -> Callable[[Callable[..., None]], Workload]:
    """Make a function sweepable. What follows its `Run` argument is the parameter schema:
    either keyword arguments, or one pydantic model.

    `metrics` names all that it reports, so that a mistyped one is refused before training.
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
            version=None if version is None else str(version),
            curves=curves,
            parameters=parameters_of(model),
        )
        return Workload(function, schema, model, takes_model)

    return decorate


def arguments_of(function: Callable[..., Any], skip: int) -> dict[str, tuple[Any, Any]]:
    """The type and default of each argument of a function or a class, after the first `skip`."""
    annotated = function.__init__ if isinstance(function, type) else function  # type: ignore[misc]
    hints = typing.get_type_hints(annotated, include_extras=True)
    return {
        argument.name: (
            hints.get(argument.name, int if argument.name == SEED else type(argument.default)),
            ... if argument.default is argument.empty else argument.default,
        )
        for argument in list(inspect.signature(function).parameters.values())[skip:]
        if argument.kind not in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD)
    }


def model_with(name: str, arguments: Mapping[str, Any]) -> type[BaseModel]:
    config = ConfigDict(extra="forbid", protected_namespaces=(), arbitrary_types_allowed=True)
    return create_model(name, __config__=config, **arguments)


def with_defaults(parameters: Mapping[str, Parameter], given: Params) -> Params:
    """None, for a parameter that cannot be None, also stands for the default."""
    return {
        name: given[name]
        if name in given and (known.nullable or given[name] is not None)
        else known.default
        for name, known in parameters.items()
    }
