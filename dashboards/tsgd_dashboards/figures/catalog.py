"""Which figures a sweep has: only those that its design supports."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tsgd_dashboards.figures import curves, effects, space
from tsgd_dashboards.figures.schedules import schedules
from tsgd_dashboards.figures.style import Figure
from tsgd_dashboards.view import View
from tsgd_sweep.analysis.results import Results
from tsgd_sweep.errors import NotFound, quoted, suggest
from tsgd_sweep.spec import SAMPLED, Spec

SCHEDULED = {None, "variant", "optimizer", "epochs", "gamma", "transition", "ur", "lr"}
SCHEDULED |= {"learning_rate", "step_lr", "switch", "nu"}


@dataclass(frozen=True)
class Entry:
    plot: Callable[[Results, View], Figure]
    # Where it goes on the page: "curves" or "beside" under a parameter, or "overview".
    place: str = "overview"
    parameter: str | None = None


def metrics_of(spec: Spec) -> list[str]:
    return list(dict.fromkeys([spec.metric.name, *spec.workload.metrics[:3]]))


def figures(spec: Spec) -> dict[str, Entry]:
    entries = {}
    parameters: list[str | None] = [*spec.swept]
    for parameter in parameters or [None]:
        by = f"_by_{parameter}" if parameter else ""
        for metric in metrics_of(spec):
            plot = partial(curves.by_value, parameter=parameter, metric=metric)
            entries[f"{metric}{by}"] = Entry(plot, "curves", parameter)
        if parameter:
            name = "final_result" if "result" in metrics_of(spec) else "result"
            entries[f"{name}{by}"] = Entry(
                partial(effects.result, parameter=parameter), "beside", parameter
            )
        if spec.is_image and parameter in SCHEDULED:
            entries[f"schedules{by}"] = Entry(
                partial(schedules, parameter=parameter), "beside", parameter
            )
    sampled, several = spec.method in SAMPLED, len(spec.swept) > 1
    crossed = several and spec.method != "one_at_a_time"
    overview = {
        "history": (sampled and spec.method != "saltelli", space.history),
        "tornado": (several and not sampled, effects.tornado),
        # A grid with infeasible cells has no shares: they would depend on the order of its terms.
        "shares": (crossed and (sampled or spec.is_independent("lr")), effects.shares),
        "map": (crossed, space.scatter_map if sampled else space.heat_map),
        "parallel": (crossed and (sampled or len(spec.swept) > 2), space.parallel),
    }
    return entries | {
        name: Entry(plot) for name, (supported, plot) in overview.items() if supported
    }


def draw(results: Results, name: str, view: View | None = None) -> Figure:
    entries, view = figures(results.spec), view or View()
    if name not in entries:
        raise NotFound(f"This sweep has no figure {quoted(name)}. {suggest(name, entries)}")
    return entries[name].plot(results.summarised(view.summary), view)
