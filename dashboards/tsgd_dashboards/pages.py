"""The pages and their parts, as HTML."""

from collections.abc import Iterable, Mapping
from typing import Any

import jinja2
from markupsafe import Markup

from tsgd_dashboards import catalog, labels, tables
from tsgd_sweep.analysis.results import Results
from tsgd_sweep.transition import PAPER_STEPS
from tsgd_sweep.views import OPEN, Page, Preset, RunView, SweepView, WorkerView

ROWS = 50

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("tsgd_dashboards"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals.update(labels=labels, ROWS=ROWS, OPEN=OPEN)
_templates.filters["label"] = labels.name


def _render(template: str, /, **context: Any) -> Markup:
    return Markup(_templates.get_template(f"{template}.html").render(context))


def home(overview_part: str, presets: Iterable[Preset], offset: int) -> str:
    return _render(
        "home", overview=overview_part, presets=list(presets), offset=offset, steps=PAPER_STEPS
    )


def overview(sweeps: Page[SweepView], workers: list[WorkerView], offset: int) -> str:
    return _render("parts/overview", sweeps=sweeps, workers=workers, offset=offset)


def sweep(view: SweepView, results: Results) -> str:
    first = results.trials[0].params if results.trials else {}
    return _render(
        "sweep",
        sweep=view,
        spec=results.spec,
        figures=catalog.figures(results.spec),
        steps=first.get("steps", PAPER_STEPS),
    )


def status(view: SweepView) -> str:
    return _render("parts/status", sweep=view)


def levels(results: Results, parameter: str) -> str:
    return _render("parts/levels", table=tables.levels(results, parameter))


def runs(view: SweepView, page: Page[RunView], offset: int) -> str:
    return _render("parts/runs", sweep=view, runs=page, offset=offset)


def api_docs(openapi: Mapping[str, Any]) -> str:
    routes = [
        {"method": method.upper(), "path": path, **operation}
        for path, operations in openapi["paths"].items()
        for method, operation in operations.items()
    ]
    return _render("docs", routes=routes, schemas=openapi["components"]["schemas"])


def error(status_code: int, detail: str) -> str:
    return _render("error", status=status_code, detail=detail)
