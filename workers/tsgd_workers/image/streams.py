"""Gives each slot CUDA streams of its own, and keeps the queue on a stream short."""

import functools
import threading
import time
import weakref

import torch

from tsgd_sweep import SweepError

POOL_STREAMS = 32  # torch has this many streams of each priority, and then repeats them.
MOST_SLOTS = POOL_STREAMS // 2
CHUNK_SECONDS = 0.05
LONGEST_CHUNK = 32

_owners: weakref.WeakValueDictionary[int, "Streams"] = weakref.WeakValueDictionary()
_choosing = threading.Lock()


class Streams:
    """One slot's streams, which another slot can have once this object is gone.

    The compiled engine is captured on a second stream because graphs use the cuBLAS workspace of
    the stream that captured them, and destroying any one of them may free that workspace.
    """

    def __init__(self) -> None:
        with _choosing:
            place = next((place for place in range(MOST_SLOTS) if place not in _owners), None)
            if place is None:
                raise SweepError(
                    f"A GPU trains at most {MOST_SLOTS} runs at a time. Lower --slots."
                )
            self.training, self.compiling = _pool()[2 * place : 2 * place + 2]
            _owners[place] = self


@functools.cache
def _pool() -> list[torch.cuda.Stream]:
    """The high-priority pool, which the compiler never uses."""
    return [torch.cuda.Stream(priority=-1) for _ in range(POOL_STREAMS)]


class Pace:
    """Lets the host run at most two chunks of batches ahead of a GPU.

    Otherwise it would queue a whole epoch, and could not checkpoint or stop until that was done.
    A chunk is as many batches as take about CHUNK_SECONDS.
    """

    def __init__(self, device: torch.device) -> None:
        self._on_gpu = device.type == "cuda"
        self._chunk = self._left = 1
        self._previous: torch.cuda.Event | None = None
        self._since = time.monotonic()

    def after_batch(self) -> None:
        self._left -= 1
        if self._left or not self._on_gpu:
            return
        previous, self._previous = self._previous, _mark()
        if previous is not None:
            previous.synchronize()
        since, self._since = self._since, time.monotonic()
        fitting = int(self._chunk * CHUNK_SECONDS / max(self._since - since, 1e-6))
        self._chunk = self._left = max(1, min(fitting, 2 * self._chunk, LONGEST_CHUNK))


def finish(device: torch.device) -> None:
    """Wait for the work on the current stream. torch's own waits would keep a core busy."""
    if device.type == "cuda":
        _mark().synchronize()


def _mark() -> torch.cuda.Event:
    event = torch.cuda.Event(blocking=True)
    event.record()
    return event
