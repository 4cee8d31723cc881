"""A swept parameter as an axis, and the words that say which trials a figure draws."""

from collections.abc import Sequence
from typing import Any

from tsgd_dashboards.figures import style
from tsgd_sweep.analysis.results import Results, TrialResult
from tsgd_sweep.analysis.slices import MOST_LINES, Slice, numeric, values_of
from tsgd_sweep.contract.parameters import Value
from tsgd_sweep.planning.space import Range


class ParameterAxis:
    """A short list is evenly spaced categories. A range or a long list is a scale."""

    def __init__(self, results: Results, parameter: str, categories: bool = False) -> None:
        swept, self.values = results.spec.swept[parameter], values_of(results, parameter)
        self._parameter, self._labels = parameter, results.labels
        long_list = len(self.values) > MOST_LINES and numeric(self.values)
        self._is_scale = not categories and (isinstance(swept, Range) or long_list)
        self._origin = (
            results.spec.space.origins[parameter] if isinstance(swept, Range) and swept.log else 0
        )
        self._scale = {}
        if isinstance(swept, Range) and swept.log:
            self._scale = style.log_scale(swept.min - self._origin, swept.max - self._origin)
        self._places = {value: place for place, value in enumerate(self.values)}

    def place(self, value: Value) -> float:
        return float(value or 0) - self._origin if self._is_scale else self._places[value]

    def layout(self) -> dict[str, Any]:
        title = self._labels.name(self._parameter)
        if self._is_scale:
            title += f" − {self._origin:g}" if self._origin else ""
            return style.axis(title, **self._scale)
        shown = self.values[:: -(-len(self.values) // MOST_LINES) or 1]
        return style.axis(
            title,
            tickvals=[self.place(value) for value in shown],
            ticktext=[style.text(self._labels.value(self._parameter, value)) for value in shown],
            range=[-0.5, len(self.values) - 0.5],
        )


def title_by(subject: str, results: Results, along: Slice) -> str:
    return f"{subject} by {results.labels.name(along.parameter)}" if along.parameter else subject


def others(results: Results, along: Slice) -> str:
    """What the other swept parameters are in these trials."""
    if along.held:
        return f"At {results.labels.settings(along.held, along.held)}."
    varies = results.spec.strategy.is_sampled and len(results.spec.swept) > 1
    return "The other parameters vary too." if varies else ""


def mean_of_seeds(trials: Sequence[TrialResult], with_what: str) -> str:
    counts = sorted({len(trial.runs) for trial in trials} or {1})
    seeds = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else counts[0]
    return "One seed" if counts == [1] else f"Mean of {seeds} seeds{with_what}"
