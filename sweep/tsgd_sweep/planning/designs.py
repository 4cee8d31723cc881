"""Which trials a sweep holds."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from tsgd_sweep import limits
from tsgd_sweep.contract.parameters import Params, Value
from tsgd_sweep.contract.views import Preview
from tsgd_sweep.errors import Infeasible, InvalidInput
from tsgd_sweep.planning import checking, sweepfile
from tsgd_sweep.planning.catalog import Catalog
from tsgd_sweep.planning.spec import Spec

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
        """How many trials there are, counting those that the sweep had already."""
        return len(self._seen)

    def preview(self, seconds: float | None = None) -> Preview:
        known = [] if self.spec.strategy.sampler else self.configurations
        return Preview(
            name=self.spec.name,
            labels=self.spec.labels,
            swept=list(self.spec.swept),
            seeds=self.spec.seeds,
            total_runs=self.runs,
            max_runs=self.spec.max_runs,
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

    For a search, the configurations are only random ones, which show that its space holds enough.
    """
    strategy = spec.strategy
    size = strategy.size(spec.space)
    if size * len(spec.seeds) > limits.RUNS:
        raise InvalidInput(
            "trials" if strategy.is_sampled else "parameters",
            f"this makes {size * len(spec.seeds):,} runs, and a sweep holds at most "
            f"{limits.RUNS:,}. Use fewer values or seeds, or sample with method: random.",
        )
    design = Design(spec)
    design.exclude(trained)
    points = strategy.points(spec.space)
    if strategy.has_layout:
        _lay_out(design, list(points))
    elif strategy.is_sampled:
        _sample(design, points, size - len(trained))
    else:
        for point in points:
            design.offer(point)
    if design.first_infeasible and not design.configurations and not trained:
        raise design.first_infeasible
    return design


def _sample(design: Design, points: Iterator[Params], trials: int) -> None:
    while len(design.configurations) < trials and design.draw(points):
        pass
    if design.size and (found := len(design.configurations)) < trials:
        raise InvalidInput(
            "trials",
            f"only {found} different configurations that can be trained were found, not {trials}. "
            "Lower trials, widen the ranges, or use method: grid.",
        )


def _lay_out(design: Design, points: Sequence[Params]) -> None:
    if (spec := design.spec).overlapping:
        upper, lower = spec.overlapping
        problem = f"needs independent parameters. Keep all of {lower}'s range below {upper}'s."
        raise InvalidInput(f"parameters.{lower}", f"{spec.method} {problem}")
    for point in points:
        design.offer(point)
    if error := design.first_infeasible:
        raise InvalidInput("parameters", f"{spec.method} can leave out no point. {error}")
    design.spec = spec.model_copy(update={"layout": [*map(design.number_of, points)]})
