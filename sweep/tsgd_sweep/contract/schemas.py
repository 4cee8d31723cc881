"""What the service knows of the code that runs execute."""

from pydantic import BaseModel, Field

from tsgd_sweep.contract.metrics import Goal, KindName, Name
from tsgd_sweep.contract.parameters import Parameter

TORCHVISION = "torchvision."
ANY_TORCHVISION = "torchvision's models"
MODEL_OFFER = "model "
VARIANT = "variant"  # The swept parameter that holds a variant's name.
SEED = "seed"  # An argument of this name receives the run's seed, and is no parameter.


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
    kinds: dict[Name, KindName] = {}  # Of the metrics that declare one.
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
        return any(each.is_dataset for each in self.parameters.values())


class ModelSchema(BaseModel, frozen=True):
    """All that the service knows of a model."""

    name: Name
    parameters: dict[Name, Parameter]
    code: Code | None = None  # Of a plugin, once a worker has said which version it has.

    @property
    def offer(self) -> str:
        """What a worker must offer to train it."""
        return ANY_TORCHVISION if self.name.startswith(TORCHVISION) else MODEL_OFFER + self.name
