"""A checked sweep: all that is needed to make its trials. It is stored with the sweep."""

import hashlib
import json
import statistics
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from tsgd_sweep import image, svm
from tsgd_sweep.data.names import dataset_name
from tsgd_sweep.models import ANY_TORCHVISION, ModelSchema
from tsgd_sweep.parameters import Params, Value
from tsgd_sweep.protocol import Dataset
from tsgd_sweep.views import Metric, T
from tsgd_sweep.workload import Code, WorkloadSchema, exact_offer, with_defaults

Method = Literal["grid", "one_at_a_time", "random", "sobol", "saltelli", "tpe", "gp"]
SAMPLED = ("random", "sobol", "saltelli", "tpe", "gp")
ADAPTIVE = ("tpe", "gp")
PRUNABLE = ("random", "tpe", "gp")
VARIANT = "variant"
# Any other parameter of an `image` run is an argument of its model.
RESERVED = {*image.ImageRun.model_fields, VARIANT}
BUILT_IN = {image.IMAGE.name: image.IMAGE} | svm.SCHEMAS


def twin_of(name: str, workload: WorkloadSchema) -> str | None:
    """The parameter that says the same in another way."""
    return image.TWINS.get(name) if workload.name == image.IMAGE.name else None


def overridden(
    given: dict[str, T], changes: dict[str, T], workload: WorkloadSchema
) -> dict[str, T]:
    """A change also takes the place of its parameter's twin."""
    kept = {name: value for name, value in given.items() if twin_of(name, workload) not in changes}
    return kept | changes


class Range(BaseModel, frozen=True):
    min: int | float
    max: int | float
    log: bool = False


class Pruner(BaseModel, frozen=True):
    name: Literal["median", "hyperband"]
    after: float | None = None  # The share of a run that is safe. Default: up to its transition.


Axis = list[Value] | Range


class Spec(BaseModel, frozen=True):
    name: str
    description: str = ""
    workload: WorkloadSchema
    method: Method
    trials: int | None
    seeds: list[int]
    fixed: Params
    swept: dict[str, Axis]
    baseline: Params
    # With any, `swept` has their names as one more parameter.
    variants: dict[str, Params] = {}
    paper: str | None = None  # The experiment that the paper page shows it as.
    metric: Metric
    tolerance: float | None = None
    pruner: Pruner | None = None
    priority: int = 0
    max_hours: float | None = None
    reuse: bool = True
    keep_weights: bool = False
    sampler_seed: int
    # For saltelli: the trial that stands at each place of its matrices, row by row.
    layout: list[int] = []
    # As they were at submission: replacing a data set never changes a sweep under way.
    datasets: dict[str, Dataset]
    models: dict[str, ModelSchema] = {}  # Other than the paper's, by the name that was typed.

    @property
    def is_image(self) -> bool:
        return self.workload.name == image.IMAGE.name

    @property
    def needs(self) -> set[str]:
        """What a worker must offer to serve it."""
        return {self.workload.name, *(model.offer for model in self.models.values())}

    @property
    def plugin_models(self) -> list[ModelSchema]:
        return [model for model in self.models.values() if model.offer != ANY_TORCHVISION]

    @property
    def plugins(self) -> list[WorkloadSchema | ModelSchema]:
        """Its parts that are users' code."""
        return [*self.plugin_models] if self.workload.name in BUILT_IN else [self.workload]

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
        if self.is_image:
            versions[self.workload.offer] = str(self.workload.version)
        return {exact_offer(n, versions[n]) if n in versions else n for n in self.needs}

    @property
    def has_auto_precision(self) -> bool:
        return self.is_image and "auto" in self.values("precision")

    def code_of(self, params: Params) -> Code | None:
        """The plugin that a trial with these values runs."""
        models = (model for model in self.plugin_models if model.name == params["model"])
        return next(models, self.workload).code

    def values(self, name: str) -> list[Value]:
        """All that its trials give a parameter which takes no range."""
        held = (self.fixed | self.baseline).get(name) or self.workload.parameters[name].default
        unswept = [changes.get(name, held) for changes in [*self.variants.values()] or [{}]]
        if name not in self.swept:
            return unswept
        return self.ends(name) + (unswept if self.method == "one_at_a_time" else [])

    def resolve(self, point: Params) -> Params:
        """Every value of the trial at `point`, which holds the swept ones."""
        given, label = self.fixed, {}
        if self.variants:
            label = {VARIANT: point[VARIANT]}
            given = overridden(given, self.variants[str(point[VARIANT])], self.workload)
        given = given | point
        parameters = self.workload.parameters
        if self.is_image:  # It has defaults of its own for each optimizer and model.
            given = with_defaults({n: each for n, each in parameters.items() if n in given}, given)
            return label | image.resolve(given, self.datasets, self.metric.name, self.models).used()
        params = with_defaults(parameters, given)
        if self.workload.name in svm.LIBRARIES:
            params = svm.resolve(self.workload.name, params, self.datasets)
        elif self.workload.takes_data:
            params["dataset"] = dataset_name(str(params["dataset"]))
        return label | params

    def arguments(self, params: Params) -> Params:
        """What the workload is called with: a variant's name is only a label."""
        return {
            name: value
            for name, value in params.items()
            if name in self.workload.parameters or name != VARIANT
        }

    def fingerprint(self, params: Params) -> str:
        """The same for trials, in any sweep, that call the workload with the same values."""
        call = json.dumps([self.workload.name, self.arguments(params)], sort_keys=True)
        return hashlib.sha256(call.encode()).hexdigest()[:32]

    def provenance(self, params: Params, precision: str | None) -> str:
        """All else that a run's result depends on."""
        dataset, code = self.dataset_of(params), self.workload.code
        facts = [self.workload.version, dataset and dataset.digest]
        return json.dumps([*facts, precision if self.is_image else code and code.hash])

    def enough_seeds(self, counts: Sequence[int]) -> int:
        """On how many seeds trials are compared, given how many each one with a result has.

        A fixed design goes seed by seed, so its trials are at most one apart: any further behind
        was added later. A search goes trial by trial.
        """
        if self.method in ADAPTIVE:
            return statistics.median_low(counts or [1])
        most = max(counts, default=1)
        return min((count for count in counts if count >= most - 1), default=1)

    def ends(self, name: str) -> list[Value]:
        """Values that between them reach all of a swept parameter's extremes."""
        axis = self.swept[name]
        return [axis.min, axis.max] if isinstance(axis, Range) else axis

    def is_independent(self, name: str) -> bool:
        """False for UR and LR where their ranges overlap, so that each limits the other."""
        if not self.is_image or name not in ("ur", "lr") or not {"ur", "lr"} <= self.swept.keys():
            return True
        upper, lower = ([float(end or 0) for end in self.ends(rate)] for rate in ("ur", "lr"))
        return min(upper) >= max(lower)

    def log_origin(self, name: str) -> float:
        parameter = self.workload.parameters.get(name)
        return parameter.log_origin if parameter else 0

    def dataset_of(self, params: Params) -> Dataset | None:
        return self.datasets.get(str(params.get("dataset")))
