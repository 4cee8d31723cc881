"""What sweeps can be made from: presets, workloads, data sets and Table 6."""

from typing import Annotated

from fastapi import APIRouter, Query

from tsgd_api.routes.inputs import Limit, Offset, Service, Upload, raw_body
from tsgd_sweep import transition
from tsgd_sweep.errors import Unavailable
from tsgd_sweep.image import convert
from tsgd_sweep.presets import presets
from tsgd_sweep.protocol import Dataset
from tsgd_sweep.transition import PAPER_STEPS, TransitionPoint
from tsgd_sweep.views import Page, Preset
from tsgd_sweep.workload import WorkloadSchema

Steps = Annotated[int, Query(ge=1, le=10**12, description="The run's length in optimizer steps")]

router = APIRouter(tags=["Catalog"])


@router.get("/health")
def health(service: Service) -> dict[str, str]:
    """200 when the database answers. It needs no token."""
    try:
        service.database.ping()
    except Unavailable:
        # Anyone may ask, and the cause names hosts and users.
        raise Unavailable("The database is unavailable.") from None
    return {"status": "ok"}


@router.get("/presets")
def list_presets(limit: Limit = 100, offset: Offset = 0) -> Page[Preset]:
    """The sweep files that ship with the service."""
    return Page.of(presets(), limit, offset)


@router.get("/workloads")
def list_workloads(
    service: Service, limit: Limit = 100, offset: Offset = 0
) -> Page[WorkloadSchema]:
    """Each workload's parameters: `image`, and those that workers have offered."""
    return Page.of(list(service.sweeps.workloads().values()), limit, offset)


@router.get("/datasets")
def list_datasets(service: Service, limit: Limit = 100, offset: Offset = 0) -> Page[Dataset]:
    """Standard and added data sets."""
    return Page.of(list(service.datasets.all().values()), limit, offset)


@router.put("/datasets/{name}", openapi_extra=raw_body("application/octet-stream"))
def add_dataset(name: str, upload: Upload, service: Service) -> Dataset:
    """Add or replace a data set. The body is an .npz, CIFAR's tarball, or a zip of IDX files."""
    return service.datasets.add(name, upload)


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
