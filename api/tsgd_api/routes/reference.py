"""What sweeps can be made from: presets, workloads, parts and Table 6. And how the service is."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import PlainTextResponse
from prometheus_client import generate_latest

from tsgd_api.routes.inputs import Limit, Offset, Service
from tsgd_sweep.contract.schemas import PartKind, PartSchema, WorkloadSchema
from tsgd_sweep.contract.views import Page, Preset
from tsgd_sweep.errors import Unavailable
from tsgd_sweep.planning.presets import presets
from tsgd_sweep.workloads.image import transition
from tsgd_sweep.workloads.image.models import TORCHVISION_MODELS
from tsgd_sweep.workloads.image.parameters import convert
from tsgd_sweep.workloads.image.parts import OWN_PARTS
from tsgd_sweep.workloads.image.transition import PAPER_STEPS, TransitionPoint

Steps = Annotated[int, Query(ge=1, le=10**12, description="The run's length in optimizer steps")]

router = APIRouter(tags=["Catalog"])
monitoring = APIRouter(tags=["Monitoring"])


@router.get("/health")
def health(service: Service) -> dict[str, str]:
    """200 when the database answers. It needs no token."""
    try:
        service.database.ping()
    except Unavailable:
        # Anyone may ask, and the cause names hosts and users.
        raise Unavailable("The database is unavailable.") from None
    return {"status": "ok"}


@monitoring.get("/metrics", response_class=PlainTextResponse)
def metrics(service: Service) -> PlainTextResponse:
    """Queue depth, throughput and the workers' health, for Prometheus."""
    content = generate_latest(service.monitoring.registry)
    return PlainTextResponse(content, media_type="text/plain; version=0.0.4")


@router.get("/presets")
def list_presets(limit: Limit = 100, offset: Offset = 0) -> Page[Preset]:
    """The sweep files that ship with the service."""
    return Page.of(presets(), limit, offset)


@router.get("/workloads")
def list_workloads(
    service: Service, limit: Limit = 100, offset: Offset = 0
) -> Page[WorkloadSchema]:
    """Each workload's parameters: the built-in ones, and those that workers have offered."""
    return Page.of(list(service.sweeps.catalog().workloads.values()), limit, offset)


@router.get("/models")
def list_models(service: Service, limit: Limit = 100, offset: Offset = 0) -> Page[PartSchema]:
    """The models of `image` with their parameters: the paper's, plugins' and torchvision's."""
    return Page.of([*_parts(service, "model"), *TORCHVISION_MODELS.values()], limit, offset)


@router.get("/optimizers")
def list_optimizers(service: Service, limit: Limit = 100, offset: Offset = 0) -> Page[PartSchema]:
    """The optimizers of `image` with their parameters: the built-in ones and plugins'."""
    return Page.of(_parts(service, "optimizer"), limit, offset)


def _parts(service: Service, kind: PartKind) -> list[PartSchema]:
    plugins = service.sweeps.catalog().parts.values()
    return [*OWN_PARTS[kind].values(), *(part for part in plugins if part.kind == kind)]


@router.get("/transition-table")
def transition_table(steps: Steps = PAPER_STEPS) -> list[TransitionPoint]:
    """Table 6 for a run of any length."""
    return transition.transition_table(steps)


@router.get("/transition")
def convert_transition(
    steps: Steps = PAPER_STEPS,
    share: Annotated[str | None, Query(alias="transition", description="Such as 3/8")] = None,
    gamma: str | None = None,
) -> TransitionPoint:
    """γ from a transition, or the transition from γ."""
    return convert(steps, share, gamma)
