"""Lets all open pages share the work of one, so that watching does not slow the workers."""

import asyncio
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from cachetools import LRUCache
from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from tsgd_sweep.contract.views import SweepView
from tsgd_sweep.service.queries.status import Status

TICK_SECONDS = 0.2


@dataclass
class _Sight:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    tick: int = -1
    version: object = None
    sweep: SweepView | None = None


class Watcher:
    """Asks the database about a sweep once a tick, however many streams follow it."""

    def __init__(self, status: Status) -> None:
        self._status = status
        self._sights = LRUCache[object, _Sight](256)

    @staticmethod
    async def next_tick() -> None:
        await asyncio.sleep(TICK_SECONDS - time.monotonic() % TICK_SECONDS + 0.001)

    async def look(self, sweep_id: int, base_url: str) -> SweepView | None:
        """The sweep's view, which is the same object for as long as the sweep is unchanged."""
        sight = self._sights.setdefault((sweep_id, base_url), _Sight())
        async with sight.lock:
            if sight.tick != (tick := int(time.monotonic() / TICK_SECONDS)):
                version = await run_in_threadpool(self._status.revision, sweep_id)
                if version != sight.version:
                    sight.sweep = await run_in_threadpool(self._status.sweep, sweep_id, base_url)
                sight.tick, sight.version = tick, version
        return sight.sweep


@dataclass
class _Copy:
    lock: threading.Lock = field(default_factory=threading.Lock)
    revision: int = -1
    content: bytes = b""


class Copies:
    """The latest reply for each address. A page asks with the `revision` that it has heard of."""

    def __init__(self, status: Status) -> None:
        self._status = status
        self._copies, self._finding = LRUCache[object, _Copy](256), threading.Lock()

    def get(self, request: Request, sweep_id: int, make: Callable[[], bytes]) -> bytes:
        query = request.query_params
        key = tuple(item for item in query.multi_items() if item[0] != "revision")
        heard = query.get("revision", "")
        wanted = int(heard) if heard.isdecimal() and len(heard) < 12 else None
        with self._finding:
            copy = self._copies.setdefault((request.scope["path"], key), _Copy())
        with copy.lock:
            if wanted is None or copy.revision < wanted:
                revision = self._status.revision(sweep_id)[0]
                if revision != copy.revision:
                    copy.content, copy.revision = make(), revision
            return copy.content


def shared(request: Request, sweep_id: int, make: Callable[[], bytes]) -> bytes:
    copies: Copies = request.app.state.copies
    return copies.get(request, sweep_id, make)
