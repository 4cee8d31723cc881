"""Student's t intervals."""

import math
from collections.abc import Sequence

from scipy.special import stdtrit

from tsgd_sweep.contract.findings import Interval
from tsgd_sweep.contract.metrics import Kind

ALPHA = 0.05


def critical(df: float, alpha: float = ALPHA) -> float:
    """How many standard errors a two-sided interval reaches out."""
    return -float(stdtrit(df, alpha / 2))


def mean_of(values: Sequence[float]) -> float:
    return math.fsum(value / len(values) for value in values)


def margin_of(values: Sequence[float], alpha: float = ALPHA) -> float | None:
    """Half the interval of the mean. One value has none, however often it is repeated, and nor
    do values so far apart that it would overflow."""
    if len(set(values)) < 2:
        return None
    count = len(values)
    mean = mean_of(values)
    spread = math.hypot(*(value - mean for value in values)) / math.sqrt(count - 1)
    margin = critical(count - 1, alpha) * spread / math.sqrt(count)
    return margin if math.isfinite(abs(mean) + 2 * margin) else None


def interval_of(values: Sequence[float], alpha: float = ALPHA) -> Interval | None:
    margin = margin_of(values, alpha)
    return None if margin is None else (mean_of(values) - margin, mean_of(values) + margin)


def result_interval(values: Sequence[float], kind: Kind) -> Interval | None:
    """The interval of a mean result, cut off where the metric cannot go."""
    return clipped(interval_of(values), kind.bounds_around(min(values), max(values)))


def clipped(interval: Interval | None, bounds: Interval) -> Interval | None:
    return interval and (max(interval[0], bounds[0]), min(interval[1], bounds[1]))
