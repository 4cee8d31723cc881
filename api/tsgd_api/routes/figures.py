"""A sweep's figures, as Plotly JSON."""

from fastapi import APIRouter

from tsgd_api.routes.inputs import Id, Limit, Offset, Service
from tsgd_dashboards import catalog
from tsgd_dashboards.style import Figure
from tsgd_sweep.views import Page

router = APIRouter(tags=["Figures"])


@router.get("/sweeps/{sweep_id}/figures")
def list_figures(
    sweep_id: Id, service: Service, limit: Limit = 100, offset: Offset = 0
) -> Page[str]:
    """The names of the figures that this sweep supports."""
    return Page.of(list(catalog.figures(service.results(sweep_id).spec)), limit, offset)


@router.get("/sweeps/{sweep_id}/figures/{name:path}")
def get_figure(sweep_id: Id, name: str, service: Service) -> Figure:
    """One figure, for `plotly.io.from_json` or `Plotly.newPlot`."""
    return catalog.draw(service.results(sweep_id), name)
