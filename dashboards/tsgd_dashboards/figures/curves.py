"""Metrics over the course of training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tsgd_dashboards import phrases
from tsgd_dashboards.figures import style
from tsgd_dashboards.figures.axes import mean_of_seeds, others, title_by
from tsgd_dashboards.figures.style import Figure, Trace
from tsgd_dashboards.view import View
from tsgd_sweep.analysis.curves import Curve, curves_of, histories_of
from tsgd_sweep.analysis.ranking import ranked
from tsgd_sweep.analysis.results import Results, TrialResult
from tsgd_sweep.analysis.slices import Slice, slice_along
from tsgd_sweep.contract.labels import Labels
from tsgd_sweep.contract.metrics import Record
from tsgd_sweep.contract.views import RunDetail
from tsgd_sweep.planning.space import Range

GAP = {"x": [None], "y": [None]}  # Keeps a line that has no data yet in the legend.


@dataclass(frozen=True)
class Line:
    key: int
    name: str
    colour: str

    def trace(self, part: str = "line") -> Trace:
        return {
            "type": "scatter",
            "mode": "lines",
            "uid": f"{part}_{self.key}",
            "legendgroup": str(self.key),
            "name": style.text(self.name),
            "showlegend": part == "line",
            "line": {"color": self.colour, "width": 2},
        }


def lines_of(results: Results, along: Slice) -> list[Line]:
    parameter, colours, lines = along.parameter, style.colours_of(results, along.parameter), []
    for place, trial in enumerate(along.lines):
        value = trial.point[parameter] if parameter else None
        name, colour = (
            results.labels.level(parameter, trial.params) if parameter else "Mean",
            colours[value],
        )
        if parameter and isinstance(results.spec.swept[parameter], Range):
            # The best trials lie too close together on the range's own scale to tell apart.
            name = results.labels.level(parameter, trial.params, digits=3)
            colour = style.shade(place / max(1, len(along.lines) - 1))
        if trial.diverged:
            name += f" · {trial.diverged} of {len(trial.runs)} diverged"
        elif any(run.state == "pruned" for run in trial.runs):
            name += " · pruned"
        lines.append(Line(trial.number, name, colour))
    return lines


def by_value(results: Results, view: View, parameter: str | None, metric: str) -> Figure:
    """The paper's figures: a metric by epoch, with a line for each value."""
    along = slice_along(results, parameter)
    histories = (histories_of(results, trial) for trial in along.lines)
    lines = dict(zip(lines_of(results, along), histories, strict=True))
    notes = [_spread(along.lines, view)]
    if len(along.lines) < len(along.trials):
        which = ": the best, and those running" if results.spec.strategy.is_sampled else ""
        notes.append(f"{len(along.lines)} of {len(along.trials):,} trials{which}.")
    notes.append(others(results, along))
    title = title_by(phrases.metric(metric), results, along)
    return _draw(
        title, " ".join(notes), lines, results.labels, metric, view, legend=parameter is not None
    )


def of_run(run: RunDetail, labels: Labels, metric: str, view: View) -> Figure:
    lines = {Line(run.id, f"Run {run.id}", style.ACCENT): {run.seed: run.history}}
    return _draw(phrases.metric(metric), "", lines, labels, metric, view, legend=False)


def of_sweeps(sweeps: Mapping[int, Results], metric: str, view: View) -> Figure:
    lines = {
        Line(sweep_id, f"{sweep_id} {results.spec.name}", style.DISTINCT[index]): histories_of(
            results, best
        )
        for index, (sweep_id, results) in enumerate(sweeps.items())
        for best in ranked(results)[:1]
    }
    subtitle = "Each sweep’s best trial: the mean over its seeds."
    labels = next(iter(sweeps.values())).labels
    return _draw(phrases.metric(metric), subtitle, lines, labels, metric, view, legend=True)


def _spread(trials: Sequence[TrialResult], view: View) -> str:
    what = mean_of_seeds(trials, f", with {'each' if view.seeds else 'their range'}")
    return f"{what}{', smoothed' if view.smooth else ''}."


def _draw(
    title: str,
    subtitle: str,
    lines: Mapping[Line, Mapping[int, Sequence[Record]]],
    labels: Labels,
    metric: str,
    view: View,
    legend: bool,
) -> Figure:
    position, drawn = curves_of(list(lines.values()), metric, view.smooth)
    behind, means = [], []
    for line, curve in zip(lines, drawn, strict=True):
        if len(curve.by_seed) > 1:
            behind += _single_seeds(line, curve) if view.seeds else [_band(line, curve)]
        means.append(
            line.trace()
            | ({"x": curve.x, "y": curve.mean, "customdata": curve.seeds} if curve.x else GAP)
            | ({"mode": "lines+markers", "marker": {"size": 4}} if 0 < len(curve.x) <= 12 else {})
            | {"hovertemplate": "%{y} at %{x} (seeds so far: %{customdata})"}
        )
    longest = max((curve.x[-1] for curve in drawn if curve.x), default=0)
    kind = labels.kind(metric)
    y_options: dict[str, Any] = _accuracy_range(drawn) if kind.tolerance else {}
    lowest = min((low for curve in drawn for low in curve.low), default=0)
    if kind.is_log and lowest > 0:
        y_options = style.log_scale(lowest, max(high for curve in drawn for high in curve.high))
    return style.figure(
        title,
        subtitle,
        behind + means,
        xaxis=style.axis(position.capitalize(), **({"dtick": 1} if 1 <= longest <= 6 else {})),
        yaxis=style.metric_axis(labels, metric, **y_options),
        showlegend=legend,
    )


def _band(line: Line, curve: Curve) -> Trace:
    return line.trace("band") | {
        "x": [*curve.x, *reversed(curve.x)],
        "y": [*curve.high, *reversed(curve.low)],
        "mode": "none",
        "fill": "toself",
        "fillcolor": style.faded(line.colour, 0.15),
        "hoverinfo": "skip",
    }


def _single_seeds(line: Line, curve: Curve) -> list[Trace]:
    return [
        line.trace(f"seed{seed}")
        | {"x": list(series), "y": list(series.values())}
        | {"line": {"color": style.faded(line.colour, 0.5), "width": 1}}
        | {"hovertemplate": f"%{{y}} at %{{x}} (seed {seed})"}
        for seed, series in curve.by_seed.items()
    ]


def _accuracy_range(drawn: Sequence[Curve]) -> dict[str, Any]:
    """Open on the last two thirds of training: the first epochs would flatten the differences."""
    longest = max((len(curve.x) for curve in drawn), default=0)
    late = [low for curve in drawn for low in curve.low[longest // 3 :]]
    if longest < 6 or min(late) == (top := max(high for curve in drawn for high in curve.high)):
        return {}
    room = (top - min(late)) * 0.08
    return {"range": [min(late) - room, top + room]}
