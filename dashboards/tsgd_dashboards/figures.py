"""The figures. Each draws the trials along one parameter."""

from collections.abc import Sequence
from typing import Any

from tsgd_dashboards import labels, style
from tsgd_dashboards.style import Figure, Trace
from tsgd_sweep.analysis.results import Results, TrialResult
from tsgd_sweep.analysis.seeds import Curve, curves_of, estimate
from tsgd_sweep.analysis.slices import MOST_LINES, Slice
from tsgd_sweep.optimizers import schedule_of
from tsgd_sweep.spec import SAMPLED, Range
from tsgd_sweep.transition import K

SCHEDULE_POINTS = 100
LOG_AXIS = {"type": "log", "minorloglabels": "complete", "nticks": 6}
GAP = {"x": [None], "y": [None]}  # Keeps a line that has no data yet in the legend.


def curves(results: Results, along: Slice, metric: str) -> Figure:
    """The paper's Figures 12–17: a metric by epoch, with a line for each value."""
    position, drawn = curves_of(results, along.lines, metric)
    bands, lines = [], []
    for trial, colour, line in zip(along.lines, style.colours(len(drawn)), drawn, strict=True):
        diverged = estimate(trial).diverged
        note = f" · {diverged} of {len(trial.runs)} diverged" if diverged else ""
        if max(line.seeds, default=0) > 1:
            bands.append(_band(trial, colour, line))
        lines.append(
            _line(along, trial, colour, note)
            | ({"x": line.x, "y": line.mean, "customdata": line.seeds} if line.x else GAP)
            | {
                "mode": "lines+markers" if 0 < len(line.x) <= 12 else "lines",
                "marker": {"size": 4},
                "hovertemplate": "%{y} at %{x} (seeds: %{customdata})",
            }
        )
    longest = max((line.x[-1] for line in drawn if line.x), default=0)
    logarithmic = metric.endswith("loss") and all(low > 0 for line in drawn for low in line.low)
    y_options = dict(LOG_AXIS) if logarithmic else {}
    if labels.is_accuracy(metric):
        y_options |= _accuracy_range(drawn)
    seeds = len(results.spec.seeds)
    spread = f"Mean and range of up to {seeds} seeds" if seeds > 1 else "One seed"
    return style.figure(
        _title(labels.metric(metric), along),
        f"{spread}{_context(results, along, of_lines=True)}",
        bands + lines,
        xaxis=style.axis(position.capitalize(), **({"dtick": 1} if 1 <= longest <= 6 else {})),
        yaxis=style.metric_axis(metric, **y_options),
        showlegend=along.parameter is not None,
    )


def result(results: Results, along: Slice) -> Figure:
    """The sweep's metric against one parameter: every seed, and their mean with its interval."""
    spec, parameter = results.spec, str(along.parameter)
    rows = [(_place(results, parameter, trial), estimate(trial)) for trial in along.trials]
    colour = style.colours(3)[1]
    seeds = {
        "name": "One seed",
        "x": [x for x, row in rows for _ in row.values],
        "y": [value for _, row in rows for value in row.values],
        "marker": {"color": style.faded(style.MUTED, 0.55), "size": 5},
    }
    means = {
        "name": "Mean, with its 95% interval" if len(spec.seeds) > 1 else "Result",
        "x": [x for x, _ in rows],
        "y": [row.mean for _, row in rows],
        "error_y": {"array": [row.margin for _, row in rows], "thickness": 1.5, "color": colour},
        "marker": {"color": colour, "size": 9},
    }
    traces: list[Trace] = [seeds, means] if len(spec.seeds) > 1 else [means]
    if diverged := [x for x, row in rows if row.diverged]:
        worst = 0.04 if spec.metric.goal == "maximize" else 0.96
        marks = {"x": diverged, "y": [worst] * len(diverged), "yaxis": "y2", "hoverinfo": "x+name"}
        traces.append(marks | {"name": "Diverged", "marker": {"symbol": "x", "color": "#d1495b"}})
    return style.figure(
        _title(
            f"{spec.metric.summary.capitalize()} {labels.metric(spec.metric.name).lower()}", along
        ),
        _context(results, along, of_lines=False).removeprefix("; "),
        [trace | {"type": "scatter", "mode": "markers"} for trace in traces],
        xaxis=_parameter_axis(results, parameter, [x for x, _ in rows]),
        yaxis=style.metric_axis(spec.metric.name),
        yaxis2={"overlaying": "y", "range": [0, 1], "visible": False, "fixedrange": True},
        showlegend=True,
    )


