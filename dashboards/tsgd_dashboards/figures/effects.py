"""How much each parameter moves the result."""

from collections.abc import Sequence

from tsgd_dashboards import phrases
from tsgd_dashboards.figures import style
from tsgd_dashboards.figures.axes import ParameterAxis, others, title_by
from tsgd_dashboards.figures.style import Figure, Trace
from tsgd_dashboards.view import View
from tsgd_sweep.analysis.results import Results
from tsgd_sweep.analysis.seeds import Estimate, estimate
from tsgd_sweep.analysis.sensitivity import sensitivity
from tsgd_sweep.analysis.slices import evenly, slice_along
from tsgd_sweep.contract.findings import Interval
from tsgd_sweep.contract.metrics import Kind

MOST_INTERVALS = 40
DOTS = {"type": "scatter", "mode": "markers"}
MARGIN_AXIS = {"overlaying": "y", "range": [0, 1], "visible": False, "fixedrange": True}


def result(results: Results, _: View, parameter: str) -> Figure:
    """The sweep's metric against one parameter: every seed, and their mean with its interval."""
    spec, along = results.spec, slice_along(results, parameter)
    axis, colours = ParameterAxis(results, parameter), style.colours_of(results, parameter)
    ended = [t for t in along.trials if t.diverged or any(r.value is not None for r in t.runs)]
    trials = evenly(ended, max(2, style.MOST_MARKS // results.most_seeds))
    rows = [(axis.place(trial.point[parameter]), estimate(trial)) for trial in trials]
    few, several_seeds = len(rows) <= MOST_INTERVALS, results.most_seeds > 1
    means: Trace = DOTS | {
        "name": "Mean" if several_seeds else "Result",
        "x": [x for x, _ in rows],
        "y": [row.mean for _, row in rows],
        "marker": {
            "color": [colours[t.point[parameter]] for t in trials],
            "size": 10 if few else 5,
        },
    }
    traces: list[Trace] = [means]
    if several_seeds:
        seeds = {
            "name": "One seed",
            "x": [x for x, row in rows for _ in row.values],
            "y": [value for _, row in rows for value in row.values],
            "marker": {"color": style.faded(style.MUTED, 0.6), "size": 5 if few else 3},
        }
        traces.insert(0, DOTS | seeds)
    if several_seeds and few:
        margins = mean_whiskers([row for _, row in rows], results.labels.kind(spec.metric.name))
        means |= {"name": "Mean, with its 95% interval", "error_y": margins}
    traces += diverged_marks(results, [x for x, row in rows if row.diverged])
    thinned = f"{len(trials):,} of {len(ended):,} trials. " if len(trials) < len(ended) else ""
    return style.figure(
        title_by(phrases.summary(spec.metric), results, along),
        thinned + others(results, along),
        traces,
        xaxis=axis.layout(),
        yaxis=style.metric_axis(results.labels, spec.metric.name),
        yaxis2=MARGIN_AXIS,
        showlegend=len(traces) > 1,
    )


def diverged_marks(results: Results, places: Sequence[float]) -> list[Trace]:
    """Crosses along the bad edge of a figure, on its `MARGIN_AXIS`."""
    worst = 0.04 if results.spec.metric.goal == "maximize" else 0.96
    marks = {"x": places, "y": [worst] * len(places), "yaxis": "y2", "hoverinfo": "name"}
    name, cross = (
        results.spec.workload.diverged_as.capitalize(),
        {"symbol": "x", "color": style.BAD},
    )
    return [DOTS | marks | {"name": name, "marker": cross}] if places else []


def tornado(results: Results, _: View) -> Figure:
    """For each parameter, how far its worst and its best value are from the reference."""
    found, rows = sensitivity(results), []
    for name, effect in found.parameters.items():
        known = [level for level in effect.levels if level.difference is not None]
        if len(known) > 1:
            known.sort(key=lambda level: level.difference or 0)
            rows.append(((known[-1].difference or 0) - (known[0].difference or 0), name, known))
    rows.sort(key=lambda row: row[0])
    scale = 100 if found.labels.kind(found.metric.name).is_percent else 1
    traces = []
    for end, title in ((0, "Lowest result"), (-1, "Highest result")):
        shown = [(place, name, known[end]) for place, (_, name, known) in enumerate(rows)]
        sizes = [scale * (level.difference or 0) for *_, level in shown]
        is_better = bool(end) == (found.metric.goal == "maximize")
        bars = {
            "type": "bar",
            "orientation": "h",
            "name": title,
            "y": [place for place, *_ in shown],
            "x": sizes,
            "width": 0.5,
            "hovertext": [
                style.text(results.labels.settings([n], {n: level.value})) for _, n, level in shown
            ],
            "hovertemplate": "%{hovertext}: %{x:.3g}",
            "marker": {"color": style.faded(style.ACCENT if is_better else style.BAD, 0.8)},
            "error_x": _whiskers(sizes, [level.difference_ci for *_, level in shown], scale),
        }
        traces += [bars] if shown else []
    names = [
        f"<b>{style.text(results.labels.name(name))}</b><br>"
        + "<br>".join(
            style.text(f"{word} at {results.labels.value(name, known[end].value)}")
            for word, end in (("lowest", 0), ("highest", -1))
        )
        for _, name, known in rows
    ]
    reach = found.tolerance * scale
    zone = {"type": "rect", "x0": -reach, "x1": reach, "y0": 0, "y1": 1, "yref": "paper"}
    reference = "the baseline" if results.spec.baseline else "the best value"
    is_averaged = any(effect.averaged_over for effect in found.parameters.values())
    averaged, unit = (
        ", averaged over the others" if is_averaged else "",
        ", points" if scale > 1 else "",
    )
    return style.figure(
        "How far each parameter moves the result",
        f"From {reference}{averaged}. Paired 95% intervals; the grey zone is the tolerance.",
        traces,
        xaxis=style.axis(f"Change in {phrases.metric_in_sentence(found.metric.name)}{unit}"),
        yaxis=style.axis("", tickvals=[*range(len(rows))], ticktext=names, showgrid=False)
        | {"range": [-0.6, len(rows) - 0.4]},
        shapes=[zone | {"fillcolor": style.GRID, "line": {"width": 0}, "layer": "below"}]
        if traces
        else [],
        barmode="overlay",
        showlegend=True,
    )


def shares(results: Results, _: View) -> Figure:
    """ANOVA's shares for a grid, Sobol's for Saltelli's design, or a surrogate's."""
    found = sensitivity(results)
    effects, names = (
        list(found.parameters.values()),
        [results.labels.name(n) for n in found.parameters],
    )
    kinds: dict[str, list[tuple[float | None, Interval | None]]] = {
        "Alone": [(effect.first_order, effect.first_order_ci) for effect in effects],
        "With its interactions": [
            (effect.total_order, effect.total_order_ci) for effect in effects
        ],
        "Importance": [(effect.importance, None) for effect in effects],
    }
    traces: list[Trace] = []
    for (title, pairs), colour in zip(kinds.items(), (0.15, 0.7, 0.35), strict=True):
        if sizes := [size for size, _ in pairs if size is not None]:
            bars = {"type": "bar", "name": title, "x": [*range(len(sizes))], "y": sizes}
            whiskers = _whiskers(sizes, [interval for _, interval in pairs], 1)
            traces.append(bars | {"marker": {"color": style.shade(colour)}, "error_y": whiskers})
    if (noise := found.noise_share or found.noise_floor) is not None:
        level = {"x": [-0.5, len(names) - 0.5], "y": [noise, noise], "mode": "lines"}
        name = "Seed noise" if found.noise_share else "Noise floor"
        traces.append(
            level | {"type": "scatter", "name": name, "line": {"color": style.BAD, "dash": "dash"}}
        )
    title, subtitle, empty = _words_for_shares(results)
    return style.figure(
        title,
        subtitle,
        traces,
        empty,
        xaxis=style.axis(
            "", tickvals=[*range(len(names))], ticktext=[*map(style.text, names)], showgrid=False
        ),
        yaxis=style.axis(
            "Share of the variance", tickformat=".0%", hoverformat=".1%", rangemode="tozero"
        ),
        showlegend=len(traces) > 1,
    )


def _words_for_shares(results: Results) -> tuple[str, str, str]:
    found = sensitivity(results)
    one_seed = " With one seed, noise is counted in." if found.seeds == 1 else ""
    if results.spec.strategy.shares == "anova":
        return (
            "Shares of the variance",
            f"ANOVA, with the seed as a block.{one_seed}",
            "It needs a result in every cell",
        )
    if results.spec.strategy.shares == "sobol":
        return (
            "Sobol indices",
            f"With 95% bootstrap intervals.{one_seed}",
            "It needs a result for every trial",
        )
    if found.surrogate_r2 is None:
        return "Importance", "Descriptive only.", "Too few results yet"
    fit = f"Descriptive only: from a forest whose cross-validated R² is {found.surrogate_r2:.2f}."
    return "Importance", fit, "Withheld: the forest cannot predict these trials"


def mean_whiskers(rows: Sequence[Estimate], kind: Kind) -> Trace:
    return _whiskers([row.mean or 0 for row in rows], [row.interval(kind) for row in rows], 1)


def _whiskers(sizes: Sequence[float], intervals: Sequence[Interval | None], scale: float) -> Trace:
    pairs = list(zip(sizes, intervals, strict=True))
    return {
        "array": [ends and scale * ends[1] - size for size, ends in pairs],
        "arrayminus": [ends and size - scale * ends[0] for size, ends in pairs],
        "visible": any(intervals),
        "thickness": 1.2,
        "color": style.MUTED,
    }
