"""The one thread that builds a process's engines, while its slots train or wait.

Builds take turns, because torch's compiler changes state that the whole process shares, and
synchronizes the whole device, which would break a capture. Replaying a graph is safe beside it.
One thread also means that cuDNN, which remembers by thread, times its algorithms only once.
"""

import sys
import time
from collections.abc import Callable
from concurrent import futures
from typing import TypeVar

import torch

from tsgd_workers.image.gate import POLL_SECONDS, Waiting
from tsgd_workers.image.streams import finish

Built = TypeVar("Built")

# A training thread gives up the GIL several times in a step. Beside the compiler, which is all
# Python, it would wait the default 5 ms each time to get it back.
SWITCH_SECONDS = 1e-4
# A waiting run tells its worker that it is alive, so the worker cannot notice a build that hangs.
LONGEST_WAIT_SECONDS = 3600

_thread = futures.ThreadPoolExecutor(max_workers=1, thread_name_prefix="builder")


def submit(build: Callable[[], Built], stream: torch.cuda.Stream | None) -> futures.Future[Built]:
    return _thread.submit(_run, build, stream)


def wait_for(build: futures.Future[Built], waiting: Waiting) -> Built:
    """If `waiting` raises, the build goes on, and a later run can use its result."""
    deadline = time.monotonic() + LONGEST_WAIT_SECONDS
    while not futures.wait([build], POLL_SECONDS).done:
        waiting()
        if time.monotonic() > deadline:
            raise RuntimeError(f"The training step was not built in {LONGEST_WAIT_SECONDS} s.")
    return build.result()


def _run(build: Callable[[], Built], stream: torch.cuda.Stream | None) -> Built:
    if stream is None:
        return build()
    usual = sys.getswitchinterval()
    sys.setswitchinterval(SWITCH_SECONDS)
    try:
        # All slots share autograd's own thread, so a backward pass must not be compiled there.
        with torch.cuda.stream(stream), torch.autograd.set_multithreading_enabled(False):
            built = build()
            finish(stream.device)
            return built
    finally:
        sys.setswitchinterval(usual)
