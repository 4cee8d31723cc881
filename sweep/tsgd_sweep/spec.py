"""A checked sweep: all that is needed to make its trials. It is stored with the sweep."""

from typing import Literal

from pydantic import BaseModel

from tsgd_sweep import image
from tsgd_sweep.parameters import Params, Value
from tsgd_sweep.protocol import Dataset
from tsgd_sweep.views import Metric
from tsgd_sweep.workload import WorkloadSchema, with_defaults

Method = Literal["grid", "one_at_a_time", "random", "tpe"]
SAMPLED = ("random", "tpe")
ADAPTIVE = ("tpe",)


class Range(BaseModel, frozen=True):
    min: int | float
    max: int | float
    log: bool = False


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
    metric: Metric
    sampler_seed: int
    # As they were at submission: replacing a data set never changes a sweep under way.
    datasets: dict[str, Dataset]

    @property
    def is_image(self) -> bool:
        return self.workload.name == image.IMAGE.name

    def resolve(self, point: Params) -> Params:
        """Every value of the trial at `point`, which holds the swept ones."""
        params = with_defaults(self.workload, self.fixed | point)
        if self.is_image:
            return dict(image.resolve(params, self.datasets, self.metric.name))
        return params

    def dataset_of(self, params: Params) -> Dataset | None:
        return self.datasets.get(str(params.get("dataset")))
