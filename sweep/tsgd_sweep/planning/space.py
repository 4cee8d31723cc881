"""The values that a sweep’s parameters can take, and the ways to draw points from them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from tsgd_sweep.contract.parameters import Params, Value


class Range(BaseModel, frozen=True):
    min: int | float
    max: int | float
    log: bool = False


Axis = list[Value] | Range


@dataclass(frozen=True)
class Space:
    axes: dict[str, Axis]
    origins: dict[str, float]  # A log range is logarithmic in the distance from its origin.
    baseline: Params
    variants: list[str]
    trials: int
    seed: int

    @property
    def lists(self) -> dict[str, list[Value]]:
        return {name: axis for name, axis in self.axes.items() if isinstance(axis, list)}

    def point_at(self, shares: Sequence[float]) -> Params:
        return {
            name: _quantile(axis, share, self.origins[name])
            for (name, axis), share in zip(self.axes.items(), shares, strict=True)
        }

    def random_points(self, *salt: int) -> Iterator[Params]:
        import numpy as np  # The command line reads the methods, and starts faster without it.

        generator = np.random.default_rng([self.seed, *salt])
        while True:
            yield self.point_at(generator.random(len(self.axes)).tolist())

    def sobol_shares(self, dimensions: int) -> Iterator[list[float]]:
        from scipy.stats import qmc  # Late: it takes half a second to import.

        engine = qmc.Sobol(dimensions, rng=self.seed)
        while True:
            yield from engine.random(256).tolist()


def _quantile(axis: Axis, share: float, origin: float) -> Value:
    """The value that has `share` of the axis below it."""
    if not isinstance(axis, Range):
        return axis[int(share * len(axis))]
    whole = isinstance(axis.min, int)
    low, high = axis.min, axis.max + whole
    if axis.log:
        start, end = math.log(low - origin), math.log(high - origin)
        value = origin + math.exp(start + share * (end - start))
    else:
        value = low + share * (high - low)
    return min(max(math.floor(value) if whole else value, axis.min), axis.max)
