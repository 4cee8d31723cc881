"""Times each request, for Prometheus."""

import time

from prometheus_client import Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class Timing:
    def __init__(self, app: ASGIApp, histogram: Histogram) -> None:
        self._app = app
        self._histogram = histogram

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def send_and_note(message: Message) -> None:
            # By the route's name: a label from the request itself could take endless values.
            if message["type"] == "http.response.start" and "route" in scope:
                self._histogram.labels(scope["route"].name or "files").observe(
                    time.perf_counter() - started
                )
            await send(message)

        await self._app(scope, receive, send_and_note)
