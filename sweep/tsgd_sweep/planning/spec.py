"""A checked sweep: all that is needed to make its trials. It is stored with the sweep."""

import hashlib
import itertools
import json
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from pydantic import AliasChoices, BaseModel, Field

from tsgd_sweep import limits
from tsgd_sweep.contract import schemas
from tsgd_sweep.contract.datasets import Dataset
from tsgd_sweep.contract.labels import Labels
from tsgd_sweep.contract.metrics import Aim, Metric, Record
from tsgd_sweep.contract.parameters import Params, Value
from tsgd_sweep.contract.schemas import VARIANT, Code, PartSchema, WorkloadSchema
from tsgd_sweep.contract.views import T
from tsgd_sweep.planning.methods import METHODS, Method
from tsgd_sweep.planning.space import Axis, Range, Space
from tsgd_sweep.workloads.hooks import Hooks
from tsgd_sweep.workloads.registry import hooks_of


def overridden(
    given: dict[str, T], changes: dict[str, T], workload: WorkloadSchema
) -> dict[str, T]:
    """A change also takes the place of its parameter's twin."""
    twins = hooks_of(workload.name).labels.twins
    return {
        name: value for name, value in given.items() if twins.get(name) not in changes
    } | changes


class Judgement(NamedTuple):
    value: float | None  # None if it is not finite.
    test_value: float | None


class Pruner(BaseModel, frozen=True):
    name: Literal["median", "hyperband"]
    after: float | None = None  # The share of a run that is safe. Default: up to its transition.


