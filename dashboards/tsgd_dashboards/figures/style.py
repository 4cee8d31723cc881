"""What all figures share.

Figures are plain Plotly JSON. `plotly.graph_objects` would validate each anew on every update,
so the tests do that once instead.
"""

import html
import math
import textwrap
from typing import Any

from plotly.colors import sample_colorscale

from tsgd_dashboards import phrases
from tsgd_sweep.analysis.results import Results
from tsgd_sweep.analysis.slices import numeric, values_of
from tsgd_sweep.contract.labels import Labels
from tsgd_sweep.contract.parameters import Value

Figure = dict[str, Any]
Trace = dict[str, Any]

GRID = "rgba(128, 128, 128, 0.18)"
MUTED = "rgb(120, 126, 138)"
ACCENT = "rgb(49, 130, 189)"
BAD = "rgb(213, 94, 0)"
# Both can be told apart with any common colour blindness. Viridis is less its ends, which would
# vanish on a dark or a light page; the other is Okabe and Ito's, for values that have no order.
SCALE: list[str] = sample_colorscale("Viridis", [0.17 + 0.72 * n / 63 for n in range(64)])
DISTINCT = [
    "rgb(0, 114, 178)",
    "rgb(230, 159, 0)",
    "rgb(0, 158, 115)",
    "rgb(204, 121, 167)",
    "rgb(213, 94, 0)",
    "rgb(86, 180, 233)",
    "rgb(140, 140, 140)",
]
MOST_MARKS = 1_000  # More points than this only slow the page down.


def text(plain: str) -> str:
    """Plotly reads tags in labels, and %{…} in hover templates. Users' text must stay text."""
    return html.escape(plain, quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def shade(share: float) -> str:
    """From 0 to 1 along the ordered scale."""
    return SCALE[round(share * (len(SCALE) - 1))]


def colours_of(results: Results, parameter: str | None) -> dict[Value, str]:
    """A colour for each of its values, and so the same one in every figure."""
    if parameter is None:
        return {None: ACCENT}

    def compute() -> dict[Value, str]:
        values = values_of(results, parameter)
        if not numeric(values) and len(values) <= len(DISTINCT):
            return dict(zip(values, DISTINCT, strict=False))
        return {value: shade(n / max(1, len(values) - 1)) for n, value in enumerate(values)}

    return results.derived(("colours", parameter), compute)


def faded(colour: str, opacity: float) -> str:
    return colour.replace("rgb(", "rgba(").replace(")", f", {opacity})")


def axis(title: str, **options: Any) -> dict[str, Any]:
    base = {"gridcolor": GRID, "zeroline": False, "automargin": True, "exponentformat": "e"}
    return base | {"title": {"text": text(title), "standoff": 8, "font": {"size": 12}}} | options


def log_scale(low: float, high: float) -> dict[str, Any]:
    """Left to itself, Plotly labels every tenth of a decade, and they run into each other."""
    decades = math.log10(high) - math.log10(low)
    ticks = {"dtick": "D2"} if 0.7 < decades < 3 else {}
    return {"type": "log", "minorloglabels": "complete", "tickformat": "~g", "nticks": 6} | ticks


def metric_axis(labels: Labels, metric: str, **options: Any) -> dict[str, Any]:
    percent = {"tickformat": ".3~%", "hoverformat": ".2%"} if labels.kind(metric).is_percent else {}
    return axis(phrases.metric(metric), **percent, **options)


def figure(
    title: str, subtitle: str, traces: list[Trace], empty: str = "No results", **layout: Any
) -> Figure:
    lines = "<br>".join(map(text, textwrap.wrap(subtitle, 62, max_lines=2)))
    heading: dict[str, Any] = {
        "text": text(title),
        "subtitle": {"text": lines, "font": {"size": 11}},
    }
    heading |= {"y": 1, "yref": "container", "yanchor": "top"}
    compact = {"xref": "container", "tracegroupgap": 0, "font": {"size": 11}}
    base = {
        "title": heading
        | {
            "font": {"size": 14, "weight": 600},
            "x": 0,
            "xref": "container",
            "pad": {"l": 16, "t": 18},
        },
        "font": {"family": "system-ui, sans-serif", "size": 12},
        "margin": {"l": 56, "r": 12, "t": 68 + 12 * lines.count("<br>"), "b": 44},
        "legend": {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom", "x": 0}
        | compact,
        "hoverlabel": {"namelength": -1},
        "uirevision": "kept",  # Hidden lines outlast updates.
    }
    if not any(y is not None for trace in traces for y in trace.get("y", ())):
        waiting = {"text": empty, "xref": "paper", "yref": "paper", "x": 0.5, "y": 0.5}
        layout["annotations"] = [waiting | {"showarrow": False, "font": {"color": MUTED}}]
        for key in ("xaxis", "yaxis"):
            layout[key] = layout[key] | {"visible": False}
    return {"data": traces, "layout": base | layout}
