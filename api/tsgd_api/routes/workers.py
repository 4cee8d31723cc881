"""The routes that workers use, and the list of them."""

from typing import Annotated

import anyio
from fastapi import APIRouter, Header, Response
from fastapi.responses import FileResponse

from tsgd_api.routes.inputs import Id, Limit, Offset, Service, Upload, raw_body
from tsgd_sweep.limits import MESSAGE_BYTES
from tsgd_sweep.protocol import (
    Checkpoint,
    Claim,
    ClaimRequest,
    Digest,
    Heartbeat,
    Position,
    Renewal,
    Report,
    Token,
)
from tsgd_sweep.views import Page, WorkerView

CHECKPOINT = "/runs/{run_id}/checkpoints/{digest}"
# Claims have threads of their own, so those that wait for a sampler hold up nothing else.
CLAIMING = anyio.CapacityLimiter(16)

router = APIRouter(tags=["Workers"])


@router.get("/workers")
def list_workers(service: Service, limit: Limit = 100, offset: Offset = 0) -> Page[WorkerView]:
    """The workers that are connected."""
    return Page.of(service.status.workers(), limit, offset)


@router.put("/workers/{worker_id}", max_body_size=MESSAGE_BYTES)
def heartbeat(worker_id: Token, beat: Heartbeat, service: Service) -> Renewal:
    """A worker offers its workloads, and renews its leases."""
    return service.scheduler.heartbeat(worker_id, beat)


@router.delete("/workers/{worker_id}", status_code=204)
def leave(worker_id: Token, service: Service) -> None:
    """A worker stops. Runs that it still holds are queued again."""
    service.scheduler.leave(worker_id)


@router.post(
    "/claims",
    response_model=Claim,
    responses={204: {"description": "No run is waiting"}},
    max_body_size=MESSAGE_BYTES,
)
async def claim(request: ClaimRequest, service: Service) -> Claim | Response:
    """Lease the next run."""
    found = await anyio.to_thread.run_sync(service.claims.claim, request, limiter=CLAIMING)
    return found or Response(status_code=204)


@router.post("/runs/{run_id}/reports", status_code=204, max_body_size=MESSAGE_BYTES)
def report(run_id: Id, report: Report, service: Service) -> None:
    """Store records, and with an outcome end the attempt. 409 means that the lease has ended."""
    service.scheduler.report(run_id, report)


@router.put(CHECKPOINT, status_code=204, openapi_extra=raw_body("application/octet-stream"))
def put_checkpoint(
    run_id: Id,
    digest: Digest,
    records: Position,
    lease_token: Annotated[Token, Header()],
    upload: Upload,
    service: Service,
) -> None:
    """Store a checkpoint that was taken after the run's first `records` records."""
    checkpoint = Checkpoint(digest=digest, records=records)
    service.scheduler.save_checkpoint(run_id, lease_token, checkpoint, upload)


@router.put(
    "/runs/{run_id}/weights/{digest}",
    status_code=204,
    openapi_extra=raw_body("application/octet-stream"),
)
def put_weights(
    run_id: Id,
    digest: Digest,
    lease_token: Annotated[Token, Header()],
    upload: Upload,
    service: Service,
) -> None:
    """Store a run's final weights."""
    service.scheduler.save_weights(run_id, lease_token, digest, upload)


@router.get(CHECKPOINT, response_class=FileResponse)
def get_checkpoint(run_id: Id, digest: Digest, service: Service) -> FileResponse:
    """A checkpoint that a claim lists."""
    return FileResponse(service.files.find_checkpoint(run_id, digest))


@router.get("/datasets/files/{digest}", response_class=FileResponse)
def get_dataset_file(digest: Digest, service: Service) -> FileResponse:
    """An added data set's arrays."""
    return FileResponse(service.datasets.file(digest))
