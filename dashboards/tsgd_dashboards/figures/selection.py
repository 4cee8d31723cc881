"""Which figures a sweep has: only those that its design supports."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tsgd_dashboards.figures import bounds, curves, effects, finals, space
from tsgd_dashboards.figures.schedules import schedules
from tsgd_dashboards.figures.style import Figure
from tsgd_dashboards.view import View
from tsgd_sweep.analysis.curves import POSITIONS
from tsgd_sweep.analysis.results import Results
from tsgd_sweep.errors import NotFound, quoted, suggest

MOST_UNNAMED = 6


@dataclass(frozen=True)
class Entry:
    plot: Callable[[Results, View], Figure]
    # Where it goes on the page: "curves" or "beside" under a parameter, or "overview".
    place: str = "overview"
    parameter: str | None = None


def reported_metrics(results: Results) -> list[str]:
    """Those that a complete run reported, or until there is one, those that the workload names."""

    def reported() -> list[str]:
        ended = (run for trial in results.trials for run in trial.runs if run.state == "complete")
        records = (record for run in itertools.islice(ended, 1) for record in results.history(run))
        return [
            *dict.fromkeys(name for record in records for name in record if name not in POSITIONS)
        ]

    return results.derived("reported", reported) or results.spec.workload.metrics


def metrics_of(results: Results) -> list[str]:
    """The metrics that get figures."""
    spec = results.spec
    others = spec.workload.metrics[:3] or reported_metrics(results)[:MOST_UNNAMED]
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
        if parameter in spec.hooks.scheduled:
            entries[f"schedules{by}"] = Entry(
                partial(schedules, parameter=parameter), "beside", parameter
            )
    sampled, several = spec.strategy.is_sampled, len(spec.swept) > 1
    overview = {
        "settling": (spec.max_runs is not None, bounds.settling),
        "history": (True, space.history),
        "tornado": (several, effects.tornado),
        # A grid with infeasible cells has no shares: they would depend on the order of its terms.
        "shares": (several and (sampled or not spec.overlapping), effects.shares),
        "map": (several, space.scatter_map if sampled else space.heat_map),
        "parallel": (several and (sampled or len(spec.swept) > 2), space.parallel),
    }
    # The first leads the page. Without curves, that is the map, as SVMs' users know it.
    names = sorted(spec.strategy.figures, key=lambda name: spec.workload.curves or name != "map")
    offered = ((name, *overview[name]) for name in ["settling", *names])
    return entries | {name: Entry(plot) for name, is_offered, plot in offered if is_offered}


def draw(results: Results, name: str, view: View | None = None) -> Figure:
    """The figures of the sweep's own metric stay on offer when a reader asks for another."""
    asked = (view := view or View()).of(results)
    entries = figures(results) | figures(asked)
    if name not in entries:
        raise NotFound(f"This sweep has no figure {quoted(name)}. {suggest(name, entries)}")
    return entries[name].plot(asked, view)
