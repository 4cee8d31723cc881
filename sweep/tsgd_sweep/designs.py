"""Which trials a sweep holds."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from tsgd_sweep import checking, limits, sweepfile
from tsgd_sweep.catalog import Catalog
from tsgd_sweep.errors import Infeasible, InvalidInput
from tsgd_sweep.parameters import Params, Value
from tsgd_sweep.spec import ADAPTIVE, SAMPLED, VARIANT, Axis, Range, Spec
from tsgd_sweep.views import Preview

# Draws in a row that may be repeats or infeasible, beyond what the points so far explain.
PATIENCE = 2_000


@dataclass(frozen=True)
class Configuration:
    point: Params  # The swept values.
    params: Params  # Every value, resolved.


@dataclass
class Design:
    """Collects distinct configurations that can be trained, and counts those that cannot."""

    spec: Spec
    configurations: list[Configuration] = field(default_factory=list)
    searching: bool = False
    first_infeasible: InvalidInput | None = None
    _infeasible: set[tuple[Value, ...]] = field(default_factory=set)
    _seen: dict[tuple[Value, ...], int] = field(default_factory=dict)  # With its trial's number.

    @property
    def left_out(self) -> int:
        return len(self._infeasible)

    @property
    def runs(self) -> int:
        return len(self.configurations) * len(self.spec.seeds)

    @property
    def size(self) -> int:
        """With the trials that were excluded."""
        return len(self._seen)

    def preview(self, seconds: float | None = None) -> Preview:
        known = [] if self.spec.method in ADAPTIVE else self.configurations
        return Preview(
            name=self.spec.name,
            swept=list(self.spec.swept),
            seeds=self.spec.seeds,
            total_runs=self.runs,
            trials=[configuration.params for configuration in known],
            left_out=self.left_out if known else 0,
            seconds=seconds,
        )

    def exclude(self, trained: Iterable[Params]) -> None:
        for params in trained:
            self._seen[tuple(params.values())] = len(self._seen)

    def number_of(self, point: Params) -> int:
        return self._seen[tuple(self.spec.resolve(point).values())]

    def offer(self, point: Params) -> bool:
        try:
            params = self.spec.resolve(point)
        except InvalidInput as error:
            # In a search, a clash that no check at submission could foresee is one more bad point.
            if not (isinstance(error, Infeasible) or self.searching):
                raise
            self._infeasible.add(tuple(point.values()))
            self.first_infeasible = self.first_infeasible or error
            return False
        if tuple(params.values()) in self._seen:
            return False
        self.exclude([params])
        self.configurations.append(Configuration(point, params))
        return True

    def draw(self, points: Iterator[Params]) -> bool:
        """Take the next of `points` that is new and feasible, if one comes soon enough."""
        patience = PATIENCE + 20 * len(self._seen)
        return any(self.offer(point) for point in itertools.islice(points, patience))


def design_of(content: bytes, overrides: Iterable[str], catalog: Catalog) -> Design:
    """Check all of a sweep file."""
    top = sweepfile.read(content)
    return expand(checking.check(top, sweepfile.override(top, overrides), catalog))


def expand(spec: Spec, trained: Sequence[Params] = ()) -> Design:
    """The configurations beyond those `trained`. Raises if the sweep could not be carried out.

    For a search, the configurations are only
    random ones, which show that its space holds enough."""
    size = _size(spec)
    if size * len(spec.seeds) > limits.RUNS:
        raise InvalidInput(
            "trials" if spec.method in SAMPLED else "parameters",
            f"this makes {size * len(spec.seeds):,} runs, and a sweep holds at most "
            f"{limits.RUNS:,}. Use fewer values or seeds, or sample with method: random.",
        )
    design = Design(spec)
    design.exclude(trained)
    if spec.method == "saltelli":
        _saltelli(design)
    elif spec.method in SAMPLED:
        _sample(design, size - len(trained))
    else:
        for point in _grid(spec) if spec.method == "grid" else _one_at_a_time(spec):
            design.offer(point)
    if design.first_infeasible and not design.configurations and not trained:
        raise design.first_infeasible
    return design


def _size(spec: Spec) -> int:
    if spec.trials is not None:
        return spec.trials * (len(spec.swept) + 2 if spec.method == "saltelli" else 1)
    lists = _lists(spec)
    if spec.method == "grid":
        return math.prod(map(len, lists.values()))
    moves = sum(len(set(lists[name]) - {held}) for name, held in spec.baseline.items())
    return (1 + moves) * max(1, len(spec.variants))


def _lists(spec: Spec) -> dict[str, list[Value]]:
    return {name: axis for name, axis in spec.swept.items() if isinstance(axis, list)}


def _grid(spec: Spec) -> Iterator[Params]:
    for values in itertools.product(*_lists(spec).values()):
        yield dict(zip(spec.swept, values, strict=True))


def _one_at_a_time(spec: Spec) -> Iterator[Params]:
    lists = _lists(spec)
    moves = [{}, *({name: value} for name in spec.baseline for value in lists[name])]
    variants: list[Params] = [{VARIANT: name} for name in spec.variants]
    for move, variant in itertools.product(moves, variants or [{}]):
        yield variant | spec.baseline | move


def _sample(design: Design, trials: int) -> None:
    spec = design.spec
    points: Iterator[Params]
    if spec.method == "sobol":
        points = (point_at(spec, shares) for shares in _sobol_shares(spec, len(spec.swept)))
    else:
        points = random_points(spec, [spec.sampler_seed])
    while len(design.configurations) < trials and design.draw(points):
        pass
    if design.size and (found := len(design.configurations)) < trials:
        raise InvalidInput(
            "trials",
            f"only {found} different configurations that can be trained were found, not {trials}. "
            "Lower trials, widen the ranges, or use method: grid.",
        )


def _saltelli(design: Design) -> None:
    """Two samples A and B, then A with each parameter in turn taken from B."""
    spec, base = design.spec, design.spec.trials or 0
    if base < 8 or base & (base - 1):
        nearest = max(8, 2 ** round(math.log2(base)))
        raise InvalidInput("trials", f"saltelli needs a power of two from 8, such as {nearest}.")
    if not spec.is_independent("lr"):
        raise InvalidInput(
            "parameters.lr",
            "saltelli needs independent parameters. Keep all of lr's range below ur's.",
        )
    count = len(spec.swept)
    rows = list(itertools.islice(_sobol_shares(spec, 2 * count), base))
    a, b = ([point_at(spec, row[start : start + count]) for row in rows] for start in (0, count))
    mixed = [
        one | {name: other[name]} for name in spec.swept for one, other in zip(a, b, strict=True)
    ]
    for point in (points := [*a, *b, *mixed]):
        design.offer(point)
    if design.first_infeasible:
        raise InvalidInput(
            "parameters", f"saltelli can leave out no point. {design.first_infeasible}"
        )
    design.spec = spec.model_copy(update={"layout": [*map(design.number_of, points)]})


def _sobol_shares(spec: Spec, dimensions: int) -> Iterator[list[float]]:
    from scipy.stats import qmc  # Late: it takes half a second to import.

    engine = qmc.Sobol(dimensions, rng=spec.sampler_seed)
    while True:
        yield from engine.random(256).tolist()


def random_points(spec: Spec, seed: Sequence[int]) -> Iterator[Params]:
    generator = np.random.default_rng(seed)
    while True:
        yield point_at(spec, generator.random(len(spec.swept)).tolist())


def point_at(spec: Spec, shares: Sequence[float]) -> Params:
    return {
        name: _quantile(axis, share, spec.log_origin(name))
        for (name, axis), share in zip(spec.swept.items(), shares, strict=True)
    }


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
