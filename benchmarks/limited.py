"""Runs a command for a limited time."""

import contextlib
import signal
import time
from collections.abc import Callable
from pathlib import Path

import psutil


def run_limited(
    command: list[str],
    log: Path,
    seconds: float,
    watch: Callable[[psutil.Process], object] = lambda _: None,
) -> str:
    """Returns what went wrong, if anything. `watch` is called every 2 s."""
    deadline = time.monotonic() + seconds
    with log.open("w") as file:
        process = psutil.Popen(command, stdout=file, stderr=file)
    while time.monotonic() < deadline:
        with contextlib.suppress(psutil.TimeoutExpired):
            status = process.wait(2)
            return f"It exited with status {status}." if status else ""
        watch(process)
    members = [process, *process.children(recursive=True)]
    process.send_signal(signal.SIGINT)  # pytest then prints the failures that it has seen.
    psutil.wait_procs([process], 3)
    for member in members:
        with contextlib.suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()
    return f"It was stopped at its limit of {max(0, seconds):.0f} s."
