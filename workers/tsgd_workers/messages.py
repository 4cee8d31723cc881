"""What a worker and its trainer processes say to each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tsgd_sweep.models import ModelSchema
from tsgd_sweep.protocol import Checkpoint, Claim, Outcome
from tsgd_sweep.workload import Record, WorkloadSchema

# A process answers with a `Survey`; or trains one run of any kind at a time; or is shared by runs
# of the paper's models, and then loads no user's code.
Role = Literal["survey", "own", "shared"]


@dataclass(frozen=True)
class Launch:
    role: Role
    device: str
    plugins: Sequence[Path]
    # File descriptors.
    connections: Sequence[int]
    fault_log: int


@dataclass(frozen=True)
class Gpu:
    name: str
    free_bytes: int
    precision: str = "fp32"


@dataclass(frozen=True)
class Survey:
    """What only a process that has imported torch and the plugins can know."""

    workloads: list[WorkloadSchema]
    models: list[ModelSchema]
    gpus: list[Gpu]
    why_no_gpu: str
    cpu_precision: str = "fp32"


@dataclass(frozen=True)
class Job:
    claim: Claim
    folder: Path  # Where checkpoints wait for their upload.
    dataset_file: Path | None = None
    resume: "Saved | None" = None


@dataclass(frozen=True)
class Stop:
    save: bool


@dataclass(frozen=True)
class Update:
    record: Record | None = None
    progress: float | None = None
    details: dict[str, str] | None = None
    log: str | None = None


@dataclass(frozen=True)
class Saved:
    path: Path
    checkpoint: Checkpoint


@dataclass(frozen=True)
class Kept:
    """A run's final weights."""

    path: Path
    digest: str


@dataclass(frozen=True)
class Ended:
    outcome: Outcome
    error: str | None = None
    # Set if the process cannot go on: it ran out of memory, it crashed or lost its CUDA context,
    # or this run will not leave it.
    fault: Literal["memory", "process", "stuck"] | None = None
