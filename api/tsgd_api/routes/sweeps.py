"""Sweeps and their runs."""

import contextlib
from collections.abc import AsyncIterable
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.responses import FileResponse, PlainTextResponse, StreamingResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent

from tsgd_api.routes.inputs import SWEEP_FILE, BaseUrl, Id, Limit, Offset, Service, SweepFile
from tsgd_api.sharing import Watcher
from tsgd_sweep.contract.bundles import BUNDLE_SUFFIX, BUNDLE_TYPE
from tsgd_sweep.contract.views import Page, Preview, RunDetail, RunQuery, RunView, SweepView
from tsgd_sweep.errors import NotFound, Unavailable
from tsgd_sweep.service.store.run_files import model_in

Overrides = Annotated[
    tuple[str, ...], Query(alias="set", max_length=100, description="KEY=VALUE; repeatable")
]

router = APIRouter(tags=["Sweeps"])


@router.post("/sweeps", status_code=201, **SWEEP_FILE)
def submit(
    service: Service,
    base_url: BaseUrl,
    content: SweepFile,
    overrides: Overrides = (),
    idempotency_key: Annotated[
        str | None, Header(pattern=r"^[ -~]{1,200}$", description="Makes a repeat harmless")
    ] = None,
) -> SweepView:
    """Queue a sweep. The body is a sweep file, in YAML or JSON."""
    sweep_id = service.sweeps.submit(content, overrides, idempotency_key)
    return service.status.sweep(sweep_id, base_url)


@router.post("/previews", **SWEEP_FILE)
def preview(service: Service, content: SweepFile, overrides: Overrides = ()) -> Preview:
    """Check a sweep file, and list what it would queue. Nothing is stored."""
    design = service.sweeps.design(content, overrides)
    return design.preview(service.status.forecast(design))


@router.get("/sweeps")
def list_sweeps(
    service: Service, base_url: BaseUrl, limit: Limit = 100, offset: Offset = 0
) -> Page[SweepView]:
    """All sweeps, newest first."""
    return service.status.sweeps(base_url, limit, offset)


@router.get("/sweeps/{sweep_id}")
def get_sweep(sweep_id: Id, service: Service, base_url: BaseUrl) -> SweepView:
    """A sweep's state, progress and best trial."""
    return service.status.sweep(sweep_id, base_url)


@router.get("/sweeps/{sweep_id}/runs")
def list_runs(
    sweep_id: Id, service: Service, wanted: Annotated[RunQuery, Query()]
) -> Page[RunView]:
    """A sweep's runs, by default in the order of the queue."""
    return service.status.runs(sweep_id, wanted)


@router.get("/runs/{run_id}")
def get_run(run_id: Id, service: Service) -> RunDetail:
    """A run, with every record that it reported."""
    return service.status.run(run_id)


@router.get("/runs/{run_id}/weights", response_class=FileResponse)
def get_weights(
    run_id: Id, service: Service, whole: Annotated[bool, Query(alias="all")] = False
) -> Response:
    """A run's final `state_dict`, or its SVM model. Its sweep needs `keep_weights: true`. With
    `all`, a model that needs its features' names or scaling comes in a zip with them."""
    path, binary = service.files.find_weights(run_id), "application/octet-stream"
    if path.suffix != BUNDLE_SUFFIX:
        return FileResponse(path, media_type=binary, filename=f"run-{path.name}")
    if whole:
        return FileResponse(path, media_type=BUNDLE_TYPE, filename=f"run-{run_id}.zip")
    suffix, content = model_in(path)
    named = {"Content-Disposition": f'attachment; filename="run-{run_id}{suffix}"'}
    return StreamingResponse(content, media_type=binary, headers=named)


@router.get("/runs/{run_id}/log", response_class=PlainTextResponse)
def get_log(run_id: Id, service: Service) -> str:
    """What a run has printed."""
    return service.status.log(run_id)


def _must_exist(sweep_id: Id, service: Service) -> None:
    service.status.revision(sweep_id)


@router.get(
    "/sweeps/{sweep_id}/events",
    response_class=EventSourceResponse,
    dependencies=[Depends(_must_exist)],
)
async def events(
    sweep_id: Id, base_url: BaseUrl, request: Request
) -> AsyncIterable[ServerSentEvent]:
    """Server-sent events: the sweep as it is now, and again whenever it changes."""
    seen = None
    while not request.app.state.closing.is_set():
        with contextlib.suppress(Unavailable):
            try:
                sweep = await request.app.state.watcher.look(sweep_id, base_url)
            except NotFound:
                yield ServerSentEvent(event="deleted", data=sweep_id)
                return
            if sweep is not seen:
                yield ServerSentEvent(data=(seen := sweep))
        await Watcher.next_tick()
