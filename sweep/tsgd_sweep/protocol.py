"""What travels over HTTP between workers and the service."""

import socket
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from tsgd_sweep import limits
from tsgd_sweep.parameters import Params
from tsgd_sweep.workload import Name, Record, WorkloadSchema

Token = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Position = Annotated[int, Field(ge=0, le=limits.RECORDS)]
TEXT_LENGTH = 20_000


def storable(text: str) -> str:
    """Postgres refuses NUL, and UTF-8 has no lone surrogates. A long traceback keeps its end."""
    return text.replace("\0", "\\0").encode(errors="backslashreplace").decode()[-TEXT_LENGTH:]


Text = Annotated[str, AfterValidator(storable)]
Metrics = Annotated[Record, Field(max_length=limits.METRICS)]
Details = Annotated[dict[Name, Text], Field(max_length=limits.METRICS)]
Outcome = Literal["complete", "diverged", "failed", "released"]


class Dataset(BaseModel, frozen=True):
    name: str
    train: int
    test: int
    shape: tuple[int, int, int] = Field(description="Height, width and channels")
    classes: int
    digest: Digest | None = Field(default=None, description="An added data set's SHA-256")


def worker_name(pid: int) -> str:
    """Where to find it."""
    return f"{socket.gethostname()}:{pid}"


class WorkerInfo(BaseModel):
    name: Name
    device: Name
    slots: int = Field(ge=0, le=10_000)
    note: Text = ""
    precision: Name = Field(default="fp32", description="What `precision: auto` is on it")


class Heartbeat(WorkerInfo):
    workloads: list[WorkloadSchema] = Field(max_length=1_000)
    leases: list[Token] = Field(default=[], max_length=10_000)


class Renewal(BaseModel):
    lease_seconds: float
    lost: list[Token]
    paused: list[Token] = Field(default=[], description="To checkpoint and hand back")


class ClaimRequest(BaseModel):
    worker: Token
    token: Token = Field(description="Chosen by the worker, so that a repeat gets the same run")
    workloads: list[Name] = Field(max_length=1_000)


class Checkpoint(BaseModel, frozen=True):
    digest: Digest
    records: Position = Field(description="How many of the run's records came before it")


class Claim(BaseModel):
    run_id: int
    sweep_id: int
    token: Token
    workload: str
    params: Params
    seed: int
    dataset: Dataset | None
    checkpoints: list[Checkpoint] = Field(description="Newest first")
    keep_weights: bool = False
    checkpoint_seconds: float
    hang_seconds: float


class Report(BaseModel):
    token: Token
    sequence: int = Field(
        ge=1, le=limits.LARGEST_ID, description="Rises with each report; an older one is ignored"
    )
    start: Position = Field(description="`records` replace all that is stored from here on")
    records: list[Metrics] = []
    progress: float | None = Field(default=None, ge=0, le=1)
    details: Details = {}
    outcome: Outcome | None = None
    waited: float = Field(
        default=0, ge=0, description="Seconds since the outcome, not spent training"
    )
    error: Text | None = None
