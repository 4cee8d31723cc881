"""Which figures a sweep has, and their names."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

from tsgd_dashboards import figures as plots
from tsgd_dashboards.style import Figure
from tsgd_sweep.analysis.results import Results
from tsgd_sweep.analysis.slices import Slice, slice_along
from tsgd_sweep.errors import NotFound, quoted, suggest
from tsgd_sweep.spec import Spec

SCHEDULED = (None, "variant", "optimizer", "gamma", "transition", "ur", "lr", "learning_rate", "step_lr", "switch", "nu", "epochs")


@dataclass(frozen=True)
class Entry:
    parameter: str | None
    is_curves: bool
    plot: Callable[[Results, Slice], Figure]


def figures(spec: Spec) -> dict[str, Entry]:
    metrics = dict.fromkeys([spec.metric.name, *spec.workload.metrics[:3]])
    entries = {}
    parameters: list[str | None] = [*spec.swept]
    for parameter in parameters or [None]:
        by = f"_by_{parameter}" if parameter else ""
        for metric in metrics:
            plot = functools.partial(plots.curves, metric=metric)
            entries[f"{metric}{by}"] = Entry(parameter, True, plot)
        if parameter:
            name = "final_result" if "result" in metrics else "result"
            entries[f"{name}{by}"] = Entry(parameter, False, plots.result)
        if spec.is_image and parameter in SCHEDULED:
            entries[f"schedules{by}"] = Entry(parameter, False, plots.schedules)
    return entries


def draw(results: Results, name: str) -> Figure:
    entries = figures(results.spec)
    if name not in entries:
        raise NotFound(f"This sweep has no figure {quoted(name)}. {suggest(name, entries)}")
    return entries[name].plot(results, slice_along(results, entries[name].parameter))
