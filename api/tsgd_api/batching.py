"""Lets calls that arrive together share a transaction: the more come, the less each costs."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import anyio

from tsgd_sweep import SweepError

Call = TypeVar("Call")
Reply = TypeVar("Reply")
LARGEST_BATCH = 200


class Batcher(Generic[Call, Reply]):
    """A lone call goes at once. Those that come while it is under way go together, next."""

    def __init__(self, work: Callable[[Sequence[Call]], Sequence[Reply | SweepError]]) -> None:
        self._work = work
        self._waiting: list[tuple[Call, asyncio.Future[Reply]]] = []
        self._draining: asyncio.Task[None] | None = None
        self._thread = anyio.CapacityLimiter(1)  # Its own, so that no slow page holds it up.

    async def __call__(self, call: Call) -> Reply:
        future: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._waiting.append((call, future))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return await future

    async def _drain(self) -> None:
        while batch := self._waiting[:LARGEST_BATCH]:
            del self._waiting[:LARGEST_BATCH]
            calls = [call for call, _ in batch]
            replies = await anyio.to_thread.run_sync(self._attempt, calls, limiter=self._thread)
            for (_, future), reply in zip(batch, replies, strict=True):
                if future.cancelled():
                    continue
                if isinstance(reply, Exception):
                    future.set_exception(reply)
                else:
                    future.set_result(reply)

    def _attempt(self, calls: list[Call]) -> Sequence[Reply | Exception]:
        try:
            return self._work(calls)
        except Exception as error:
            if len(calls) == 1 or isinstance(error, SweepError):
                return [error] * len(calls)
        # One call has broken the transaction, and must not take the others with it.
        return [reply for call in calls for reply in self._attempt([call])]
