"""What the service tells its users."""

from datetime import datetime, timedelta
from typing import Final, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, Field

from tsgd_sweep import limits
from tsgd_sweep.contract.labels import Labels
from tsgd_sweep.contract.metrics import Metric, Question, Record
from tsgd_sweep.contract.parameters import Params
from tsgd_sweep.contract.protocol import WorkerInfo
from tsgd_sweep.contract.schemas import Code

SweepState = Literal["queued", "running", "paused", "finished", "cancelled", "failed"]
RunState = Literal["queued", "running", "complete", "diverged", "pruned", "failed", "cancelled"]
OPEN: Final = ("queued", "running")

T = TypeVar("T")
TEST_VALUE = "Where a search steers by validation: the workload's own metric, at the same record"


class Page(BaseModel, Generic[T]):
    items: list[T]
    total: int

    @classmethod
    def of(cls, everything: list[T], limit: int, offset: int) -> Self:
        return cls(items=everything[offset : offset + limit], total=len(everything))


class Best(BaseModel):
    trial: int
    params: Params
    value: float
    test_value: float | None = Field(default=None, description=TEST_VALUE)


class SweepView(BaseModel):
    id: int
    name: str
    state: SweepState
    url: str
    study_name: str
    workload: str
    method: str
    metric: Metric
    labels: Labels
    swept: list[str]
    tolerance: float | None = Field(description="Null if it is the metric's default")
    seeds: list[int] = Field(description="Those that every trial gets")
    max_runs: int | None = Field(description="Set if the service adds seeds until it is settled")
    runs_ahead: int | None = Field(description="While it does: about how many it has yet to add")
    needs: list[str] = Field(description="What a worker must offer to serve it")
    code: list[Code] = Field(description="The version of each plugin that its runs execute")
    precision: str | None = Field(description="What `precision: auto` stands for in it")
    is_stranded: bool = Field(description="Workers offer it, but not in its version or precision")
    best: Best | None = Field(description="The same as the answer's")
    runs: dict[RunState, int]
    total_runs: int = Field(description="With those that a search has yet to sample")
    left_out: int = Field(description="Points that cannot be trained, such as lr above ur")
    left_out_reason: str | None
    priority: int
    max_hours: float | None
    device_seconds: float = Field(description="Each run's time, divided by its worker's slots")
    progress: float
    seconds_left: float | None
    waiting_for: str | None
    error: str | None
    note: str | None = Field(description="Why it finished with runs left")
    created_at: datetime
    finished_at: datetime | None
    revision: int = Field(description="Rises whenever the sweep or one of its runs changes")
    state_changes: int = Field(description="The same, less changes to records and progress alone")

    @property
    def tally(self) -> str:
        unsampled = self.total_runs - sum(self.runs.values())
        counts = [*self.runs.items(), ("yet to be sampled", unsampled)]
        told = [f"{number:,} {state}" for state, number in counts if number]
        return ", ".join(told + ([f"about {self.runs_ahead:,} to come"] if self.runs_ahead else []))

    @property
    def pace(self) -> str:
        if self.waiting_for:
            return f"waiting for {self.waiting_for}"
        return self.tally + (
            f"; {timedelta(seconds=round(self.seconds_left))} left" if self.seconds_left else ""
        )


class Adjustment(Question, frozen=True):
    """Changes to a sweep. A field that is not given keeps its value."""

    priority: int = Field(default=0, ge=-limits.PRIORITY, le=limits.PRIORITY)
    max_hours: float | None = Field(default=None, gt=0, allow_inf_nan=False)


class RunView(BaseModel):
    id: int
    sweep: int
    trial: int
    seed: int
    state: RunState
    params: Params
    value: float | None
    test_value: float | None = Field(description=TEST_VALUE)
    attempts: int
    reused: bool
    spare: bool = Field(description="An idle worker took it before the answer needed it")
    has_weights: bool
    error: str | None
    cause: str | None = Field(description="The error without its traceback")
    waiting_for: str | None
    progress: float
    seconds: float
    worker: str | None
    details: dict[str, str] = Field(description="How it was trained: device, precision, path, code")
    started_at: datetime | None
    finished_at: datetime | None


class RunQuery(BaseModel):
    """Which of a sweep's runs to list."""

    limit: int = Field(default=100, ge=1, le=1000)
    offset: int = Field(default=0, ge=0, le=limits.LARGEST_ID)
    state: RunState | None = None
    trial: int | None = Field(default=None, ge=0, le=limits.LARGEST_ID)
    sort: str = Field(
        default="id",
        description="id, trial, seed, state, value, seconds, or params.NAME; -value is descending",
    )


class RunDetail(RunView):
    history: list[Record]


class WorkerView(WorkerInfo):
    id: str
    workloads: list[str] = Field(description="With the models that it offers")
    runs: list[int]
    last_seen: datetime


class Preset(BaseModel):
    name: str
    description: str
    runs: int
    text: str


class Preview(BaseModel):
    """What a sweep file would queue."""

    name: str
    labels: Labels
    swept: list[str]
    seeds: list[int]
    total_runs: int
    max_runs: int | None = Field(description="With seeds: auto, where `total_runs` is the start")
    trials: list[Params] = Field(description="Empty for a search, which chooses them as it goes")
    left_out: int
    seconds: float | None = Field(
        description="An estimate, if the workers' devices have run these models"
    )
