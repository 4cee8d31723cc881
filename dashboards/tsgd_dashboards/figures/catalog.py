"""Which figures a sweep has: only those that its design supports."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tsgd_dashboards.figures import curves, effects, finals, space
from tsgd_dashboards.figures.schedules import schedules
from tsgd_dashboards.figures.style import Figure
from tsgd_dashboards.view import View
from tsgd_sweep.analysis.curves import POSITIONS
from tsgd_sweep.analysis.results import Results
from tsgd_sweep.errors import NotFound, quoted, suggest
from tsgd_sweep.spec import SAMPLED

SCHEDULED = {None, "variant", "optimizer", "epochs", "gamma", "transition", "ur", "lr"}
SCHEDULED |= {"learning_rate", "step_lr", "switch", "nu"}
MOST_UNNAMED = 6


@dataclass(frozen=True)
class Entry:
    plot: Callable[[Results, View], Figure]
    # Where it goes on the page: "curves" or "beside" under a parameter, or "overview".
    place: str = "overview"
    parameter: str | None = None


def metrics_of(results: Results) -> list[str]:
    """The first few that the workload names, or else that one of its runs has reported."""
    spec = results.spec

    def reported() -> list[str]:
        ended = (run for trial in results.trials for run in trial.runs if run.state == "complete")
        records = (record for run in itertools.islice(ended, 1) for record in results.history(run))
        names = dict.fromkeys(
            name for record in records for name in record if name not in POSITIONS
        )
        return [*names][:MOST_UNNAMED]

    others = spec.workload.metrics[:3] or results.derived("reported", reported)
    return list(dict.fromkeys([spec.metric.name, *others]))


def figures(results: Results) -> dict[str, Entry]:
    spec, metrics, entries = results.spec, metrics_of(results), {}
    parameters: list[str | None] = [*spec.swept]
    for parameter in parameters or [None] * spec.workload.curves:
        by = f"_by_{parameter}" if parameter else ""
        draw = curves.by_value if spec.workload.curves else finals.by_value
        for metric in metrics:
            plot = partial(draw, parameter=parameter, metric=metric)  # type: ignore[arg-type]
            entries[f"{metric}{by}"] = Entry(plot, "curves", parameter)
        if parameter:
            name = "final_result" if "result" in metrics else "result"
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
    # The first leads the page. For an SVM, that is the map that its users know.
    overview = overview if spec.workload.curves else {"map": overview["map"]} | overview
    return entries | {
        name: Entry(plot) for name, (supported, plot) in overview.items() if supported
    }


def draw(results: Results, name: str, view: View | None = None) -> Figure:
    entries, view = figures(results), view or View()
    if name not in entries:
        raise NotFound(f"This sweep has no figure {quoted(name)}. {suggest(name, entries)}")
    return entries[name].plot(results.summarised(view.summary), view)
