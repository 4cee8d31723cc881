"""The pages, and the parts of them that the browser fetches again as things change."""

from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from tsgd_api.routes.inputs import Id, Offset, Service
from tsgd_dashboards import pages
from tsgd_sweep.presets import presets

router = APIRouter(include_in_schema=False, default_response_class=HTMLResponse)


def install(app: FastAPI) -> None:
    app.include_router(router)
    app.mount("/static", StaticFiles(packages=[("tsgd_dashboards", "static")]))
    app.mount("/plotly", StaticFiles(packages=[("plotly", "package_data")]))


@router.get("/")
def home(service: Service, offset: Offset = 0) -> str:
    return pages.home(overview(service, offset), presets(), offset)


@router.get("/parts/overview")
def overview(service: Service, offset: Offset = 0) -> str:
    sweeps = service.status.sweeps("/", pages.ROWS, offset)
    return pages.overview(sweeps, service.status.workers(), offset)


@router.get("/sweeps/{sweep_id}")
def sweep(sweep_id: Id, service: Service) -> str:
    return pages.sweep(service.status.sweep(sweep_id, "/"), service.results(sweep_id))


@router.get("/sweeps/{sweep_id}/parts/status")
def sweep_status(sweep_id: Id, service: Service) -> str:
    return pages.status(service.status.sweep(sweep_id, "/"))


@router.get("/sweeps/{sweep_id}/parts/levels")
def sweep_levels(sweep_id: Id, parameter: str, service: Service) -> str:
    return pages.levels(service.results(sweep_id), parameter)


@router.get("/sweeps/{sweep_id}/parts/runs")
def sweep_runs(sweep_id: Id, service: Service, offset: Offset = 0) -> str:
    runs = service.status.runs(sweep_id, pages.ROWS, offset)
    return pages.runs(service.status.sweep(sweep_id, "/"), runs, offset)


@router.get("/docs")
def docs(request: Request) -> str:
    return pages.api_docs(request.app.openapi())
