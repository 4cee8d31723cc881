"""Which trials a sweep holds."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from tsgd_sweep import checking, limits, sweepfile
from tsgd_sweep.errors import Infeasible, InvalidInput
from tsgd_sweep.parameters import Params, Value
from tsgd_sweep.protocol import Dataset
from tsgd_sweep.spec import ADAPTIVE, SAMPLED, VARIANT, Axis, Range, Spec
from tsgd_sweep.views import Preview
from tsgd_sweep.workload import WorkloadSchema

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
    first_infeasible: Infeasible | None = None
    _infeasible: set[tuple[Value, ...]] = field(default_factory=set)
    _seen: set[tuple[Value, ...]] = field(default_factory=set)

    @property
    def left_out(self) -> int:
        return len(self._infeasible)

    @property
    def runs(self) -> int:
        return len(self.configurations) * len(self.spec.seeds)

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
        self._seen.update(tuple(params.values()) for params in trained)

    def offer(self, point: Params) -> bool:
        try:
            params = self.spec.resolve(point)
        except Infeasible as error:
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


def design_of(
    content: bytes,
    overrides: Iterable[str],
    workloads: Mapping[str, WorkloadSchema],
    datasets: Mapping[str, Dataset],
) -> Design:
    """Check all of a sweep file."""
    return expand(checking.check(sweepfile.read(content, overrides), workloads, datasets))


def expand(spec: Spec) -> Design:
    """Raises if the sweep could not be carried out. For a search, the configurations are only
    random ones, which show that its space holds enough."""
    size = _size(spec)
    if size * len(spec.seeds) > limits.RUNS:
        raise InvalidInput(
            "trials" if spec.method in SAMPLED else "parameters",
            f"this makes {size * len(spec.seeds):,} runs, and a sweep holds at most "
            f"{limits.RUNS:,}. Use fewer values or seeds, or sample with method: random.",
        )
    design = Design(spec)
    if spec.method in SAMPLED:
        _sample(design, size)
    else:
        for point in _grid(spec) if spec.method == "grid" else _one_at_a_time(spec):
            design.offer(point)
    if design.first_infeasible and not design.configurations:
        raise design.first_infeasible
    return design


def _size(spec: Spec) -> int:
    if spec.trials is not None:
        return spec.trials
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
    points = random_points(design.spec, [design.spec.sampler_seed])
    while len(design.configurations) < trials and design.draw(points):
        pass
    if 0 < (found := len(design.configurations)) < trials:
        raise InvalidInput(
            "trials",
            f"only {found} different configurations that can be trained were found, not {trials}. "
            "Lower trials, widen the ranges, or use method: grid.",
        )


def random_points(spec: Spec, seed: Sequence[int]) -> Iterator[Params]:
    generator = np.random.default_rng(seed)
    while True:
        shares = generator.random(len(spec.swept)).tolist()
        yield {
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
