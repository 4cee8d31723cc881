"""The bounds of each parameter's effect, against the tolerance."""

import itertools
import math

from tsgd_dashboards import phrases
from tsgd_dashboards.figures import style
from tsgd_dashboards.figures.style import Figure, Trace
from tsgd_dashboards.view import View
from tsgd_sweep.analysis.narrowing import narrowing
from tsgd_sweep.analysis.outcomes import outcomes_of
from tsgd_sweep.analysis.results import Results

TICKS = (0, 0.2, 0.5, 1, 2, 4, 10)  # In tolerances.


def place(change: float | None, tolerance: float) -> float:
    """On a scale from 0 to 1 that has the tolerance in its middle, and no bound at its end."""
    if change is None or math.isinf(change):
        return 1
    return change / (change + tolerance) if change else 0


def settling(results: Results, _: View) -> Figure:
    tolerance, metric = outcomes_of(results).tolerance, results.spec.metric.name
    traces: list[Trace] = []

    def text(change: float) -> str:
        return results.labels.change(change, metric) if math.isfinite(change) else "no bound yet"

    for (name, stages), colour in zip(narrowing(results).items(), itertools.cycle(style.DISTINCT)):
        seeds, *bounds = zip(*stages, strict=True) if stages else ((),)
        for words, changes in zip(("At least", "At most"), bounds, strict=False):
            is_upper = words == "At most"
            traces.append(
                {
                    "type": "scatter",
                    "mode": "lines+markers",
                    "name": style.text(results.labels.name(name)),
                    "legendgroup": name,
                    "showlegend": is_upper,
                    "x": seeds,
                    "y": [place(change, tolerance) for change in changes],
                    "text": [f"{words} {text(change)}" for change in changes],
                    "hoverinfo": "text+name",
                    "cliponaxis": False,
                    "line": {"color": colour, "width": 2},
                    "marker": {"size": 9, "symbol": f"triangle-{'down' if is_upper else 'up'}"},
                    "fill": "tonexty" if is_upper else "none",
                    "fillcolor": style.faded(colour, 0.07),
                }
            )
    most = max((max(trace["x"]) for trace in traces), default=3)
    ticks = [n for n in (2, 3, 4, 6, 10, 20, 40, 100, 300, 1000) if n <= 1.2 * most]
    line = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": 0.5, "y1": 0.5}
    label = {
        "text": "tolerance",
        "textposition": "start",
        "font": {"size": 11, "color": style.MUTED},
    }
    return style.figure(
        "Closing in on the verdicts",
        "Bounds of each parameter’s effect. It is settled once both are on one side of the line.",
        traces,
        "The bounds appear with the third seed",
        xaxis=style.axis("Seeds", type="log", tickvals=ticks),
        yaxis=style.axis(
            f"Change in {phrases.metric_in_sentence(metric)}",
            range=[-0.02, 1.02],
            tickvals=[tick / (tick + 1) for tick in TICKS],
            ticktext=[text(tick * tolerance) for tick in TICKS],
        ),
        shapes=[line | {"line": {"color": style.MUTED, "dash": "dash"}, "label": label}]
        * bool(traces),
        showlegend=True,
    )
