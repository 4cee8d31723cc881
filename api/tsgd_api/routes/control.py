"""Acting on a sweep."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from tsgd_api.routes.inputs import SWEEP_FILE, BaseUrl, Body, Id, Service
from tsgd_sweep.contract.views import Adjustment, SweepView
from tsgd_sweep.limits import MESSAGE_BYTES, RUNS
from tsgd_sweep.planning import checking, sweepfile

router = APIRouter(tags=["Control"])


class Budget(BaseModel, extra="forbid"):
    max_runs: int | None = Field(default=None, ge=1, le=RUNS)


@router.post("/sweeps/{sweep_id}/pause")
def pause(sweep_id: Id, service: Service, base_url: BaseUrl) -> SweepView:
    """Have its runs checkpoint and give their devices up."""
    service.control.pause(sweep_id)
    return service.status.sweep(sweep_id, base_url)


@router.post("/sweeps/{sweep_id}/resume")
def resume(sweep_id: Id, service: Service, base_url: BaseUrl) -> SweepView:
    """Go on after a pause."""
    service.control.resume(sweep_id)
    return service.status.sweep(sweep_id, base_url)


@router.post("/sweeps/{sweep_id}/cancel")
def cancel(sweep_id: Id, service: Service, base_url: BaseUrl) -> SweepView:
    """End it. Its finished runs are kept."""
    service.control.cancel(sweep_id)
    return service.status.sweep(sweep_id, base_url)


@router.post("/sweeps/{sweep_id}/retry")
def retry(sweep_id: Id, service: Service, base_url: BaseUrl) -> SweepView:
    """Queue its failed and cancelled runs again. With no result yet, it takes the present code."""
    service.control.retry(sweep_id)
    return service.status.sweep(sweep_id, base_url)


@router.post("/sweeps/{sweep_id}/rerun", status_code=201)
def rerun(sweep_id: Id, service: Service, base_url: BaseUrl) -> SweepView:
    """Queue a new sweep with the same settings, on the code as it is now."""
    return service.status.sweep(service.sweeps.rerun(sweep_id), base_url)


@router.post("/sweeps/{sweep_id}/extend", **SWEEP_FILE)
def extend(sweep_id: Id, content: Body, service: Service, base_url: BaseUrl) -> SweepView:
    """Add to it. The body has seeds or trials (how many more), or parameters' new values."""
    service.control.extend(sweep_id, content)
    return service.status.sweep(sweep_id, base_url)


@router.post("/sweeps/{sweep_id}/settle", **SWEEP_FILE)
def settle(
    sweep_id: Id,
    content: Body,
    query: Annotated[Budget, Query()],
    service: Service,
    base_url: BaseUrl,
) -> SweepView:
    """Add seeds where they decide a verdict, until all are settled. The body or the query can give
    max_runs: how many runs the sweep may have in all."""
    given = checking.parse_max_runs(sweepfile.read(content)) if content.strip() else None
    service.control.settle(sweep_id, given or query.max_runs)
    return service.status.sweep(sweep_id, base_url)


@router.patch("/sweeps/{sweep_id}", max_body_size=MESSAGE_BYTES)
def adjust(sweep_id: Id, changes: Adjustment, service: Service, base_url: BaseUrl) -> SweepView:
    """Change its priority, its budget, or what it is judged by."""
    service.control.adjust(sweep_id, changes)
    return service.status.sweep(sweep_id, base_url)


@router.delete("/sweeps/{sweep_id}", status_code=204)
def delete(sweep_id: Id, service: Service) -> None:
    """Remove it, with its runs, its study and its files."""
    service.control.delete(sweep_id)
