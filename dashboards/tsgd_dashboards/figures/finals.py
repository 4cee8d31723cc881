"""For a workload that reports once: each of its metrics against a parameter."""

from dataclasses import replace
from typing import Any

from tsgd_dashboards import phrases
from tsgd_dashboards.figures import style
from tsgd_dashboards.figures.axes import ParameterAxis, mean_of_seeds, others, title_by
from tsgd_dashboards.figures.curves import Line
from tsgd_dashboards.figures.effects import DOTS, mean_whiskers
from tsgd_dashboards.figures.style import Figure, Trace
from tsgd_dashboards.view import View
from tsgd_sweep.analysis.results import Results
from tsgd_sweep.analysis.seeds import final_estimate
from tsgd_sweep.analysis.slices import MOST_LINES, evenly, numeric, slice_along, values_of
from tsgd_sweep.contract.metrics import KINDS

MOST_RUNS = 200  # Each is read from the database.
LEAST_SPAN = 0.01  # Of an accuracy's axis, so that a flat line looks flat.
LIMIT = {"symbol": "circle-open", "size": 15, "color": style.BAD, "line": {"width": 1.5}}


def by_value(results: Results, _: View, parameter: str, metric: str) -> Figure:
    """A metric against a parameter. A grid has a line for each value of a second parameter."""
    spec, held, axis = results.spec, results.held, ParameterAxis(results, parameter)
    free = [name for name in spec.swept if name != parameter and name not in held]
    second = next((n for n in free if len(values_of(results, n)) <= MOST_LINES), None)
    second = second if spec.strategy.is_crossed else None
    colours = style.colours_of(results, second)
    joined = not spec.strategy.is_sampled and numeric(axis.values)
    is_time = (kind := results.labels.kind(metric)) is KINDS["seconds"]
    traces: list[Trace] = []
    stopped: list[tuple[float, float]] = []
    for key, (value, colour) in enumerate(colours.items()):
        along = slice_along(results, parameter, {second: value} if second else {})
        trials = evenly(
            along.trials, max(MOST_LINES, MOST_RUNS // len(colours) // results.most_seeds)
        )
        places = [axis.place(trial.point[parameter]) for trial in trials]
        rows = [final_estimate(results, trial, metric) for trial in trials]
        name = results.labels.value(second, value) if second else "Mean"
        whiskers = mean_whiskers(rows, kind) | {"color": colour, "width": 2}
        traces.append(
            Line(key, name, colour).trace()
            | {"x": places, "y": [row.mean for row in rows], "marker": {"size": 7}}
            # Two solvers of one problem give the same line, and both must show.
            | {"line": {"color": colour, "dash": "dash" if key % 2 else "solid"}}
            | {"mode": "lines+markers" if joined else "markers"}
            | ({"error_y": whiskers} if not is_time else {})
        )
        stopped += [
            (place, row.mean)
            for place, row, trial in zip(places, rows, trials, strict=True)
            if row.mean is not None and any(final_estimate(results, trial, "hit_limit").values)
        ]
    known = [y for trace in traces for y in trace["y"] if y is not None]
    scale: dict[str, Any] = {}
    if is_time and known and min(known) > 0:
        scale = style.log_scale(min(known), max(known))
    elif kind.is_percent and known and max(known) - min(known) < LEAST_SPAN / 2:
        middle = (min(known) + max(known)) / 2
        scale = {
            "autorangeoptions": {
                "include": [middle - LEAST_SPAN / 2, min(kind.bounds[1], middle + LEAST_SPAN / 2)]
            }
        }
    if stopped:
        x, y = map(list, zip(*stopped, strict=True))
        marks = {"name": "Hit the iteration limit", "x": x, "y": y, "hoverinfo": "skip"}
        traces.append(DOTS | marks | {"marker": LIMIT})
    interval = "" if is_time else ", with its 95% interval"
    spread = mean_of_seeds(along.trials, interval)
    rest = replace(
        along, held={name: value for name, value in along.held.items() if name != second}
    )
    return style.figure(
        title_by(phrases.metric(metric), results, along)
        + (f", for each {results.labels.name(second)}" if second else ""),
        f"{spread}. {others(results, rest)}",
        traces,
        xaxis=axis.layout(),
        yaxis=style.metric_axis(results.labels, metric, **scale),
        showlegend=len(traces) > 1,
    )
