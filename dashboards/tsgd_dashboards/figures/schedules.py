"""What the optimizer does from step to step."""

from typing import Any

from tsgd_dashboards.figures import style
from tsgd_dashboards.figures.axes import title_by
from tsgd_dashboards.figures.curves import lines_of
from tsgd_dashboards.figures.style import Figure
from tsgd_dashboards.view import View
from tsgd_sweep.analysis.results import Results
from tsgd_sweep.analysis.slices import slice_along
from tsgd_sweep.workloads.image.optimizers import schedule_of
from tsgd_sweep.workloads.image.transition import K

# Closer together at the start, where the weight falls fastest.
SHARES = [(index / 60) ** 2 for index in range(61)]


def schedules(results: Results, _: View, parameter: str | None) -> Figure:
    along, traces = slice_along(results, parameter), []
    for trial, line in zip(along.lines, lines_of(results, along), strict=True):
        params: dict[str, Any] = trial.params
        schedule = schedule_of(params)
        jumps = (schedule.switch_after, schedule.drop_after)
        corners = {1, schedule.steps, *(at + side for at in jumps if at for side in (0, 1))}
        steps = sorted(corners | {max(1, round(share * schedule.steps)) for share in SHARES})
        traces.append(line.trace() | {"x": steps, "y": [*map(schedule.weight, steps)]})
        rates = {"x": sorted(corners), "y": [*map(schedule.rate, sorted(corners))]}
        traces.append(line.trace("rate") | rates | {"yaxis": "y2"})
        if (transition := params.get("transition")) is not None and transition <= 1:
            dot = {"mode": "markers", "marker": {"size": 9, "color": line.colour}}
            place = {"x": [transition * schedule.steps], "y": [K]}
            hover = {"hovertemplate": "Transition at step %{x:,.0f}"}
            traces.append(line.trace("transition") | dot | place | hover)
    return style.figure(
        title_by("Schedules", results, along),
        f"A dot marks a transition, where momentum’s weight is {K}.",
        traces,
        xaxis=style.axis("Step", anchor="y2", tickformat=",~d"),
        yaxis=style.axis("Weight", domain=[0.46, 1]),
        yaxis2=style.axis("Rate", domain=[0, 0.38], rangemode="tozero"),
        showlegend=parameter is not None,
    )
