"""What travels over HTTP between workers and the service."""

import socket
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, FiniteFloat

from tsgd_sweep import limits
from tsgd_sweep.contract.datasets import Dataset, Digest
from tsgd_sweep.contract.metrics import Name, Record
from tsgd_sweep.contract.parameters import Params
from tsgd_sweep.contract.schemas import Code, PartSchema, WorkloadSchema

Token = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
Position = Annotated[int, Field(ge=0, le=limits.RECORDS)]
TEXT_LENGTH = 20_000


def storable(text: str, length: int = TEXT_LENGTH) -> str:
    """Escapes NUL and lone surrogates, which Postgres refuses, and keeps a long text's end."""
    return text.replace("\0", "\\0").encode(errors="backslashreplace").decode()[-length:]


Text = Annotated[str, AfterValidator(storable)]
Log = Annotated[str, AfterValidator(lambda text: storable(text, limits.LOG_LENGTH))]
Suffix = Annotated[str, Field(pattern=r"^\.[A-Za-z0-9]{1,16}$")]
Slots = Annotated[int, Field(ge=0, le=10_000)]
Metrics = Annotated[Record, Field(max_length=limits.METRICS)]
# A workload's own, and those that the worker adds.
Details = Annotated[dict[Name, Text], Field(max_length=2 * limits.DETAILS)]
Outcome = Literal["complete", "diverged", "failed", "released"]


def worker_name(pid: int) -> str:
    """A name that tells a user where the worker's process is."""
    return f"{socket.gethostname()}:{pid}"


class WorkerInfo(BaseModel):
    name: Name
    device: Name
    slots: Slots
    note: Text = ""
    choices: Text = Field(default="", description="How many slots it chose, and whether to compile")
    precision: Name = Field(default="fp32", description="What `precision: auto` is on it")


class Plugin(BaseModel, frozen=True):
    """A plugin as it is now on a worker's disk."""

    offers: list[Text] = Field(max_length=2_000, description="With a problem, those it last had")
    saved_at: FiniteFloat = Field(description="Where workers' copies differ, the newest is used")
    workloads: list[WorkloadSchema] = Field(default=[], max_length=1_000)
    parts: list[PartSchema] = Field(default=[], max_length=1_000)
    problem: Text | None = Field(default=None, description="Why it cannot be loaded")


class Registration(WorkerInfo):
    workloads: list[Text] = Field(max_length=10_000, description="With its models and optimizers")
    versions: list[Text] = Field(
        default=[], max_length=100_000, description="The versions and precisions that it can train"
    )
    plugins: list[Plugin] = Field(default=[], max_length=1_000)


class Look(BaseModel):
    """One of the service's requests that a worker look for edits to its plugins."""

    number: int = Field(ge=0, le=limits.LARGEST_ID)


def precision_offer(precision: str) -> str:
    return f"precision {precision}"


class Heartbeat(BaseModel):
    slots: Slots
    note: Text = ""
    choices: Text = ""
    leases: list[Token] = Field(default=[], max_length=10_000)


class Renewal(BaseModel):
    lease_seconds: float
    lost: list[Token]
    paused: list[Token] = Field(default=[], description="To checkpoint and hand back")


class ClaimRequest(BaseModel):
    worker: Token
    token: Token = Field(description="Chosen by the worker, so that a repeat gets the same run")
    paper_models_only: bool = Field(default=False, description="If the slot takes nothing else")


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
    is_paper_model: bool = Field(
        default=False, description="With a built-in optimizer, so it can share a process"
    )
    code: tuple[Code, ...] = Field(
        default=(),
        description="The plugins that it runs. A model and an optimizer may each have one",
    )
    version: str | None = Field(default=None, description="The one that its workload declares")
    imports_key: Token = Field(description="Names its sweep's copies of modules imported later")
    auto_precision: str | None = Field(default=None, description="What auto means in its sweep")
    runs_alike: int = Field(default=1, description="Ahead of this worker, of the same shape")
    checkpoint_seconds: float
    hang_seconds: float

    @property
    def label(self) -> str:
        return f"Sweep {self.sweep_id}, run {self.run_id}"


class ClaimReply(BaseModel):
    claim: Claim | None = None
    wait_seconds: float = Field(default=0, description="With no claim: before asking again")
    more_coming: bool = Field(default=False, description="A run waits for data or for a sampler")


class Report(BaseModel):
    token: Token
    sequence: int = Field(
        ge=1, le=limits.LARGEST_ID, description="Rises with each report; an older one is ignored"
    )
    start: Position = Field(description="`records` replace all that is stored from here on")
    records: list[Metrics] = []
    progress: float | None = Field(default=None, ge=0, le=1)
    details: Details = {}
    log: Log | None = Field(default=None, description="Replaces what this attempt has printed")
    outcome: Outcome | None = None
    waited: float = Field(
        default=0, ge=0, description="Seconds since the outcome, not spent training"
    )
    cause: Text | None = Field(default=None, description="Why it failed or diverged")
    error: Text | None = Field(default=None, description="The cause with its traceback")
    imports: dict[Text, Digest] = Field(
        default={}, description="Local modules that its sweep imported by a computed name"
    )
