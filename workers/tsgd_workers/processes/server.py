"""A fork server: a process that has made the slow imports, and forks a child for each request.

It also sees to it that nothing of a child outlives that child. Each child has a lifeline between
the worker and the server. The worker sends signal numbers on it, and the server answers with the
exit status once the child and all that the child started are gone.
"""

import contextlib
import ctypes
import faulthandler
import gc
import os
import shutil
import signal
import sys
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.reduction import recv_handle
from pathlib import Path

import psutil

from tsgd_workers.messages import Launch, Task

PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36

libc = ctypes.CDLL(None)


@dataclass(frozen=True)
class Child:
    task: Task
    connections: list[Connection]


def serve(control: Connection, scratch: Path | None = None) -> Child:
    """Returns only in a new child. When the worker has gone, the server kills its children,
    removes `scratch` and exits."""
    gc.freeze()  # A collection in a child would write to every object, and so copy all the pages.
    libc.prctl(PR_SET_CHILD_SUBREAPER, 1)  # Orphans become its children, where it can find them.
    woken, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    earlier_wake = signal.set_wakeup_fd(wake)
    earlier_handler = signal.signal(signal.SIGCHLD, lambda *_: None)
    lifelines: dict[int, Connection] = {}
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            ready = wait([control, woken, *lifelines.values()])
            for pid in [pid for pid, lifeline in lifelines.items() if lifeline in ready]:
                _pass_signal(pid, lifelines[pid])
            if woken in ready:
                os.read(woken, 4096)
                _reap(lifelines)
            if control not in ready:
                continue
            launch: Launch = control.recv()
            count = 2 + launch.has_output + launch.connections
            lifeline, *ends = (recv_handle(control) for _ in range(count))
            flush_output()  # Or each child would print what is in the buffers again.
            if pid := os.fork():
                lifelines[pid] = Connection(lifeline)
                for end in ends:
                    os.close(end)
                continue
            signal.set_wakeup_fd(earlier_wake)
            signal.signal(signal.SIGCHLD, earlier_handler)
            for connection in (control, *lifelines.values()):
                connection.close()
            for end in (lifeline, woken, wake):
                os.close(end)
            return _become_child(launch, ends)
    _kill_children_but({})
    if scratch:
        shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


def flush_output() -> None:
    """Python's buffers and C's."""
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):  # A workload may have closed or replaced it.
            stream.flush()
    libc.fflush(None)


def _become_child(launch: Launch, ends: list[int]) -> Child:
    libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    # While it lives, its own orphans stay with it, and are not taken for an ended child's.
    libc.prctl(PR_SET_CHILD_SUBREAPER, 1)
    os.setsid()  # A workload that signals its process group must reach no other run.
    os.environ.update(launch.env)
    for end in ends:
        os.set_inheritable(end, False)
    fault_log, *connections = ends
    faulthandler.enable(fault_log)
    faulthandler.register(signal.SIGUSR1, fault_log)
    if launch.has_output:
        output = connections.pop(0)
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.close(output)
    return Child(launch.task, [Connection(end) for end in connections])


def _pass_signal(pid: int, lifeline: Connection) -> None:
    try:
        number = lifeline.recv()
    except (EOFError, ConnectionError):
        number = signal.SIGKILL
    os.kill(pid, number)


def _reap(lifelines: dict[int, Connection]) -> None:
    ended = []
    for pid in list(lifelines):
        found, status = os.waitpid(pid, os.WNOHANG)
        if found:
            ended.append((lifelines.pop(pid), os.waitstatus_to_exitcode(status)))
    if ended:
        _kill_children_but(lifelines)
    for lifeline, code in ended:
        with lifeline, contextlib.suppress(ConnectionError):
            lifeline.send(code)


def _kill_children_but(spared: dict[int, Connection]) -> None:
    """The children of each one that it kills become its own, so it goes on until none is left."""
    while strays := [each.pid for each in psutil.Process().children() if each.pid not in spared]:
        for pid in strays:
            os.kill(pid, signal.SIGKILL)
        for pid in strays:
            os.waitpid(pid, 0)
