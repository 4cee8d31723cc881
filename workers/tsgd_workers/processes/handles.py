"""The worker's hold on its child processes, so that no workload can take the worker down."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from multiprocessing.reduction import send_handle
from pathlib import Path
from typing import Any

from tsgd_sweep import SweepError
from tsgd_sweep.settings import PREFIX
from tsgd_workers.messages import Ended, Launch, Task
from tsgd_workers.processes.output import Output

SECRETS = {f"{PREFIX}{name}" for name in ("TOKEN", "DATABASE_URL", "MIRROR")} | {"PGPASSWORD"}
# Collecting garbage would take a sixth of the time that importing torch does.
START = "import gc; gc.disable(); from tsgd_workers.child import main; main()"
EXIT_SECONDS = 10


class Died(SweepError):
    """A process has ended without answering."""


class Process:
    """A child of the fork server on `control`. Only one thread at a time may use that server."""

    def __init__(
        self,
        control: Connection,
        task: Task,
        env: Mapping[str, str],
        connections: int = 1,
        has_output: bool = False,
    ) -> None:
        self._fault_log = tempfile.TemporaryFile()  # noqa: SIM115
        self._lifeline, their_lifeline = Pipe()
        self.connections, theirs = zip(*(Pipe() for _ in range(connections)), strict=True)
        # Without one, what it prints goes to the worker's log.
        self.output = Output() if has_output else None
        self.killed = False
        self._status: int | None = None
        self._lock = threading.Lock()
        sinks = [self.output.sink] if self.output else []
        ends = [their_lifeline.fileno(), self._fault_log.fileno(), *sinks]
        # If the server has died, this process looks like one that died at once.
        with contextlib.suppress(ConnectionError):
            control.send(Launch(task, env, connections, has_output))
            for end in [*ends, *(connection.fileno() for connection in theirs)]:
                send_handle(control, end, None)
        for connection in (their_lifeline, *theirs):
            connection.close()
        for sink in sinks:
            os.close(sink)

    @property
    def alive(self) -> bool:
        return not self.killed and self.wait(0) is None

    def wait(self, seconds: float = EXIT_SECONDS) -> int | None:
        """Its exit status, once it has ended with all that it started."""
        with self._lock:
            if self._status is None and self._lifeline.poll(seconds):
                try:
                    self._status = self._lifeline.recv()
                except (EOFError, ConnectionError):  # It is killed when its server dies.
                    self._status = -signal.SIGKILL
            return self._status

    def kill(self) -> None:
        self.killed = self.killed or self.alive
        self._signal(signal.SIGKILL)

    def answer(self) -> Any:
        """Its next message. An error that it sends, or its death, is raised."""
        try:
            found = self.connections[0].recv()
        except (EOFError, ConnectionError):
            raise Died(self.death().error) from None
        if isinstance(found, SweepError):
            raise found
        return found

    def stacks(self) -> str:
        """Where its threads are now."""
        self._signal(signal.SIGUSR1)
        time.sleep(0.5)
        return self._faults()

    def death(self) -> Ended:
        """Why it ended, after its connection has closed."""
        if self.wait(2) is None:
            self._signal(signal.SIGKILL)
        code = self.wait()
        if code is None or code == -signal.SIGKILL:
            cause = "The process was killed, as happens when the machine runs out of memory."
            return Ended("failed", cause, self._faults() + cause, fault="memory")
        how = f"exited with status {code}" if code >= 0 else f"died: {signal.strsignal(-code)}"
        cause = f"The process {how}."
        return Ended("failed", cause, self._faults() + cause, fault="process")

    def _signal(self, number: int) -> None:
        with contextlib.suppress(ConnectionError):
            self._lifeline.send(number)

    def _faults(self) -> str:
        text = os.pread(self._fault_log.fileno(), 2**16, 0).decode(errors="replace")
        return text.partition("Extension modules:")[0]


class Root:
    """The fork server that all the other processes descend from. It has imported torch, has not
    started CUDA, and never loads users' code. If it dies, the next `fork` starts another."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self.env = env
        # For runs' files. The server removes it, since a worker that is killed cannot.
        self.scratch = Path(tempfile.mkdtemp(prefix="tsgd-sweep-"))
        self._lock = threading.Lock()
        self._start()

    def fork(
        self, task: Task, env: Mapping[str, str], connections: int = 1, has_output: bool = False
    ) -> Process:
        with self._lock:
            if self._control.closed:
                raise SweepError("The worker is stopping.")
            if self._process.poll() is not None:
                self._start()
            return Process(self._control, task, env, connections, has_output)

    def ask(self, task: Task, env: Mapping[str, str]) -> Any:
        """Carry out a task that has one answer."""
        process = self.fork(task, env)
        try:
            return process.answer()
        finally:
            process.kill()

    def close(self) -> None:
        """End it, and all that descend from it."""
        with self._lock:
            self._control.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(2)

    def _start(self) -> None:
        self._control, theirs = Pipe()
        # A workload has no use for the secrets, and could print them into its log.
        inherited = {name: value for name, value in os.environ.items() if name not in SECRETS}
        with theirs:
            self._process = subprocess.Popen(
                # -P: a user's files in the working folder must not shadow modules.
                [sys.executable, "-P", "-c", START, str(theirs.fileno()), self.scratch],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                env={**inherited, "PYTHONUNBUFFERED": "1", **self.env},
                start_new_session=True,  # Ctrl-C is for the worker, which decides how to stop.
            )