class Spec(BaseModel, frozen=True):
    name: str
    description: str = ""
    workload: WorkloadSchema
    method: str
    trials: int | None
    seeds: list[int]
    max_runs: int | None = None  # If set, the service adds seeds until the sweep is settled.
    fixed: Params
    swept: dict[str, Axis]
    baseline: Params
    # With any, `swept` has their names as one more parameter.
    variants: dict[str, Params] = {}
    paper: str | None = None  # The experiment that the paper page shows it as.
    metric: Metric
    tolerance: float | None = None
    planned: Aim | None = None  # What it was first judged by, if that has changed.
    pruner: Pruner | None = None
    priority: int = 0
    max_hours: float | None = None
    reuse: bool = True
    keep_weights: bool = False
    sampler_seed: int
    # For a method with a layout: the trial that stands at each place of its matrices, row by row.
    layout: list[int] = []
    # As they were at submission: replacing a data set never changes a sweep under way.
    datasets: dict[str, Dataset]
    # Models and optimizers other than the workload's own, by the key of the name that was typed.
    parts: dict[str, PartSchema] = Field(
        default={}, validation_alias=AliasChoices("parts", "models")
    )

    @property
    def hooks(self) -> Hooks:
        return hooks_of(self.workload.name)

    @property
    def strategy(self) -> Method:
        return METHODS[self.method]

    @property
    def aim(self) -> Aim:
        return Aim(metric=self.metric, tolerance=self.tolerance)

    @property
    def first_metric(self) -> Metric:
        """The one that its trials were planned for, as by holding out data for it."""
        return (self.planned or self.aim).metric

    def aim_for(self, metric: str) -> Aim | None:
        """The present or the planned one, if either is about this metric."""
        return next(
            (aim for aim in (self.aim, self.planned) if aim and aim.metric.name == metric), None
        )

    @property
    def space(self) -> Space:
        known = self.workload.parameters
        origins = {name: known[name].log_origin if name in known else 0 for name in self.swept}
        variants, trials = [*self.variants], self.trials or 0
        return Space(self.swept, origins, self.baseline, variants, trials, self.sampler_seed)

    @property
    def labels(self) -> Labels:
        """A plugin's parameter of the type `Gamma` gets the digits that tell its values apart."""
        own, known = self.hooks.labels, self.workload.parameters
        formats = {name: "gamma" for name, each in known.items() if each.log_origin == 1}
        return own.model_copy(
            update={"formats": formats | own.formats, "kinds": own.kinds | self.workload.kinds}
        )

    @property
    def needs(self) -> set[str]:
        """What a worker must offer to serve it."""
        return {self.workload.name, *(part.offer for part in self.parts.values())}

    @property
    def plugin_parts(self) -> list[PartSchema]:
        return [part for part in self.parts.values() if part.offer != schemas.ANY_TORCHVISION]

    @property
    def plugins(self) -> list[WorkloadSchema | PartSchema]:
        """Its parts that are users' code."""
        return [*self.plugin_parts] if self.hooks.schema else [self.workload]

    @property
    def code(self) -> list[Code]:
        return list(dict.fromkeys(part.code for part in self.plugins if part.code))

    @property
    def lacks_code(self) -> bool:
        """Whether the version of a plugin is still open."""
        return any(part.code is None for part in self.plugins)

    @property
    def exact_needs(self) -> set[str]:
        """As `needs`, with the version of each that is fixed."""
        versions = {part.offer: part.code.hash for part in self.plugins if part.code}
        if self.hooks.schema and self.workload.version:
            versions[self.workload.offer] = self.workload.version
        return {schemas.exact_offer(n, versions[n]) if n in versions else n for n in self.needs}

    @property
    def has_auto_precision(self) -> bool:
        return self.hooks.has_precision and "auto" in self.values("precision")

    def plugin_parts_of(self, params: Params) -> list[PartSchema]:
        return [part for part in self.plugin_parts if part.name == params.get(part.kind)]

    def code_of(self, params: Params) -> tuple[Code, ...]:
        """The plugins that a trial with these values runs."""
        chosen = [part.code for part in self.plugin_parts_of(params)]
        return tuple({code.hash: code for code in (self.workload.code, *chosen) if code}.values())

    def values(self, name: str) -> list[Value]:
        """Every value that the trials give a parameter. It must be one that takes no range."""
        held = (self.fixed | self.baseline).get(name) or self.workload.parameters[name].default
        unswept = [changes.get(name, held) for changes in [*self.variants.values()] or [{}]]
        if name not in self.swept:
            return unswept
        return self.ends(name) + (unswept if self.strategy.has_baseline else [])

    def resolve(self, point: Params) -> Params:
        """Every value of the trial at `point`, which holds the swept ones."""
        given, label = self.fixed, {}
        if self.variants:
            label = {VARIANT: point[VARIANT]}
            given = overridden(given, self.variants[str(point[VARIANT])], self.workload)
        return label | self.hooks.resolve(self, given | point)

    def arguments(self, params: Params) -> Params:
        """What the workload is called with: a variant's name is only a label."""
        return {
            name: value
            for name, value in params.items()
            if name in self.workload.parameters or name != VARIANT
        }

    def fingerprint(self, params: Params) -> str:
        """The same for trials, in any sweep, that call the workload with the same values."""
        values = self.hooks.essential(self.arguments(params))
        call = json.dumps([self.workload.name, values], sort_keys=True)
        return hashlib.sha256(call.encode()).hexdigest()[:32]

    def provenance(self, params: Params, precision: str | None) -> str:
        """What a run's result depends on besides its values and seed: code, data and precision."""
        dataset, code = self.dataset_of(params), self.workload.code
        facts = [self.workload.version, dataset and dataset.digest]
        return json.dumps([*facts, precision if self.hooks.has_precision else code and code.hash])

    def judge(self, history: Sequence[Record], metric: Metric) -> Judgement | None:
        """A run's result by this metric, or None if the run never reported it."""
        if not any(metric.name in record for record in history):
            return None
        value = metric.value_of(history)
        if value is None or metric.name != self.workload.search_metric:
            return Judgement(value, None)
        records = reversed(history) if metric.summary == "last" else history
        judged = next(record for record in records if record.get(metric.name) == value)
        return Judgement(value, judged.get(self.workload.metric))

    def seed_order(self) -> Iterator[int]:
        """The seeds that every trial has, and then those that settling adds."""
        yield from self.seeds
        later = (seed % (limits.LARGEST_ID + 1) for seed in itertools.count(min(self.seeds)))
        yield from itertools.filterfalse(set(self.seeds).__contains__, later)

    def ends(self, name: str) -> list[Value]:
        """A swept parameter's listed values, or the two ends of its range."""
        axis = self.swept[name]
        return [axis.min, axis.max] if isinstance(axis, Range) else axis

    @property
    def overlapping(self) -> tuple[str, ...]:
        """The workload's ordered pair, if their ranges overlap so that each limits the other."""
        if not (pair := self.hooks.ordered) or not self.swept.keys() >= {*pair}:
            return ()
        upper, lower = ([float(end or 0) for end in self.ends(name)] for name in pair)
        return pair if min(upper) < max(lower) else ()

    def dataset_of(self, params: Params) -> Dataset | None:
        return self.datasets.get(str(params.get("dataset")))
