"""Starts, replaces and kills trainer processes. So no workload can take the worker down."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from multiprocessing import Pipe
from pathlib import Path

from tsgd_sweep import SweepError
from tsgd_sweep.protocol import Claim
from tsgd_sweep.settings import PREFIX
from tsgd_workers.devices import Device
from tsgd_workers.messages import Launch, Role, Survey
from tsgd_workers.output import Output

SECRETS = {f"{PREFIX}{name}" for name in ("TOKEN", "DATABASE_URL", "MIRROR")}
# Collecting garbage would take a sixth of the time that importing torch does.
LAUNCH = "import gc; gc.disable(); from tsgd_workers.trainer import main; main()"


class Trainer:
    """One process, with a connection for each run that it can train at a time."""

    def __init__(
        self, role: Role, device: str, plugins: Sequence[Path], seats: int, env: Mapping[str, str]
    ) -> None:
        self._fault_log = tempfile.TemporaryFile()  # noqa: SIM115
        self._lifeline, their_lifeline = Pipe()
        self.connections, theirs = zip(*(Pipe() for _ in range(seats)), strict=True)
        launch = Launch(
            role, device, plugins, [end.fileno() for end in theirs], self._fault_log.fileno()
        )
        self.killed = False
        self._killing = threading.Lock()
        # What a survey or a shared process prints is no one run's, and goes to the worker's log.
        self.output = Output() if role == "own" else None
        sink = self.output.sink if self.output else None
        # A workload has no use for the secrets, and could print them into its log.
        inherited = {name: value for name, value in os.environ.items() if name not in SECRETS}
        self._process = subprocess.Popen(
            # -P: a user's files in the working folder must not shadow modules.
            [sys.executable, "-P", "-c", LAUNCH, str(their_lifeline.fileno())],
            pass_fds=[their_lifeline.fileno(), launch.fault_log, *launch.connections],
            stdin=subprocess.DEVNULL,
            stdout=sink,
            stderr=sink,
            env={**inherited, "PYTHONUNBUFFERED": "1", **env},
            start_new_session=True,  # So that whatever a workload starts can be killed with it.
        )
        for end in (their_lifeline, *theirs):
            end.close()
        if sink:
            os.close(sink)
        self._lifeline.send(launch)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        with self._killing:
            if not self._lifeline.closed:
                self.killed = self.alive
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(self._process.pid, signal.SIGKILL)
                self._process.wait()
                self._lifeline.close()

    def stacks(self) -> str:
        """Where its threads are now."""
        self._process.send_signal(signal.SIGUSR1)
        time.sleep(0.5)
        return self._faults()

    def cause_of_death(self) -> tuple[str, bool]:
        """And whether it was SIGKILL, which is how the kernel frees memory."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=2)
        self.kill()
        code = self._process.returncode
        how = f"exited with status {code}" if code >= 0 else f"died: {signal.strsignal(-code)}"
        hint = " (as when the machine runs out of memory)" if code == -signal.SIGKILL else ""
        return f"{self._faults()}The training process {how}{hint}.", bool(hint)

    def _faults(self) -> str:
        text = os.pread(self._fault_log.fileno(), 2**16, 0).decode(errors="replace")
        return text.partition("Extension modules:")[0]


class Host:
    """Keeps a trainer process running, for as long as it is open."""

    def __init__(
        self, role: Role, device: str, plugins: Sequence[Path], seats: int, env: Mapping[str, str]
    ) -> None:
        self._arguments = (role, device, plugins, seats, env)
        self._lock = threading.Lock()
        self._trainer: Trainer | None = None
        self._closed = False

    def trainer(self) -> Trainer:
        with self._lock:
            if self._closed:
                raise SweepError("The worker is stopping.")
            if self._trainer is None or not self._trainer.alive:
                self._discard()
                self._trainer = Trainer(*self._arguments)
            return self._trainer

    def rest(self) -> None:
        """Give back the memory that it keeps warm. The next run starts a new process."""
        with self._lock:
            self._discard()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._discard()

    def _discard(self) -> None:
        if self._trainer:
            self._trainer.kill()


@dataclass(frozen=True)
class Seat:
    host: Host
    index: int = 0
    shared: bool = False


@dataclass(frozen=True)
class Slot:
    """Where one run at a time is trained."""

    paper: Seat  # For `image` with one of the paper's models.
    other: Seat | None

    def seat_for(self, claim: Claim) -> Seat:
        return self.other if self.other and not claim.is_paper_model else self.paper


def slots_of(device: Device, plugins: Sequence[Path]) -> list[Slot]:
    """On a GPU, the paper's models share one process, since only streams of one context run side
    by side. Other code never joins them: it could not keep off the GPU while they capture, nor
    have the random generator to itself."""
    together = (
        Host("shared", device.kind, [], device.slots, device.env) if device.kind == "cuda" else None
    )
    slots = []
    for index in range(device.slots):
        own = Seat(Host("own", device.kind, plugins, 1, device.env))
        paper = Seat(together, index, shared=True) if together else own
        slots.append(Slot(paper, own if index < device.plugin_slots else None))
    return slots


def survey(plugins: Sequence[Path]) -> Survey:
    trainer = Trainer("survey", "cpu", plugins, seats=1, env={})
    try:
        found: Survey | SweepError = trainer.connections[0].recv()
    except (EOFError, ConnectionError):
        found = SweepError(f"Loading torch and the plugins failed. {trainer.cause_of_death()[0]}")
    finally:
        trainer.kill()
    if isinstance(found, SweepError):
        raise found
    return found
