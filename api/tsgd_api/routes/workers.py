"""The routes that workers use, and the list of them."""

import asyncio
import contextlib
import functools
from typing import Annotated, Any

import anyio
from fastapi import APIRouter, Depends, Header, Request
from fastapi.responses import FileResponse

from tsgd_api.routes.inputs import UPLOAD, Id, Limit, Offset, Service, Upload
from tsgd_sweep.contract import protocol
from tsgd_sweep.contract.datasets import Digest
from tsgd_sweep.contract.protocol import ClaimReply, ClaimRequest, Look, Renewal, Token
from tsgd_sweep.contract.views import Page, WorkerView
from tsgd_sweep.errors import OtherVersion, Unavailable, quoted
from tsgd_sweep.limits import MESSAGE_BYTES
from tsgd_sweep.version import VERSION, VERSION_HEADER

CHECKPOINT = "/runs/{run_id}/checkpoints/{digest}"
LOOK_WAIT_SECONDS = 20
# Claims have threads of their own, so those that wait for a sampler hold up nothing else.
CLAIMING = anyio.CapacityLimiter(16)
# So do answers to a look, for which the submissions on all other threads may be waiting.
LOOKING = anyio.CapacityLimiter(4)

router = APIRouter(tags=["Workers"])


@router.get("/workers")
def list_workers(service: Service, limit: Limit = 100, offset: Offset = 0) -> Page[WorkerView]:
    """The workers that are connected."""
    return Page.of(service.status.workers(), limit, offset)


async def _same_version(request: Request) -> None:
    """Refuses another version. Reports are exempt, so that such a worker can hand its runs back."""
    if (theirs := request.headers.get(VERSION_HEADER)) != VERSION:
        raise OtherVersion(
            f"This worker's version is {quoted(theirs) if theirs else 'unknown'}, and the "
            f"service's is {VERSION}. Install tsgd-sweep {VERSION} here, and start it again."
        )


MATCHING: dict[str, Any] = {
    "dependencies": [Depends(_same_version)],
    "max_body_size": MESSAGE_BYTES,
}


@router.put("/workers/{worker_id}", status_code=204, **MATCHING)
def register(worker_id: Token, worker: protocol.Registration, service: Service) -> None:
    """A worker offers its workloads and models. Its header Tsgd-Sweep-Version must match."""
    service.roster.register(worker_id, worker)


@router.post("/workers/{worker_id}/beats", **MATCHING)
async def heartbeat(worker_id: Token, beat: protocol.Heartbeat, request: Request) -> Renewal:
    """A worker renews its leases."""
    renewal: Renewal = await request.app.state.beats((worker_id, beat))
    return renewal


@router.post("/workers/{worker_id}/looks", **MATCHING)
async def await_look(worker_id: Token, answered: Look, service: Service, request: Request) -> Look:
    """A worker has looked for edits to its plugins, and waits to be asked again. If it is not
    asked soon, the reply has the same number."""
    woken = asyncio.Event()
    listener = functools.partial(asyncio.get_running_loop().call_soon_threadsafe, woken.set)
    ask = functools.partial(service.looks.answer, worker_id, answered)
    service.looks.listeners.add(listener)
    try:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(LOOK_WAIT_SECONDS):
                while not request.app.state.closing.is_set():
                    woken.clear()
                    if (asked := await anyio.to_thread.run_sync(ask, limiter=LOOKING)) != answered:
                        return asked
                    await woken.wait()
        if request.app.state.closing.is_set():
            raise Unavailable("The service is stopping.")
        return answered
    finally:
        service.looks.listeners.discard(listener)


@router.delete("/workers/{worker_id}", status_code=204)
def leave(worker_id: Token, service: Service) -> None:
    """A worker stops. Runs that it still holds are queued again."""
    service.roster.leave(worker_id)


@router.post("/claims", **MATCHING)
async def claim(request: ClaimRequest, service: Service) -> ClaimReply:
    """Lease the next run, if one is waiting."""
    return await anyio.to_thread.run_sync(service.claims.claim, request, limiter=CLAIMING)


@router.post("/runs/{run_id}/reports", status_code=204, max_body_size=MESSAGE_BYTES)
async def report(run_id: Id, report: protocol.Report, request: Request) -> None:
    """Store records, and with an outcome end the attempt. 409 means that the lease has ended."""
    await request.app.state.reports((run_id, report))


@router.put(CHECKPOINT, status_code=204, **UPLOAD)
def put_checkpoint(
    run_id: Id,
    digest: Digest,
    records: protocol.Position,
    lease_token: Annotated[Token, Header()],
    upload: Upload,
    service: Service,
) -> None:
    """Store a checkpoint that was taken after the run's first `records` records."""
    checkpoint = protocol.Checkpoint(digest=digest, records=records)
    service.uploads.save_checkpoint(run_id, lease_token, checkpoint, upload)


@router.put("/runs/{run_id}/weights/{digest}", status_code=204, **UPLOAD)
def put_weights(
    run_id: Id,
    digest: Digest,
    suffix: protocol.Suffix,
    lease_token: Annotated[Token, Header()],
    upload: Upload,
    service: Service,
) -> None:
    """Store a run's final weights."""
    service.uploads.save_weights(run_id, lease_token, digest, suffix, upload)


@router.get(CHECKPOINT, response_class=FileResponse)
def get_checkpoint(run_id: Id, digest: Digest, service: Service) -> FileResponse:
    """A checkpoint that a claim lists."""
    return FileResponse(service.files.find_checkpoint(run_id, digest))