def schedules(results: Results, along: Slice) -> Figure:
    """Momentum's weight and the rate by step, with a dot at each transition."""
    traces = []
    for trial, colour in zip(along.lines, style.colours(len(along.lines)), strict=True):
        params: dict[str, Any] = trial.params
        schedule = schedule_of(params)
        # Closer together at the start, where the weight falls fastest.
        shares = [(index / SCHEDULE_POINTS) ** 2 for index in range(SCHEDULE_POINTS + 1)]
        breaks = [at + side for at in (schedule.switch_after, schedule.drop_after) if at for side in (0, 1)]
        steps = sorted({max(1, round(share * schedule.steps)) for share in shares}.union(breaks))
        line = _line(along, trial, colour) | {"mode": "lines"}
        traces.append(line | {"x": steps, "y": [schedule.weight(step) for step in steps]})
        ends = sorted({1, schedule.steps, *breaks})
        rate = {"x": ends, "y": [schedule.rate(step) for step in ends], "yaxis": "y2"}
        traces.append(line | rate | {"uid": f"rate{trial.number}", "showlegend": False})
        if params.get("transition") is not None and params["transition"] <= 1:
            dot = {"x": [params["transition"] * schedule.steps], "y": [K], "mode": "markers"}
            traces.append(
                line
                | dot
                | {
                    "uid": f"transition{trial.number}",
                    "showlegend": False,
                    "marker": {"size": 9, "color": colour},
                    "hovertemplate": "Transition at step %{x:,.0f}",
                }
            )
    return style.figure(
        _title("Schedules", along),
        f"A dot marks the transition, where the weight is {K}",
        traces,
        xaxis=style.axis("Step", anchor="y2"),
        yaxis=style.axis("Momentum weight", domain=[0.46, 1]),
        yaxis2=style.axis("Rate", domain=[0, 0.38], rangemode="tozero"),
        showlegend=along.parameter is not None,
    )


def _title(subject: str, along: Slice) -> str:
    return f"{subject} by {labels.name(along.parameter)}" if along.parameter else subject


def _context(results: Results, along: Slice, of_lines: bool) -> str:
    """Which trials are drawn, and what the other swept parameters are in them."""
    notes = []
    sampled = results.spec.method in SAMPLED
    if of_lines and len(along.lines) < len(along.trials):
        notes.append(f"{'best ' * sampled}{len(along.lines)} of {len(along.trials)} trials")
    if along.held:
        notes.append(f"at {labels.settings(along.held, along.held)}")
    elif sampled and len(results.spec.swept) > 1:
        notes.append("other parameters vary too")
    return "".join(f"; {note}" for note in notes)


def _line(along: Slice, trial: TrialResult, colour: str, note: str = "") -> Trace:
    name = labels.level(along.parameter, trial.params) if along.parameter else "Mean"
    return {
        "type": "scatter",
        "uid": f"line{trial.number}",
        "legendgroup": str(trial.number),
        "name": style.text(name + note),
        "line": {"color": colour, "width": 2},
    }


def _band(trial: TrialResult, colour: str, line: Curve) -> Trace:
    return {
        "type": "scatter",
        "uid": f"band{trial.number}",
        "legendgroup": str(trial.number),
        "x": [*line.x, *reversed(line.x)],
        "y": [*line.high, *reversed(line.low)],
        "mode": "none",
        "fill": "toself",
        "fillcolor": style.faded(colour, 0.15),
        "hoverinfo": "skip",
        "showlegend": False,
    }


def _accuracy_range(drawn: Sequence[Curve]) -> dict[str, Any]:
    """Open on the last two thirds of training: the first epochs would flatten the differences."""
    longest = max((len(line.x) for line in drawn), default=0)
    late = [low for line in drawn for low in line.low[longest // 3 :]]
    if longest < 6 or min(late) == (top := max(high for line in drawn for high in line.high)):
        return {}
    room = (top - min(late)) * 0.08
    return {"range": [min(late) - room, top + room]}


def _is_ranged(results: Results, parameter: str) -> bool:
    axis = results.spec.swept[parameter]
    return isinstance(axis, Range) or (
        len(axis) > MOST_LINES and all(type(value) in (int, float) for value in axis)
    )


def _place(results: Results, parameter: str, trial: TrialResult) -> float | str:
    axis, value = results.spec.swept[parameter], trial.point[parameter]
    if not _is_ranged(results, parameter):
        return style.text(labels.value(parameter, value))
    origin = results.spec.log_origin(parameter)
    return float(value or 0) - (origin if isinstance(axis, Range) and axis.log else 0)


def _parameter_axis(results: Results, parameter: str, places: list[float | str]) -> dict[str, Any]:
    axis, title = results.spec.swept[parameter], labels.name(parameter)
    if not _is_ranged(results, parameter):
        return style.axis(title, type="category", categoryarray=list(dict.fromkeys(places)))
    if isinstance(axis, Range) and axis.log:
        origin = results.spec.log_origin(parameter)
        return style.axis(f"{title} − {origin:g}" if origin else title, **LOG_AXIS)
    return style.axis(title)
