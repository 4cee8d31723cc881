"""The pages, and the parts of them that the browser fetches again as things change."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, FastAPI, Query, Request
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from tsgd_api.routes.datasets import Reading, preview_dataset
from tsgd_api.routes.inputs import UPLOAD, Id, Offset, Service, Upload, Viewed
from tsgd_api.routes.results import SweepIds
from tsgd_api.sharing import shared
from tsgd_dashboards import export, pages
from tsgd_dashboards.paper.sections import Section, section_for
from tsgd_sweep.contract.views import RunQuery
from tsgd_sweep.errors import NotFound, quoted
from tsgd_sweep.planning.presets import presets
from tsgd_sweep.workloads.image.experiments import EXPERIMENTS

router = APIRouter(include_in_schema=False, default_response_class=HTMLResponse)


def install(app: FastAPI) -> None:
    app.include_router(router)
    app.mount("/static", StaticFiles(packages=[("tsgd_dashboards", "static")]))
    app.mount("/plotly", StaticFiles(packages=[("plotly", "package_data")]))


def _part(request: Request, sweep_id: int, render: Callable[[], str]) -> HTMLResponse:
    return HTMLResponse(shared(request, sweep_id, lambda: render().encode()))


@router.get("/")
def home(service: Service) -> str:
    return pages.home(overview(service), presets())


@router.get("/parts/overview")
def overview(service: Service, offset: Offset = 0) -> str:
    sweeps = service.status.sweeps("/", pages.ROWS, offset)
    return pages.overview(sweeps, service.status.workers(), offset)


@router.get("/sweeps/{sweep_id}")
def sweep(sweep_id: Id, service: Service) -> str:
    return pages.sweep(service.status.sweep(sweep_id, "/"), service.results(sweep_id), export.FILES)


@router.get("/sweeps/{sweep_id}/parts/status")
async def sweep_status(sweep_id: Id, request: Request) -> str:
    return pages.status(await request.app.state.watcher.look(sweep_id, str(request.base_url)))


@router.get("/sweeps/{sweep_id}/parts/answer")
def sweep_answer(sweep_id: Id, view: Viewed, service: Service, request: Request) -> HTMLResponse:
    return _part(request, sweep_id, lambda: pages.answer(view.of(service.results(sweep_id))))


@router.get("/sweeps/{sweep_id}/parts/levels/{parameter}")
def sweep_levels(
    sweep_id: Id, parameter: str, view: Viewed, service: Service, request: Request
) -> HTMLResponse:
    return _part(
        request, sweep_id, lambda: pages.levels(view.of(service.results(sweep_id)), parameter)
    )


@router.get("/sweeps/{sweep_id}/parts/runs")
def sweep_runs(
    sweep_id: Id, wanted: Annotated[RunQuery, Query()], service: Service, request: Request
) -> HTMLResponse:
    def render() -> str:
        query = wanted.model_copy(update={"limit": pages.ROWS})
        return pages.runs(
            service.status.sweep(sweep_id, "/"), service.status.runs(sweep_id, query), query
        )

    return _part(request, sweep_id, render)


@router.get("/runs/{run_id}")
def run(run_id: Id, service: Service) -> str:
    detail = service.status.run(run_id)
    return pages.run(detail, service.status.sweep(detail.sweep, "/"), service.results(detail.sweep))


@router.get("/runs/{run_id}/parts/facts")
def run_facts(run_id: Id, service: Service) -> str:
    detail = service.status.run(run_id)
    return pages.run_facts(detail, service.status.sweep(detail.sweep, "/"))


@router.get("/runs/{run_id}/parts/log")
def run_log(run_id: Id, service: Service) -> str:
    return pages.log(service.status.log(run_id))


@router.get("/data")
def data(service: Service) -> str:
    return pages.data(service.datasets.described())


@router.get("/parts/datasets")
def data_list(service: Service) -> str:
    return pages.data(service.datasets.described(), "parts/datasets")


@router.post("/parts/dataset-preview", **UPLOAD)
def data_preview(options: Annotated[Reading, Query()], upload: Upload) -> str:
    return pages.data_preview(preview_dataset(options, upload))


@router.get("/compare")
def compare(service: Service, sweep: Annotated[SweepIds, Query()] = ()) -> str:
    listed = service.status.sweeps("/", 200, 0).items
    return pages.compare(listed, {sweep_id: service.results(sweep_id) for sweep_id in sweep})


def _section(service: Service, preset: str) -> Section:
    candidates = service.status.of_paper(preset)
    return section_for(preset, ((sweep_id, service.results(sweep_id)) for sweep_id in candidates))


@router.get("/paper")
def paper(service: Service) -> str:
    return pages.paper([_section(service, preset) for preset in EXPERIMENTS])


@router.get("/paper/parts/{preset}")
def paper_section(preset: str, service: Service) -> str:
    if preset not in EXPERIMENTS:
        raise NotFound(f"The paper has no experiment {quoted(preset)}.")
    section = _section(service, preset)
    view = None if section.sweep_id is None else service.status.sweep(section.sweep_id, "/")
    return pages.paper_section(section, view)


@router.get("/docs")
def docs(request: Request) -> str:
    return pages.api_docs(request.app.openapi())
