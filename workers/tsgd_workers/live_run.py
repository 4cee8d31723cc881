"""The `Run` that a workload gets inside a trainer process."""

import os
import sys
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path

import torch
from pydantic import TypeAdapter

from tsgd_sweep import Run, limits
from tsgd_sweep.authoring.run import State
from tsgd_sweep.contract.metrics import Record
from tsgd_sweep.contract.protocol import Checkpoint, Details, Metrics, Suffix, storable
from tsgd_sweep.files import digest_of
from tsgd_workers.messages import Ended, Job, Kept, Saved, Sent, Stop, Update
from tsgd_workers.snapshots import snapshot

UPDATE_SECONDS = 0.2
METRICS: TypeAdapter[Record] = TypeAdapter(Metrics)
DETAILS: TypeAdapter[dict[str, str]] = TypeAdapter(Details)
SUFFIX: TypeAdapter[str] = TypeAdapter(Suffix)


class Stopped(BaseException):
    """The worker wants the run back. It passes through a workload's `except Exception`."""


class LiveRun(Run):
    def __init__(self, job: Job, device: str, connection: Connection) -> None:
        super().__init__(job.claim.seed, device, job.dataset_file)
        self.auto_precision, self.runs_alike = job.claim.auto_precision, job.claim.runs_alike
        self._job = job
        self._pid = os.getpid()
        self._is_closed = self._has_warned = False
        self._connection = connection
        self._sending = threading.Lock()
        self._records = job.resume.checkpoint.records if job.resume else 0
        self._resumable = False
        self._stop: Stop | None = None
        self._next_progress = self._next_poll = 0.0
        self._next_checkpoint = time.monotonic() + job.claim.checkpoint_seconds
        self._writer = ThreadPoolExecutor(max_workers=1)
        self._writing: Future[None] | None = None

    def progress(self, fraction: float) -> None:
        if (now := time.monotonic()) >= self._next_progress:
            self._next_progress = now + UPDATE_SECONDS
            self._send(Update(progress=min(1.0, max(0.0, float(fraction)))))
            self._stop_unless_saving()

    def describe(self, **details: str) -> None:
        if len(self.details | details) > limits.DETAILS:
            raise ValueError(f"run.describe() keeps at most {limits.DETAILS} texts. Give fewer.")
        super().describe(**DETAILS.validate_python(details))
        self._send(Update(details=self.details))

    def restore(self) -> State | None:
        self._resumable = True
        if self._job.resume is None:
            return None
        state: State = torch.load(self._job.resume.path, map_location="cpu", weights_only=True)
        return state

    def checkpoint(self, state: Callable[[], State | None]) -> None:
        if not self._resumable:
            raise RuntimeError("Call run.restore() first: nothing would resume from a checkpoint.")
        if not self._is_heard():
            return
        self._stop_unless_saving()
        idle = self._writing is None or self._writing.done()
        if self._stop or (idle and time.monotonic() >= self._next_checkpoint):
            if (saved := state()) is not None:
                self._writing = self._writer.submit(self._write, snapshot(saved), self._records)
            self._next_checkpoint = time.monotonic() + self._job.claim.checkpoint_seconds
        if self._stop:
            raise Stopped

    def keep(self, weights: Callable[[], State]) -> None:
        self.keep_file(lambda path: _save(snapshot(weights()), path), ".pt")

    def keep_file(self, write: Callable[[Path], object], suffix: str) -> None:
        SUFFIX.validate_python(suffix)
        if self._job.claim.keep_weights and self._is_heard():
            self._send(Kept(*self._written(write, suffix)))

    def close(self) -> None:
        """The workload has returned. Whatever its threads still report is dropped."""
        self._is_closed = True
        self._writer.shutdown()

    def send_outcome(self, ended: Ended) -> None:
        self._write_message(ended)

    def _is_heard(self) -> bool:
        """Only the process that the run began in speaks for it, and only until the run ends."""
        is_forked = os.getpid() != self._pid
        if is_forked and not self._has_warned:
            self._has_warned = True
            print("What a child process tells `run` is ignored.", file=sys.stderr)
        return not is_forked and not self._is_closed

    def _add(self, record: Record) -> None:
        if self._records >= limits.RECORDS:
            raise ValueError(f"A run holds at most {limits.RECORDS:,} records. Report less often.")
        self._send(Update(record=METRICS.validate_python(record)))
        self._records += 1
        self._stop_unless_saving()

    def _stop_unless_saving(self) -> None:
        """A run that can resume goes on to its next checkpoint; any other stops here."""
        if (now := time.monotonic()) >= self._next_poll and self._is_heard():
            self._next_poll = now + UPDATE_SECONDS
            if self._connection.poll():
                self._stop = self._connection.recv()
        if self._stop and not (self._stop.save and self._resumable):
            raise Stopped

    def _written(self, write: Callable[[Path], object], suffix: str) -> tuple[Path, str]:
        """Writes a new file. It has its suffix from the start, since some libraries go by that."""
        self._job.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = self._job.folder / f"{uuid.uuid4().hex}{suffix}"
        try:
            write(path)
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        return path, digest_of(path)

    def _write(self, state: State, records: int) -> None:
        try:
            path, digest = self._written(lambda path: _save(state, path), ".pt")
        except (OSError, RuntimeError) as error:
            # torch.save reports a failed write as its own error, with the OSError behind it.
            cause = error.__context__ or error
            self._write_message(Update(details={"checkpoint": storable(f"not written: {cause}")}))
        else:
            self._write_message(Saved(path, Checkpoint(digest=digest, records=records)))

    def _send(self, message: Update | Saved | Kept) -> None:
        if self._is_heard():  # Before the lock, which a forked child may have inherited locked.
            self._write_message(message)

    def _write_message(self, message: Update | Saved | Kept | Ended) -> None:
        with self._sending:
            self._connection.send(Sent(self._job.claim.token, message))


def _save(state: State, path: Path) -> None:
    with path.open("wb") as file:
        torch.save(state, file)
