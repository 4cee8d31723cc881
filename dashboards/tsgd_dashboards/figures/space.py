"""Results across several parameters at once, and across the course of a search."""

import itertools
from collections.abc import Sequence
from typing import Any

from tsgd_dashboards import answers, phrases
from tsgd_dashboards.figures import style
from tsgd_dashboards.figures.axes import ParameterAxis
from tsgd_dashboards.figures.effects import DOTS, MARGIN_AXIS, diverged_marks
from tsgd_dashboards.figures.style import Figure, Trace
from tsgd_dashboards.view import View
from tsgd_sweep.analysis.outcomes import outcomes_of
from tsgd_sweep.analysis.ranking import ranked
from tsgd_sweep.analysis.results import Results, TrialResult
from tsgd_sweep.analysis.sensitivity import sensitivity
from tsgd_sweep.analysis.slices import evenly, slice_along, values_of
from tsgd_sweep.analysis.standings import near_best_trials
from tsgd_sweep.errors import Infeasible
from tsgd_sweep.planning.spec import Spec

MOST_PATHS = 200
MOST_LABELLED_CELLS = 49
SHADES = 8
RING = {"symbol": "circle-open", "color": "rgb(204, 121, 167)", "line": {"width": 2}}
CROSS = {"symbol": "x", "color": style.BAD, "size": 10}


def mapped_pair(spec: Spec) -> tuple[str, str]:
    pair = [name for name in spec.hooks.ordered if name in spec.swept]
    first, second, *_ = pair if len(pair) == 2 else spec.swept
    return first, second


def heat_map(results: Results, _: View) -> Figure:
    """A grid's cells. Any further parameter is held."""
    across, up = mapped_pair(results.spec)
    held = {name: value for name, value in slice_along(results, across).held.items() if name != up}
    x, y = (ParameterAxis(results, name, categories=True) for name in (across, up))
    cells = {
        (x.place(trial.point[across]), y.place(trial.point[up])): trial
        for trial in results.trials
        if held.items() <= trial.point.items()
    }
    missing = []
    for i, j in itertools.product(range(len(x.values)), range(len(y.values))):
        if (i, j) not in cells:
            try:  # It may be another cell's configuration, spelled differently.
                params = results.spec.resolve(held | {across: x.values[i], up: y.values[j]})
                cells[i, j] = next(trial for trial in results.trials if trial.params == params)
            except Infeasible:
                missing.append((i, j))
    columns, rows, metric = range(len(x.values)), range(len(y.values)), results.spec.metric.name
    z = [[cells[i, j].value if (i, j) in cells else None for i in columns] for j in rows]
    scale = _colour_scale(results, "z")
    heat = {"type": "heatmap", "x": [*columns], "y": [*rows], "z": z, "xgap": 2, "ygap": 2}
    known = [value for row in z for value in row if value is not None]
    margin = (max(known) - min(known)) / 10 if known else None  # For the digits that differ.
    heat |= {
        "text": [
            [results.labels.result(v, metric, margin) * (v is not None) for v in row] for row in z
        ]
    }
    heat |= {"hovertemplate": "%{text}<extra></extra>", "hoverongaps": False}
    if len(cells) <= MOST_LABELLED_CELLS:
        heat |= {"texttemplate": "%{text}", "textfont": {"size": 11}}
    near = near_best_trials(results)
    outline = [(-0.47, -0.47), (0.47, -0.47), (0.47, 0.47), (-0.47, 0.47), (-0.47, -0.47), None]
    boxes = [
        corner and (i + corner[0], j + corner[1])
        for (i, j), trial in cells.items()
        if trial.number in near
        for corner in outline
    ]
    diverged = [place for place, trial in cells.items() if trial.diverged]
    marks = [
        _marks(_near_name(results), boxes)
        | {"mode": "lines", "line": {"color": RING["color"], "width": 3}},
        _marks(results.spec.workload.diverged_as.capitalize(), diverged) | {"marker": CROSS},
        _marks("Infeasible", missing)
        | {"marker": {"symbol": "diamond-open", "color": style.MUTED}},
    ]
    return style.figure(
        _map_title(results, across, up),
        f"At {results.labels.settings(held, held)}." if held else "",
        [heat | scale, *(trace for trace in marks if trace["x"])] if known or diverged else [],
        xaxis=x.layout() | {"showgrid": False},
        yaxis=y.layout() | {"showgrid": False},
        showlegend=True,
    )


