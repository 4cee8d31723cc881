"""What the service knows of the code that runs execute."""

from typing import Literal, get_args

from pydantic import BaseModel, Field

from tsgd_sweep.contract.metrics import Goal, KindName, Name
from tsgd_sweep.contract.parameters import Parameter

TORCHVISION = "torchvision."
ANY_TORCHVISION = "torchvision's models"
VARIANT = "variant"  # The swept parameter that holds a variant's name.
SEED = "seed"  # An argument of this name receives the run's seed, and is no parameter.
RATE = "rate"  # In a record: the learning rate that a plugin's optimizer had at its last step.
WEIGHTS = "weights"  # In a run's details: the file of its pretrained weights, and its digest.

# Each is also the name of the parameter that chooses a part of that kind.
PartKind = Literal["model", "optimizer"]
PART_KINDS: tuple[PartKind, ...] = get_args(PartKind)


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


def is_published(file: str, digest: str) -> bool:
    """Whether a file of weights is torchvision's own, whose name ends with its digest's start."""
    return digest.startswith(file.rpartition("-")[2].partition(".")[0])


def part_offer(kind: PartKind, name: str) -> str:
    return f"{kind} {name}"


def part_key(kind: PartKind, name: str) -> str:
    """Tells a part from those of either kind. Models are stored under their bare names."""
    return name if kind == "model" else part_offer(kind, name)


class PartSchema(BaseModel, frozen=True):
    """All that the service knows of a model or an optimizer."""

    kind: PartKind = "model"
    name: Name
    parameters: dict[Name, Parameter]
    code: Code | None = None  # Of a plugin, once a worker has said which version it has.

    @property
    def key(self) -> str:
        return part_key(self.kind, self.name)

    @property
    def offer(self) -> str:
        """What a worker must offer to train with it."""
        is_torchvision = self.name.startswith(TORCHVISION)
        return ANY_TORCHVISION if is_torchvision else part_offer(self.kind, self.name)
