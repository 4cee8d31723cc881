"""Which trials show one parameter's effect. Nothing here averages over another parameter."""

from collections.abc import Sequence
from dataclasses import dataclass

from tsgd_sweep.analysis.ranking import ranked
from tsgd_sweep.analysis.results import Results, TrialResult
from tsgd_sweep.contract.parameters import Params, Value
from tsgd_sweep.contract.views import T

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
    """Holds the other parameters as in `hold`, or as the reader has asked, or else as in the
    baseline or the best trial."""
    held = results.held | (hold or {})
    return results.derived(
        ("slice", parameter, *held.items()), lambda: _slice(results, parameter, held)
    )


def _slice(results: Results, parameter: str | None, hold: Params) -> Slice:
    spec, trials = results.spec, results.trials
    if parameter is None:
        return Slice(None, trials, {}, trials)
    places = {value: place for place, value in enumerate(values_of(results, parameter))}

    def ordered(chosen: Sequence[TrialResult]) -> list[TrialResult]:
        return sorted(chosen, key=lambda trial: places[trial.point[parameter]])

    if spec.strategy.is_sampled:
        training = [t for t in trials if any(run.state == "running" for run in t.runs)]
        lines = {t.number: t for t in [*ranked(results)[:SAMPLED_LINES], *training]}
        return Slice(parameter, ordered(trials), {}, ordered([*lines.values()][:MOST_LINES]))
    anchor = ranked(results)[0].point | spec.baseline | hold
    held = {name: value for name, value in anchor.items() if name != parameter}
    along = ordered([trial for trial in trials if held.items() <= trial.point.items()])
    return Slice(parameter, along, held, evenly(along, MOST_LINES))


def values_of(results: Results, parameter: str) -> list[Value]:
    """A parameter's values: numbers in rising order, and anything else as it was listed."""

    def compute() -> list[Value]:
        axis = results.spec.swept[parameter]
        listed = axis if isinstance(axis, list) else []
        values = [*dict.fromkeys([*listed, *(trial.point[parameter] for trial in results.trials)])]
        return sorted(values, key=lambda value: float(value or 0)) if numeric(values) else values

    return results.derived(("values", parameter), compute)


def numeric(values: Sequence[Value]) -> bool:
    return all(type(value) in (int, float) for value in values)


def evenly(items: Sequence[T], most: int) -> Sequence[T]:
    """At most `most` of the items, evenly spread, with the first and the last."""
    if len(items) <= most:
        return items
    return [items[round(place * (len(items) - 1) / (most - 1))] for place in range(most)]
