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


class Kind(NamedTuple):
    goal: Goal | None = None
    bounds: tuple[float, float] = (-math.inf, math.inf)
    tolerance: float | None = None  # For results up to 1. Otherwise it is 1% of the best result.
    is_percent: bool = False  # It is written as a percentage, and its changes in points.
    is_log: bool = False  # It is drawn on a logarithmic axis.


KINDS: dict[KindName, Kind] = {
    "fraction": Kind("maximize", (0, 1), 0.005, is_percent=True),
    "accuracy": Kind("maximize", tolerance=0.005),  # It may be a fraction or a percentage.
    "loss": Kind("minimize", is_log=True),
    "seconds": Kind("minimize"),
    "number": Kind(),
}
# For a metric that declares no kind, by the first pattern that its name matches.
USUAL_KINDS: dict[str, Kind] = {
    r".*(accuracy|inlier_rate)": KINDS["accuracy"],
    r".*loss": KINDS["loss"],
    r".*seconds": KINDS["seconds"],
    r"(.*_)?rmse": Kind("minimize"),
    r"(.*_)?r2": Kind("maximize"),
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
