"""Whether copies of this process, made by `fork`, would each behave like a fresh import."""

import contextlib
import fcntl
import os
import stat
from pathlib import Path

import psutil
import torch

from tsgd_workers.processes.server import libc

OMP_PAUSE_HARD = 2
# The allocator of Arrow, which pandas imports, sets itself up again after a fork.
HARMLESS_THREADS = {"jemalloc_bg_thd"}


def open_files() -> set[int]:
    """The descriptors whose position or peer all copies would share. A log that is only written
    to does no harm, and neither does a device such as /dev/urandom."""
    found = set()
    for descriptor in map(int, os.listdir("/proc/self/fd")):  # noqa: PTH208
        with contextlib.suppress(OSError):  # The listing's own is closed by now.
            is_read = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_WRONLY
            if is_read and not stat.S_ISCHR(os.fstat(descriptor).st_mode):
                found.add(descriptor)
    return found


def obstacle(files_before: set[int]) -> str:
    """What importing the plugin did that a copy could not take over. Empty if nothing."""
    # A copy would wait for ever for OpenMP's threads. This ends them until they are next needed.
    if pause := getattr(libc, "omp_pause_resource_all", None):
        pause(OMP_PAUSE_HARD)
    # Libraries that prepare for a fork, as OpenBLAS does, end their threads in this trial one.
    if not (pid := os.fork()):
        os._exit(torch.cuda._is_in_bad_fork())
    if os.waitpid(pid, 0)[1] and torch.cuda.device_count():
        return "starts CUDA"
    if psutil.Process().children():
        return "starts a process"
    if _has_threads():
        return "starts a thread"
    return "leaves a file or a connection open" if open_files() - files_before else ""


def _has_threads() -> bool:
    for task in Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):  # It has ended since.
            name = (task / "comm").read_text().strip()
            if int(task.name) != os.getpid() and name not in HARMLESS_THREADS:
                return True
    return False
