"""What a sweep says about its parameters. The route, the page, `show` and the client share it."""

from typing import Literal

from pydantic import BaseModel, Field

from tsgd_sweep.contract.labels import Labels
from tsgd_sweep.contract.metrics import Aim, Metric
from tsgd_sweep.contract.parameters import Params, Value
from tsgd_sweep.contract.views import Best

Verdict = Literal["sensitive", "insensitive", "inconclusive"]
Standing = Literal["good", "worse", "open"]
Edge = Literal["low", "high"]
Interval = tuple[float, float]
Span = tuple[Value, Value]
# Why a parameter got its verdict.
Basis = Literal[
    "difference",  # The intervals decided, or could not.
    "borderline",  # The effect is pinned between half the tolerance and one and a half times it.
    "divergence",  # Some values diverge and others never do, more than chance explains.
    "some_diverged",
    "one_seed",  # Or several that gave identical curves.
    "one_value",
    "incomplete",  # Some of its values have no result, or no seed in common.
    "descriptive",  # The design can describe the parameter, but not prove it harmless.
]


class Level(BaseModel):
    value: Value = Field(description="For a sampled range, the middle one of a bin of trials")
    n: int = Field(description="Runs with a result, diverged ones included")
    diverged: int
    pending: int = Field(default=0, description="Runs that are queued or training")
    standing: Standing = Field(
        default="open",
        description="good: shown to be within the tolerance of the best. worse: shown not to be",
    )
    mean: float | None
    ci: Interval | None = Field(description="95% t interval")
    difference: float | None = Field(default=None, description="From the reference value")
    difference_ci: Interval | None = Field(default=None, description="95%, paired by seed")


class Effect(BaseModel):
    verdict: Verdict = "inconclusive"
    basis: Basis = "incomplete"
    settled: bool = Field(default=False, description="No more runs are needed")
    effect: float | None = Field(
        default=None,
        description="The largest difference between two values. For saltelli, the root mean "
        "square change when the value is drawn anew",
    )
    effect_ci: Interval | None = Field(
        default=None, description="Each end is a 95% bound, whenever the sweep stops"
    )
    at_least: float | None = Field(default=None, description="The bound that decides `sensitive`")
    at_most: float | None = Field(default=None, description="The bound that decides `insensitive`")
    better: Value = None
    worse: Value = None
    where: Params = Field(default={}, description="The other parameters, where it is largest")
    reference: Value = Field(default=None, description="The baseline's value, or else the best")
    levels: list[Level] = []
    is_binned: bool = Field(default=False, description="Whether each level is a bin of values")
    averaged_over: list[str] = Field(default=[], description="What the levels are means over")
    near_best: list[Value] = Field(
        default=[],
        description="Values that are not shown to be worse. With one seed or a sampled design, "
        "those of the trials within the tolerance of the best",
    )
    near_best_ranges: list[Span] = Field(default=[], description="Of a sampled number")
    diverged_ranges: list[Span] = Field(default=[], description="If this number explains it")
    edge: Edge | None = Field(
        default=None, description="If the value at this end is shown to be the best"
    )
    more_seeds: int | None = Field(default=None, description="To settle it, if the estimates hold")
    more_runs: int | None = Field(default=None, description="The same, in runs")
    first_order: float | None = None
    first_order_ci: Interval | None = None
    total_order: float | None = None
    total_order_ci: Interval | None = None
    importance: float | None = Field(default=None, description="A surrogate's; only descriptive")


class SolverRecord(BaseModel):
    solver: str
    score: float = Field(description="Its best")
    seconds: float = Field(description="To fit once at every setting")
    seconds_at_best: float
    faster_at: int = Field(description="How many of the settings")
    hit_limit_at: int


class SolverChoice(BaseModel):
    dataset: str
    rows: int
    features: int
    suits: str | None
    basis: Literal["score", "time", "neither"]
    settings: int = Field(description="Of the other parameters, at which both were compared")
    best_at: Params
    primal: SolverRecord
    dual: SolverRecord


class Sensitivity(BaseModel):
    metric: Metric
    labels: Labels
    method: str
    tolerance: float
    planned: Aim | None = Field(default=None, description="If it was planned with another one")
    held: Params = Field(default={}, description="The other parameters are compared only at these")
    settled: bool = Field(default=False, description="Every parameter is")
    more_runs: int | None = Field(default=None, description="About how many would settle them all")
    final: bool = Field(description="False while runs are still to come")
    seeds: int = Field(description="The fewest that a trial with a result has")
    most_seeds: int
    identical_seeds: bool = Field(default=False, description="They gave the same curves")
    precisions: list[str] = Field(default=[], description="That runs with auto were trained in")
    runs_of_unknown_code: int = Field(default=0, description="Begun by release 0.1.0")
    runs: int
    diverged: int
    diverged_as: str = Field(default="diverged", description="What that means for the workload")
    seed_noise: float | None = Field(description="The standard deviation between seeds")
    best: Best | None
    tied: list[int] = Field(description="Trials that cannot be told from the best")
    compared: int = Field(description="Trials with a result")
    trials: int
    parameters: dict[str, Effect]
    noise_share: float | None = Field(default=None, description="Of the variance, in a grid")
    noise_floor: float | None = Field(default=None, description="An inert parameter's total index")
    surrogate_r2: float | None = Field(default=None, description="Cross-validated")
    solvers: list[SolverChoice] = Field(default=[], description="Primal against dual")
    majority: dict[str, float] = Field(
        default={}, description="By data set, the result of always predicting its largest class"
    )
