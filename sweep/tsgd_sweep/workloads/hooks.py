"""All that generic code may ask of a workload. The defaults are those of a plugin’s workload."""

from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from tsgd_sweep.contract.datasets import Dataset
from tsgd_sweep.contract.labels import Labels
from tsgd_sweep.contract.metrics import Metric
from tsgd_sweep.contract.parameters import Params, Value, with_defaults
from tsgd_sweep.contract.schemas import PartSchema, WorkloadSchema
from tsgd_sweep.data.names import dataset_name

Cost = Callable[[Params, Dataset], tuple[Hashable, float]]  # A run's kind of work, and how much.


class Setup(Protocol):
    """What hooks may know of a sweep. `Spec` is one."""

    @property
    def workload(self) -> WorkloadSchema: ...
    @property
    def metric(self) -> Metric: ...
    @property
    def first_metric(self) -> Metric: ...
    @property
    def swept(self) -> Mapping[str, object]: ...
    @property
    def datasets(self) -> Mapping[str, Dataset]: ...
    @property
    def parts(self) -> Mapping[str, PartSchema]: ...
    def values(self, name: str) -> list[Value]: ...


def fill_defaults(sweep: Setup, given: Params) -> Params:
    params = with_defaults(sweep.workload.parameters, given)
    if sweep.workload.takes_data:
        params["dataset"] = dataset_name(str(params["dataset"]))
    return params


@dataclass(frozen=True)
class Hooks:
    schema: WorkloadSchema | None = None
    module: str = ""  # A worker finds the workload there, under its name.
    library: str | None = None  # The distribution that it needs, and the extra that installs that.
    extra: str | None = None

    # Checking. `tailor` fits the schema to one sweep, and `resolve` gives all of a trial's values.
    tailor: Callable[[Setup], WorkloadSchema] = lambda sweep: sweep.workload
    resolve: Callable[[Setup, Params], Params] = fill_defaults
    # The values that make a trial's fingerprint: not those that only spell out a default.
    essential: Callable[[Params], Params] = lambda params: params
    own_models: Collection[str] = ()  # With any, `model` and `optimizer` also take plugins' parts.
    ordered: tuple[str, ...] = ()  # Two parameters, of which the second may not exceed the first.
    experiments: Collection[str] = ()  # What the key `paper` may name.

    # Running. Each function takes a trial's values.
    has_precision: bool = False
    record_count: Callable[[Params], int] | None = None
    earliest_pruning: Callable[[Params], Value] = lambda _: 0.0  # Of the run. None is never.
    cost: Cost | None = None
    changes_step: Callable[[str], bool] = lambda _: True  # Whether a parameter needs new compiling.

    # Showing.
    labels: Labels = field(default_factory=Labels)
    headings: Mapping[str, str] = field(default_factory=dict)
    scheduled: Collection[str | None] = ()  # The parameters that get a figure of the schedules.
    solver_pairs: Collection[tuple[str, str]] = ()  # Primal and dual values of `solver`.
    # By data set, what always predicting its largest class would score in the sweep's metric.
    majorities: Callable[[Setup], dict[str, float]] = lambda _: {}
