"""What the optimizer does from step to step."""

import math
from typing import Any

import numpy as np

from tsgd_dashboards.figures import style
from tsgd_dashboards.figures.axes import title_by
from tsgd_dashboards.figures.curves import GAP, Line, lines_of
from tsgd_dashboards.figures.style import Figure, Trace
from tsgd_dashboards.view import View
from tsgd_sweep.analysis.curves import MOST_POINTS
from tsgd_sweep.analysis.results import Results, TrialResult
from tsgd_sweep.analysis.slices import evenly, slice_along
from tsgd_sweep.contract.schemas import RATE
from tsgd_sweep.workloads.image.optimizers import OPTIMIZERS, schedule_of
from tsgd_sweep.workloads.image.transition import K, Schedule

EVEN = [index / 60 for index in range(61)]
SQUARES = [share**2 for share in EVEN]  # Closer together at the start, where the weight falls fast.
WIDEST_LINEAR = 30  # The ratio of the highest rate to the lowest line's peak.


def schedules(results: Results, _: View, parameter: str | None) -> Figure:
    along, traces, rates = slice_along(results, parameter), [], []
    plans = [schedule_of(trial.params) for trial in along.lines]
    # With Adam, or a plugin's optimizer, momentum's weight is 1 throughout.
    has_weights = any(plan.weight(plan.steps) != 1 for plan in plans)
    panel = {"yaxis": "y2"} if has_weights else {}
    is_built_in = [trial.params["optimizer"] in OPTIMIZERS for trial in along.lines]
    for trial, line, schedule in zip(along.lines, lines_of(results, along), plans, strict=True):
        params: dict[str, Any] = trial.params
        if params["optimizer"] not in OPTIMIZERS:
            rate = line.trace() | _recorded_rate(results, trial, schedule) | panel
            traces.append(rate)
        elif has_weights:
            steps = _steps(schedule, SQUARES)
            weight = line.trace() | {"x": steps, "y": [*map(schedule.weight, steps)]}
            rate = line.trace("rate") | _planned_rate(schedule) | panel
            traces += [weight, rate, *_dot(line, schedule, params.get("transition"))]
        else:
            traces.append(rate := line.trace() | _planned_rate(schedule))
        rates.append(rate)
    notes = {
        f"A dot marks a transition, where momentum’s weight is {K}.": any(
            trace["mode"] == "markers" for trace in traces
        ),
        "A plugin’s rate is that of its first parameter group.": not all(is_built_in),
    }
    axes: dict[str, Any] = {"yaxis": _rate_axis(rates)}
    if has_weights:
        upper = style.axis("Weight", domain=[0.62, 1])
        axes = {"yaxis": upper, "yaxis2": _rate_axis(rates) | {"domain": [0, 0.54]}}
    return style.figure(
        title_by("Schedules", results, along),
        " ".join(note for note, applies in notes.items() if applies),
        traces,
        xaxis=style.axis("Step", anchor=panel.get("yaxis", "y"), tickformat=",~d"),
        showlegend=parameter is not None,
        **axes,
    )


def _dot(line: Line, schedule: Schedule, transition: float | None) -> list[Trace]:
    if transition is None or transition > 1:
        return []
    dot = {"mode": "markers", "marker": {"size": 9, "color": line.colour}}
    place = {"x": [transition * schedule.steps], "y": [K]}
    hover = {"hovertemplate": "Transition at step %{x:,.0f}"}
    return [line.trace("transition") | dot | place | hover]


def _rate_axis(rates: list[Trace]) -> dict[str, Any]:
    """Logarithmic if some line would otherwise lie flat on the axis, as Adam's beside SGD's."""
    peaks = [peak for trace in rates if (peak := max(rate or 0 for rate in trace["y"]))]
    if not peaks or max(peaks) <= WIDEST_LINEAR * min(peaks):
        return style.axis("Rate", rangemode="tozero")
    ends = [math.log10(min(peaks) / 20), math.log10(2 * max(peaks))]
    return style.axis("Rate", type="log", range=ends, dtick=1, tickformat="~g")


def _planned_rate(schedule: Schedule) -> Trace:
    """The trainer takes each step's rate from the same function. Even a straight part has many
    points, since it curves on a logarithmic axis."""
    rising = [share * schedule.warmup_steps / schedule.steps for share in EVEN[::6]]
    steps = _steps(schedule, EVEN + rising)
    return {"x": steps, "y": [*map(schedule.rate, steps)]}


def _recorded_rate(results: Results, trial: TrialResult, schedule: Schedule) -> Trace:
    """A plugin's optimizer may scale or change its rate, so the line passes through the rates that
    a run recorded. Between records it follows the schedule, and it ends with the last one."""
    histories = (results.history(run) for run in trial.runs)
    recorded = ({int(r["step"] or 0): r[RATE] for r in each if RATE in r} for each in histories)
    if not (rates := next(filter(None, recorded), None)):
        return dict(GAP)
    unscheduled = [(rate or 0) / schedule.rate(step) for step, rate in rates.items()]
    wanted = {*_planned_rate(schedule)["x"], *evenly([*rates], MOST_POINTS)}
    steps = sorted(step for step in wanted if step <= max(rates))
    values = np.interp(steps, [*rates], unscheduled) * [*map(schedule.rate, steps)]
    return {"x": steps, "y": values.tolist()}


def _steps(schedule: Schedule, shares: list[float]) -> list[int]:
    """These shares of the run, and both sides of each corner."""
    turns = (schedule.switch_after, schedule.warmup_steps, schedule.drop_after)
    corners = {1, schedule.steps, *(at + side for at in turns if at for side in (0, 1))}
    steps = corners | {round(share * schedule.steps) for share in shares}
    return sorted(step for step in steps if 1 <= step <= schedule.steps)
