"""Which trials show one parameter's effect. Nothing here averages over another parameter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from tsgd_sweep.analysis.results import Results, TrialResult
from tsgd_sweep.parameters import Params
from tsgd_sweep.spec import SAMPLED

MOST_LINES = 12
T = TypeVar("T")


@dataclass(frozen=True)
class Slice:
    """Trials in the order of one parameter's values."""

    parameter: str | None
    trials: Sequence[TrialResult]
    held: Params  # The other swept parameters, where they are the same in all these trials.
    lines: Sequence[TrialResult]  # Those few enough to draw as curves.


def slice_along(results: Results, parameter: str | None) -> Slice:
    spec, trials = results.spec, results.trials
    if parameter is None:
        return Slice(None, trials, {}, trials)

    def ordered(chosen: Sequence[TrialResult]) -> list[TrialResult]:
        axis = spec.swept[parameter]
        if isinstance(axis, list) and not all(isinstance(value, int | float) for value in axis):
            places = {value: place for place, value in enumerate(axis)}
            return sorted(chosen, key=lambda trial: places.get(trial.point[parameter], -1))
        return sorted(chosen, key=lambda trial: float(trial.point[parameter] or 0))

    if spec.method in SAMPLED:
        return Slice(parameter, ordered(trials), {}, ordered(_ranked(results)[:MOST_LINES]))
    anchor = _ranked(results)[0].point | spec.baseline
    held = {name: value for name, value in anchor.items() if name != parameter}
    along = ordered([trial for trial in trials if held.items() <= trial.point.items()])
    return Slice(parameter, along, held, evenly(along, MOST_LINES))


def _ranked(results: Results) -> list[TrialResult]:
    """Best first: complete trials, then those under way by their seeds so far, then the rest."""

    def rank(trial: TrialResult) -> tuple[bool, bool, float]:
        values = [run.value for run in trial.runs if run.value is not None]
        if not values or any(run.state == "diverged" for run in trial.runs):
            return True, True, trial.state != "running"
        return trial.value is None, False, -results.spec.metric.sign * sum(values) / len(values)

    return sorted(results.trials, key=rank)


def evenly(items: Sequence[T], most: int) -> Sequence[T]:
    """At most `most` of the items, evenly spread, with the first and the last."""
    if len(items) <= most:
        return items
    return [items[round(place * (len(items) - 1) / (most - 1))] for place in range(most)]