def scatter_map(results: Results, _: View) -> Figure:
    """Sampled trials in the plane of two parameters."""
    across, up = mapped_pair(results.spec)
    x, y = ParameterAxis(results, across), ParameterAxis(results, up)
    ended = evenly(
        [t for t in ranked(results) if t.diverged or t.value is not None], style.MOST_MARKS
    )
    complete, near = [t for t in reversed(ended) if not t.diverged], near_best_trials(results)

    def at(trials: Sequence[TrialResult]) -> list[tuple[float, float] | None]:
        return [(x.place(trial.point[across]), y.place(trial.point[up])) for trial in trials]

    size, metric = (10 if len(ended) <= 100 else 6), results.spec.metric.name
    coloured = {"color": [trial.value for trial in complete], "size": size, "showscale": True}
    traces = [
        _marks("Trials", at(complete))
        | {
            "marker": coloured | _colour_scale(results, "c"),
            "showlegend": False,
            "hoverinfo": "x+y+text",
        }
        | {
            "text": [
                f"Trial {t.number}: {results.labels.result(t.value, metric)}" for t in complete
            ]
        },
        _marks(_near_name(results), at([t for t in complete if t.number in near]))
        | {"marker": RING | {"size": size + 6}},
        _marks(
            results.spec.workload.diverged_as.capitalize(),
            at([trial for trial in ended if trial.diverged]),
        )
        | {"marker": CROSS},
    ]
    if ended and results.spec.overlapping:
        low, high = min(map(x.place, x.values)), max(map(y.place, y.values))
        region = _marks(
            f"Infeasible: {results.labels.name(up)} above {results.labels.name(across)}",
            [(low, low), (high, high), (low, high)] * (low < high),
        )
        traces.insert(0, region | {"mode": "none", "fill": "toself", "fillcolor": style.GRID})
    return style.figure(
        _map_title(results, across, up),
        "The other parameters vary too." if len(results.spec.swept) > 2 else "",
        [trace for trace in traces if trace["x"]],
        xaxis=x.layout(),
        yaxis=y.layout(),
        showlegend=True,
    )


def parallel(results: Results, _: View) -> Figure:
    """Drawn from plain lines: Plotly's own kind needs WebGL and `eval`, and exports as a bitmap."""
    spec, complete = results.spec, [t for t in ranked(results) if t.value is not None]
    trials = evenly(complete, MOST_PATHS)
    columns: dict[str, list[Any]] = {name: values_of(results, name) for name in spec.swept}
    places = {
        name: {v: n / max(1, len(vs) - 1) for n, v in enumerate(vs)} for name, vs in columns.items()
    }
    values = [trial.value or 0 for trial in trials]
    low, high = min(values, default=0), max(values, default=0)
    traces = []
    for shade in range(SHADES):  # The best are drawn last, on top.
        paths: list[tuple[float, float] | None] = []
        for rank in range(len(trials)):
            if SHADES - 1 - rank * SHADES // len(trials) == shade:
                heights = [places[name][trials[rank].point[name]] for name in columns]
                heights.append((values[rank] - low) / (high - low) if high > low else 0.5)
                paths += [*enumerate(heights), None]
        line = {"color": style.faded(style.shade(shade / (SHADES - 1)), 0.75), "width": 1.3}
        traces += [_marks("", paths) | {"mode": "lines", "line": line}] if paths else []
    ticks = [
        {
            "x": x,
            "y": places[name][value],
            "text": style.text(results.labels.value(name, value, digits=3)),
        }
        for x, name in enumerate(columns)
        for value in evenly(columns[name], 5)
    ] + [
        {"x": len(columns), "y": y, "text": results.labels.result(value, spec.metric.name)}
        for y, value in enumerate((low, high))
    ]
    tick = {"showarrow": False, "xanchor": "left", "yanchor": "bottom", "font": {"size": 10}}
    titles = [*map(results.labels.name, columns), "Result"]
    return style.figure(
        "Parallel coordinates",
        f"{len(trials)} of {len(complete):,} trials; yellow is best. Values are spaced by rank.",
        traces,
        xaxis=style.axis("", tickvals=[*range(len(titles))], ticktext=[*map(style.text, titles)])
        | {"gridcolor": style.MUTED, "range": [-0.15, len(columns) + 0.45]},
        yaxis={"visible": False, "range": [-0.03, 1.08]},
        annotations=[tick | each for each in ticks],
        showlegend=False,
    )


