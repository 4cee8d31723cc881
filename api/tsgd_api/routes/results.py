"""What a sweep found: the answer, figures and exports."""

import functools
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field
from pydantic_core import to_json

from tsgd_api.routes.inputs import BaseUrl, Id, Limit, Offset, Service, Viewed
from tsgd_api.sharing import shared
from tsgd_dashboards import export
from tsgd_dashboards.figures import curves, selection, style
from tsgd_dashboards.figures.style import Figure
from tsgd_dashboards.view import Reading, View
from tsgd_sweep import limits
from tsgd_sweep.analysis.sensitivity import sensitivity
from tsgd_sweep.contract.findings import Sensitivity
from tsgd_sweep.contract.views import Page
from tsgd_sweep.errors import NotFound, quoted, suggest

SweepIds = Annotated[
    tuple[Annotated[int, Field(ge=0, le=limits.LARGEST_ID)], ...],
    Field(max_length=len(style.DISTINCT)),
]

router = APIRouter(tags=["Results"])


class Comparison(View, frozen=True):
    sweep: SweepIds = Field(min_length=1, description="A sweep's id; repeatable")


@router.get("/sweeps/{sweep_id}/sensitivity")
def get_sensitivity(
    sweep_id: Id, reading: Annotated[Reading, Query()], service: Service
) -> Sensitivity:
    """How much each swept parameter matters. The query asks again, with no new training."""
    return sensitivity(reading.of(service.results(sweep_id)))


@router.get("/sweeps/{sweep_id}/figures")
def list_figures(
    sweep_id: Id, service: Service, limit: Limit = 100, offset: Offset = 0
) -> Page[str]:
    """The names of the figures that this sweep's design supports."""
    return Page.of(list(selection.figures(service.results(sweep_id))), limit, offset)


@router.get("/sweeps/{sweep_id}/figures/{name:path}", response_model=Figure)
def get_figure(
    sweep_id: Id, name: str, view: Viewed, service: Service, request: Request
) -> Response:
    """One figure, for `plotly.io.from_json` or `Plotly.newPlot`."""

    def draw() -> bytes:
        return to_json(selection.draw(service.results(sweep_id), name, view), inf_nan_mode="null")

    return Response(shared(request, sweep_id, draw), media_type="application/json")


@router.get("/runs/{run_id}/figures/{metric:path}")
def get_run_figure(run_id: Id, metric: str, view: Viewed, service: Service) -> Figure:
    """One run's curve."""
    run = service.status.run(run_id)
    return curves.of_run(run, service.status.sweep(run.sweep, "").labels, metric, view)


@router.get("/comparison/{metric:path}")
def get_comparison(metric: str, wanted: Annotated[Comparison, Query()], service: Service) -> Figure:
    """The curves of several sweeps' best trials."""
    return curves.of_sweeps(
        {each: wanted.of(service.results(each)) for each in wanted.sweep}, metric, wanted
    )


@router.get("/sweeps/{sweep_id}/export")
def list_exports(
    sweep_id: Id, service: Service, limit: Limit = 100, offset: Offset = 0
) -> Page[str]:
    """The names of the files that a sweep can be exported as."""
    service.status.revision(sweep_id)
    return Page.of(list(export.FILES), limit, offset)


@router.get("/sweeps/{sweep_id}/export/{file}", response_class=StreamingResponse)
def get_export(
    sweep_id: Id, file: str, view: Viewed, service: Service, base_url: BaseUrl
) -> Response:
    """report.html, runs.csv, curves.csv, tables.md, tables.tex or sweep.yaml."""
    if file not in export.FILES:
        raise NotFound(f"There is no export {quoted(file)}. {suggest(file, export.FILES)}")
    media_type, write = export.FILES[file]
    sweep, results = service.status.sweep(sweep_id, base_url), view.of(service.results(sweep_id))
    runs, reader = functools.partial(service.status.all_runs, sweep_id), service.results
    content = write(
        export.Exportable(sweep, results, view, runs, reader.how_trained, reader.records_as_text)
    )
    disposition = {"Content-Disposition": f'attachment; filename="sweep-{sweep_id}-{file}"'}
    return StreamingResponse(content, media_type=media_type, headers=disposition)
