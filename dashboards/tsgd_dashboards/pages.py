"""The pages and their parts, as HTML."""

from collections.abc import Iterable, Mapping, Sequence
from importlib import resources
from typing import Any, NamedTuple, get_args

import jinja2
from markupsafe import Markup
from pydantic_core import to_json

from tsgd_dashboards import answers, phrases, tables
from tsgd_dashboards.figures import bounds, selection
from tsgd_dashboards.paper.sections import Section
from tsgd_dashboards.view import View
from tsgd_sweep import limits
from tsgd_sweep.analysis.results import Results
from tsgd_sweep.analysis.sensitivity import sensitivity
from tsgd_sweep.analysis.slices import values_of
from tsgd_sweep.contract import views
from tsgd_sweep.contract.datasets import DatasetPreview, DatasetView
from tsgd_sweep.contract.labels import MISSING
from tsgd_sweep.contract.views import Page, RunDetail, RunQuery, RunView, SweepView
from tsgd_sweep.workloads.image.transition import PAPER_STEPS

ROWS = 50
MOST_RUN_FIGURES = 12
MOST_CLASSES = 200
MOST_CHIPS = 24

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("tsgd_dashboards"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals.update(
    phrases=phrases,
    MISSING=MISSING,
    answers=answers,
    ROWS=ROWS,
    MOST_CHIPS=MOST_CHIPS,
    RUN_STATES=get_args(views.RunState),
)
_templates.filters["label"] = lambda name, sweep: sweep.labels.name(name)


def _render(template: str, /, **context: Any) -> Markup:
    return Markup(_templates.get_template(f"{template}.html").render(context))


def home(overview_part: str, presets: Iterable[views.Preset]) -> str:
    return _render("home", overview=overview_part, presets=list(presets), steps=PAPER_STEPS)


def overview(sweeps: Page[SweepView], workers: list[views.WorkerView], offset: int) -> str:
    return _render("parts/overview", sweeps=sweeps, workers=workers, offset=offset)


def sweep(view: SweepView, results: Results, files: Iterable[str]) -> str:
    spec = results.spec
    is_crossed = spec.strategy.is_crossed and len(spec.swept) > 1
    return _render(
        "sweep",
        sweep=view,
        spec=spec,
        choices=_metric_choices(results),
        figures=selection.figures(results),
        holds={name: values_of(results, name) for name in spec.swept} if is_crossed else {},
        steps=(results.trials[0].params if results.trials else {}).get("steps", PAPER_STEPS),
        files=list(files),
        awaits_metrics=not spec.workload.metrics and not view.runs["complete"],
    )


class MetricChoice(NamedTuple):
    name: str
    has_goal: bool
    tolerance: float | None  # If it is known before the runs are read.


def _metric_choices(results: Results) -> list[MetricChoice]:
    """What a reader can judge the sweep by, starting with its own metric."""
    spec, choices = results.spec, []
    for name in dict.fromkeys([spec.metric.name, *selection.reported_metrics(results)]):
        kind, aim = spec.labels.kind(name), spec.aim_for(name)
        tolerance = aim.tolerance if aim else None
        has_goal = bool(aim or kind.goal) or name in (
            spec.workload.metric,
            spec.workload.search_metric,
        )
        usual = kind.tolerance if kind.is_percent else None
        choices.append(MetricChoice(name, has_goal, usual if tolerance is None else tolerance))
    return choices


def report(
    sweep: SweepView, results: Results, view: View, provenance: Sequence[str], sweep_file: str
) -> str:
    """The sweep's page with all that it needs inside it."""
    static, figures = resources.files("tsgd_dashboards") / "static", selection.figures(results)
    files = {
        "style": static / "style.css",
        "plotly": resources.files("plotly") / "package_data" / "plotly.min.js",
        "draw": static / "draw.js",
    }
    return _render(
        "report",
        sweep=sweep,
        spec=results.spec,
        figures=figures,
        drawn={
            name: to_json(entry.plot(results, view), inf_nan_mode="null").decode()
            for name, entry in figures.items()
        },
        answer=answer(results, with_button=False),
        tables={name: levels(results, name) for name in results.spec.swept},
        provenance=provenance,
        sweep_file=sweep_file,
        **{name: Markup(file.read_text(encoding="utf-8")) for name, file in files.items()},
    )


def status(view: SweepView) -> str:
    return _render("parts/status", sweep=view)


def answer(results: Results, with_button: bool = True) -> str:
    found = sensitivity(results)
    can_settle = with_button and found.final and found.more_runs and not found.held
    return _render("parts/answer", found=found, can_settle=can_settle, place=bounds.place)


def levels(results: Results, parameter: str) -> str:
    return _render("parts/table", table=tables.levels(results, parameter))


def runs(view: SweepView, page: Page[RunView], query: RunQuery) -> str:
    return _render("parts/runs", sweep=view, runs=page, query=query)


def run(detail: RunDetail, view: SweepView, results: Results) -> str:
    reported = [
        name for record in detail.history for name in record if name not in ("epoch", "step")
    ]
    metrics = list(dict.fromkeys([*selection.metrics_of(results), *reported]))
    shown = metrics[: MOST_RUN_FIGURES * results.spec.workload.curves]
    return _render("run", run=detail, sweep=view, metrics=shown)


def log(text: str) -> str:
    return _render("parts/log", text=text)


def data(datasets: Sequence[DatasetView], template: str = "data") -> str:
    return _render(
        template, datasets=datasets, most_classes=MOST_CLASSES, most_side=limits.IMAGE_SIDE
    )


def data_preview(seen: DatasetPreview) -> str:
    return _render("parts/dataset_preview", seen=seen, most_classes=MOST_CLASSES)


def run_facts(detail: RunDetail, view: SweepView) -> str:
    return _render("parts/run", run=detail, sweep=view)


def compare(sweeps: Sequence[SweepView], chosen: Mapping[int, Results]) -> str:
    with_curves = (each for each in chosen.values() if each.spec.workload.curves)
    metrics = dict.fromkeys(name for each in with_curves for name in selection.metrics_of(each))
    return _render(
        "compare", sweeps=sweeps, chosen=chosen, metrics=metrics, table=tables.comparison(chosen)
    )


def paper(sections: Sequence[Section]) -> str:
    return _render("paper", sections=sections)


def paper_section(section: Section, view: SweepView | None) -> str:
    return _render("parts/experiment", section=section, sweep=view)


def api_docs(openapi: Mapping[str, Any]) -> str:
    routes = [
        {"method": method.upper(), "path": path, **operation}
        for path, operations in openapi["paths"].items()
        for method, operation in operations.items()
    ]
    return _render("docs", routes=routes, schemas=openapi["components"]["schemas"])


def error(status_code: int, detail: str) -> str:
    return _render("error", status=status_code, detail=detail)
