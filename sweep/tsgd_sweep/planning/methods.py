"""Each method as one record: how it makes trials, what it can prove, and which figures it has."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from tsgd_sweep.contract.parameters import Params
from tsgd_sweep.contract.schemas import VARIANT
from tsgd_sweep.errors import InvalidInput
from tsgd_sweep.planning.space import Space


class Sampler(NamedTuple):
    """One of Optuna's. It keeps away from the points of trials that are still running."""

    name: str
    options: dict[str, Any]
    suggestions: int  # Tried before a random point replaces a repeated or infeasible one.
    fits_values: bool  # It learns only from complete trials, and cannot fit infinity.


@dataclass(frozen=True)
class Method:
    points: Callable[[Space], Iterator[Params]] = Space.random_points
    size: Callable[[Space], int] = lambda space: space.trials
    # Its trials differ in every parameter at once. So it takes ranges and a number of trials, and
    # its verdicts compare bins of trials.
    is_sampled: bool = True
    has_baseline: bool = False
    has_layout: bool = False  # It needs every point, and each one's place in the design.
    is_prunable: bool = False
    sampler: Sampler | None = None  # Then `points` only show that the space holds enough.
    shares: Literal["anova", "sobol", "forest"] | None = "forest"  # How the variance is divided.
    figures: tuple[str, ...] = ("history", "shares", "map", "parallel")  # Of the whole sweep.

    @property
    def is_crossed(self) -> bool:
        """Whether it has every combination of the values."""
        return not self.is_sampled and not self.has_baseline


def _grid(space: Space) -> Iterator[Params]:
    for values in itertools.product(*space.lists.values()):
        yield dict(zip(space.axes, values, strict=True))


def _one_at_a_time(space: Space) -> Iterator[Params]:
    moves = [{}, *({name: value} for name in space.baseline for value in space.lists[name])]
    variants: list[Params] = [{VARIANT: name} for name in space.variants]
    for move, variant in itertools.product(moves, variants or [{}]):
        yield variant | space.baseline | move


def _one_at_a_time_size(space: Space) -> int:
    moves = sum(len(set(space.lists[name]) - {held}) for name, held in space.baseline.items())
    return (1 + moves) * max(1, len(space.variants))


def _saltelli(space: Space) -> Iterator[Params]:
    """Two samples A and B, then A with each parameter in turn taken from B."""
    base, count = space.trials, len(space.axes)
    if base < 8 or base & (base - 1):
        nearest = max(8, 2 ** round(math.log2(base)))
        raise InvalidInput("trials", f"saltelli needs a power of two from 8, such as {nearest}.")
    rows = list(itertools.islice(space.sobol_shares(2 * count), base))
    a, b = ([space.point_at(row[start : start + count]) for row in rows] for start in (0, count))
    mixed = (one | {n: other[n]} for n in space.axes for one, other in zip(a, b, strict=True))
    return itertools.chain(a, b, mixed)


METHODS = {
    "grid": Method(
        _grid,
        lambda space: math.prod(map(len, space.lists.values())),
        is_sampled=False,
        shares="anova",
        figures=("tornado", "shares", "map", "parallel"),
    ),
    "one_at_a_time": Method(
        _one_at_a_time,
        _one_at_a_time_size,
        is_sampled=False,
        has_baseline=True,
        shares=None,
        figures=("tornado",),
    ),
    "random": Method(is_prunable=True),
    "sobol": Method(lambda space: map(space.point_at, space.sobol_shares(len(space.axes)))),
    "saltelli": Method(
        _saltelli,
        lambda space: space.trials * (len(space.axes) + 2),
        has_layout=True,
        shares="sobol",
        figures=("shares", "map", "parallel"),
    ),
    "tpe": Method(
        is_prunable=True, sampler=Sampler("TPESampler", {"constant_liar": True}, 20, False)
    ),
    "gp": Method(is_prunable=True, sampler=Sampler("GPSampler", {}, 4, True)),
}