def history(results: Results, _: View) -> Figure:
    metric = results.spec.metric
    ended = [(t.number, value) for t in results.trials if (value := t.value) is not None]
    records: list[tuple[float, float]] = []
    for number, value in ended:
        if not records or metric.sign * value > metric.sign * records[-1][1]:
            records.append((number, value))
    records += [(ended[-1][0], records[-1][1])] if ended else []
    dots = {"marker": {"color": style.faded(style.MUTED, 0.7), "size": 5}, "hoverinfo": "x+y"}
    steps = {"mode": "lines", "line": {"shape": "hv", "color": style.ACCENT}, "hoverinfo": "y"}
    diverged = [trial.number for trial in results.trials if trial.diverged]
    stopped = f", and {len(diverged):,} {results.spec.workload.diverged_as}" if diverged else ""
    return style.figure(
        "Search history",
        f"{phrases.count(len(ended), 'trial')} with a result{stopped}.",
        [
            _marks("Trial", evenly(ended, style.MOST_MARKS)) | dots,
            _marks("Best so far", records) | steps,
            *diverged_marks(results, evenly(diverged, style.MOST_MARKS)),
        ],
        xaxis=style.axis("Trial"),
        yaxis=style.metric_axis(results.labels, metric.name),
        yaxis2=MARGIN_AXIS,
        showlegend=True,
    )


def _map_title(results: Results, across: str, up: str) -> str:
    pair = " and ".join(map(results.labels.name, (across, up)))
    return f"{phrases.summary(results.spec.metric)} by {pair}"


def _near_name(results: Results) -> str:
    is_shown = answers.has_standings(sensitivity(results))
    return "Shown to be near the best" if is_shown else "Within tolerance of the best"


def _colour_scale(results: Results, kind: str) -> dict[str, Any]:
    metric = results.spec.metric
    ticks = {"tickformat": ".1~%"} if results.labels.kind(metric.name).is_percent else {}
    # Differences within the tolerance must not span the whole scale.
    values = [value for trial in results.trials if (value := trial.value) is not None] or [0.0]
    short = max(0, 4 * outcomes_of(results).tolerance - (max(values) - min(values)))
    ends = min(values) - short * (metric.sign > 0), max(values) + short * (metric.sign < 0)
    return dict(zip((f"{kind}min", f"{kind}max"), ends, strict=True)) | {
        "colorscale": [[n / 8, style.shade(n / 8)] for n in range(9)],
        "reversescale": metric.goal == "minimize",  # Yellow is always best.
        "colorbar": {"thickness": 10, "outlinewidth": 0} | ticks,
    }


def _marks(name: str, points: Sequence[tuple[float, float] | None]) -> Trace:
    x, y = ([point and point[index] for point in points] for index in (0, 1))
    return DOTS | {"name": name, "x": x, "y": y, "hoverinfo": "skip"}
