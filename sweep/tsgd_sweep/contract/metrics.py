"""Metrics: the kinds that there are, and the one that a sweep is judged by."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field, FiniteFloat

from tsgd_sweep import limits

Goal = Literal["maximize", "minimize"]
Name = Annotated[str, Field(pattern=r"^[^\x00-\x1f]+$", max_length=limits.NAME_LENGTH)]
Record = dict[Name, int | FiniteFloat | None]
Summary = Literal["last", "best"]
KindName = Literal["fraction", "accuracy", "loss", "seconds", "number"]
UNBOUNDED = (-math.inf, math.inf)


class Kind(NamedTuple):
    goal: Goal | None = None
    bounds: tuple[float, float] = UNBOUNDED
    tolerance: float | None = None  # For results up to 1. Otherwise it is 1% of the best result.
    is_percent: bool = False  # It is written as a percentage, and its changes in points.
    is_log: bool = False  # It is drawn on a logarithmic axis.

    def bounds_around(self, lowest: float, highest: float) -> tuple[float, float]:
        """What the metric cannot pass, given the range of its results. Results outside the kind's
        bounds show that these do not apply, and results up to 1 are not percentages."""
        low, high = self.bounds
        if not low <= lowest <= highest <= high:
            return UNBOUNDED
        return low, 1 if high == 100 and highest <= 1 else high


KINDS: dict[KindName, Kind] = {
    "fraction": Kind("maximize", (0, 1), 0.005, is_percent=True),
    "accuracy": Kind("maximize", (0, 100), 0.005),  # It may be a fraction or a percentage.
    "loss": Kind("minimize", is_log=True),
    "seconds": Kind("minimize", (0, math.inf)),
    "number": Kind(),
}
# For a metric that declares no kind, by the first pattern that its name matches.
USUAL_KINDS: dict[str, Kind] = {
    r".*(accuracy|inlier_rate)": KINDS["accuracy"],
    r".*loss": KINDS["loss"],
    r".*seconds": KINDS["seconds"],
    r"(.*_)?rmse": Kind("minimize", (0, math.inf)),
    r"(.*_)?r2": Kind("maximize", (-math.inf, 1)),
}


def kind_of(metric: str, declared: Mapping[str, KindName]) -> Kind:
    usual = (kind for pattern, kind in USUAL_KINDS.items() if re.fullmatch(pattern, metric))
    return KINDS[declared[metric]] if metric in declared else next(usual, Kind())


class Metric(BaseModel, frozen=True):
    name: str
    goal: Goal
    summary: Summary = "last"

    @property
    def sign(self) -> int:
        """Multiplied by this, a greater value is a better one."""
        return 1 if self.goal == "maximize" else -1

    def value_of(self, history: Sequence[Record]) -> float | None:
        """A run's result. None if the last value reported is not finite, or there is none."""
        values = [record[self.name] for record in history if self.name in record]
        if not values or values[-1] is None or self.summary == "last":
            return values[-1] if values else None
        return self.sign * max(self.sign * value for value in values if value is not None)


class Aim(BaseModel, frozen=True):
    """What a sweep is judged by."""

    metric: Metric
    tolerance: float | None = Field(description="Null if it is the metric's default")


class Question(BaseModel, frozen=True, extra="forbid"):
    """Another way to judge the same runs. What is not given stays as the sweep has it."""

    metric: Name | None = Field(default=None, description="Any metric that the runs reported")
    goal: Goal | None = None
    summary: Summary | None = Field(default=None, description="Which record of a run counts")
    tolerance: float | None = Field(
        default=None, ge=0, allow_inf_nan=False, description="The smallest change that matters"
    )
