"""Which trials show one parameter's effect. Nothing here averages over another parameter."""

from collections.abc import Sequence
from dataclasses import dataclass

from tsgd_sweep.analysis.results import Results, TrialResult
from tsgd_sweep.parameters import Params, Value
from tsgd_sweep.spec import SAMPLED
from tsgd_sweep.views import T

MOST_LINES = 12
SAMPLED_LINES = 6


@dataclass(frozen=True)
class Slice:
    """Trials in the order of one parameter's values."""

    parameter: str | None
    trials: Sequence[TrialResult]
    held: Params  # The other swept parameters, where they are the same in all these trials.
    lines: Sequence[TrialResult]  # Those few enough to draw as curves.


def slice_along(results: Results, parameter: str | None, hold: Params | None = None) -> Slice:
    """Other parameters are as in `hold`, or else as in the baseline, or else in the best trial."""
    key = ("slice", parameter, *(hold or {}).items())
    return results.derived(key, lambda: _slice(results, parameter, hold or {}))


def _slice(results: Results, parameter: str | None, hold: Params) -> Slice:
    spec, trials = results.spec, results.trials
    if parameter is None:
        return Slice(None, trials, {}, trials)
    places = {value: place for place, value in enumerate(values_of(results, parameter))}

    def ordered(chosen: Sequence[TrialResult]) -> list[TrialResult]:
        return sorted(chosen, key=lambda trial: places[trial.point[parameter]])

    if spec.method in SAMPLED:
        training = [t for t in trials if any(run.state == "running" for run in t.runs)]
        lines = {t.number: t for t in [*ranked(results)[:SAMPLED_LINES], *training]}
        return Slice(parameter, ordered(trials), {}, ordered([*lines.values()][:MOST_LINES]))
    anchor = ranked(results)[0].point | spec.baseline | hold
    held = {name: value for name, value in anchor.items() if name != parameter}
    along = ordered([trial for trial in trials if held.items() <= trial.point.items()])
    return Slice(parameter, along, held, evenly(along, MOST_LINES))


def values_of(results: Results, parameter: str) -> list[Value]:
    """All that the sweep gives it: numbers in rising order, and anything else as it was listed."""

    def compute() -> list[Value]:
        axis = results.spec.swept[parameter]
        listed = axis if isinstance(axis, list) else []
        values = [*dict.fromkeys([*listed, *(trial.point[parameter] for trial in results.trials)])]
        return sorted(values, key=lambda value: float(value or 0)) if numeric(values) else values

    return results.derived(("values", parameter), compute)


def numeric(values: Sequence[Value]) -> bool:
    return all(type(value) in (int, float) for value in values)


def ranked(results: Results) -> list[TrialResult]:
    """Best first: complete trials, then those under way by their seeds so far, then the rest."""

    def rank(trial: TrialResult) -> tuple[int, float]:
        values = [run.value for run in trial.runs if run.value is not None]
        if trial.diverged or not values or any(run.state == "pruned" for run in trial.runs):
            return 2, not any(run.state == "running" for run in trial.runs)
        mean = sum(value / len(values) for value in values)
        return len(values) < len(trial.runs), -results.spec.metric.sign * mean

    return results.derived("ranked", lambda: sorted(results.trials, key=rank))


def evenly(items: Sequence[T], most: int) -> Sequence[T]:
    """At most `most` of the items, evenly spread, with the first and the last."""
    if len(items) <= most:
        return items
    return [items[round(place * (len(items) - 1) / (most - 1))] for place in range(most)]
