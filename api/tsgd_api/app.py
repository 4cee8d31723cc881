"""The FastAPI application."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI

from tsgd_api import errors
from tsgd_api.access import AccessCheck
from tsgd_api.batching import Batcher
from tsgd_api.routes import control, datasets, pages, reference, results, sweeps, workers
from tsgd_api.sharing import Copies, Watcher
from tsgd_api.timing import Timing
from tsgd_sweep.service.assembly import Service
from tsgd_sweep.version import VERSION


def create_app(service: Service, token: str | None) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with service.upkeep.running():
            yield

    app = FastAPI(
        title="tsgd-sweep",
        version=VERSION,
        lifespan=lifespan,
        # The stock pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
    )
    app.state.service = service
    app.state.closing = threading.Event()  # Ends event streams, which would hold up a shutdown.
    app.state.watcher = Watcher(service.status)
    app.state.copies = Copies(service.status)
    app.state.beats = Batcher(service.roster.heartbeats)
    app.state.reports = Batcher(service.reports.take)
    for module in (sweeps, control, results, datasets, reference, workers):
        app.include_router(module.router, prefix="/api", responses=errors.RESPONSES)
    app.include_router(reference.monitoring)
    pages.install(app)
    errors.install(app)
    app.add_middleware(Timing, histogram=service.monitoring.requests)
    app.add_middleware(AccessCheck, token=token)
    return app
