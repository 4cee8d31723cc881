"""What all figures share.

Figures are plain Plotly JSON. `plotly.graph_objects` would validate each anew on every update,
so the tests do that once instead.
"""

import html
from typing import Any

from plotly.colors import sample_colorscale

from tsgd_dashboards import labels

Figure = dict[str, Any]
Trace = dict[str, Any]

GRID = "rgba(128, 128, 128, 0.18)"
MUTED = "rgb(120, 126, 138)"


def text(plain: str) -> str:
    """Plotly reads tags in labels, and %{…} in hover templates. Users' text must stay text."""
    return html.escape(plain, quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def colours(count: int) -> list[str]:
    """An ordered scale that colour-blind readers can follow, less its ends, which would vanish
    on a dark or a light page."""
    places = [0.15 + 0.72 * index / max(1, count - 1) for index in range(count)]
    return list(sample_colorscale("Viridis", places))


def faded(colour: str, opacity: float) -> str:
    return colour.replace("rgb(", "rgba(").replace(")", f", {opacity})")


def axis(title: str, **options: Any) -> dict[str, Any]:
    base = {"gridcolor": GRID, "zeroline": False, "automargin": True, "exponentformat": "e"}
    return base | {"title": {"text": text(title), "standoff": 8, "font": {"size": 12}}} | options


def metric_axis(metric: str, **options: Any) -> dict[str, Any]:
    percent = {"tickformat": ".2~%", "hoverformat": ".2%"} if labels.is_accuracy(metric) else {}
    return axis(labels.metric(metric), **percent, **options)


def figure(title: str, subtitle: str, traces: list[Trace], **layout: Any) -> Figure:
    heading = {"text": text(title), "subtitle": {"text": text(subtitle), "font": {"size": 11}}}
    compact = {"xref": "container", "tracegroupgap": 0, "font": {"size": 11}}
    base = {
        "title": heading
        | {"font": {"size": 14, "weight": 600}, "x": 0, "xref": "container", "pad": {"l": 12}},
        "font": {"family": "system-ui, sans-serif", "size": 12},
        "margin": {"l": 56, "r": 12, "t": 76, "b": 44},
        "legend": {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom", "x": 0}
        | compact,
        "hoverlabel": {"namelength": -1},
        "uirevision": "kept",  # Zoom and hidden lines outlast updates.
    }
    if not any(y is not None for trace in traces for y in trace["y"]):
        waiting = {"text": "No results yet", "xref": "paper", "yref": "paper", "x": 0.5, "y": 0.5}
        layout["annotations"] = [waiting | {"showarrow": False, "font": {"color": MUTED}}]
        for key in ("xaxis", "yaxis"):
            layout[key] = layout[key] | {"showticklabels": False}
    return {"data": traces, "layout": base | layout}
