"""One attempt at a run, as the worker sees it: fetch its files, watch its trainer, relay."""

import logging
import threading
import time
from pathlib import Path

from tsgd_sweep import SweepError
from tsgd_sweep.connection import Damaged
from tsgd_sweep.errors import NotFound, Unavailable
from tsgd_sweep.protocol import Claim
from tsgd_workers.host import Seat, Trainer
from tsgd_workers.link import Link
from tsgd_workers.messages import Ended, Job, Saved, Stop, Update
from tsgd_workers.outbox import RETRY_SECONDS, Outbox

STOP_SECONDS = 5  # A workload has this long to reach a checkpoint, before it is killed.
START_SECONDS = 120

log = logging.getLogger(__name__)


class Attempt:
    def __init__(self, claim: Claim, link: Link, stopping: threading.Event) -> None:
        self.claim = claim
        self.outbox = Outbox(link, claim)
        self.company = 1  # How many runs were on the device when the latest of them began.
        self.paused = False
        self._link = link
        self._stopping = stopping

    def train(self, seat: Seat, folder: Path) -> Ended:
        try:
            job = self._prepare(folder)
            if job is None:
                return Ended("released")
            trainer = seat.host.trainer()
        except (SweepError, OSError) as error:
            return Ended("failed", f"The run could not be started. {error}")
        try:
            ended = self._watch(trainer, seat.index, job)
        except (EOFError, ConnectionError):
            if trainer.killed:  # By this worker, over another run in it.
                return Ended("released")
            cause, by_kernel = trainer.cause_of_death()
            return Ended("failed", cause, fault="memory" if by_kernel else "process")
        finally:
            self._relay_output(trainer)
            if trainer.output:
                trainer.output.clear()
        if ended.fault:
            trainer.kill()
        return ended

    @property
    def _must_stop(self) -> bool:
        return self._stopping.is_set() or self.outbox.lost or self.paused

    def _relay_output(self, trainer: Trainer) -> None:
        if trainer.output and (text := trainer.output.news()) is not None:
            self.outbox.add(Update(log=text))

    def _prepare(self, folder: Path) -> Job | None:
        while not self._must_stop:
            try:
                resume = self._newest_good_checkpoint(folder)
                return Job(self.claim, folder, self._link.dataset_file(self.claim.dataset), resume)
            except Unavailable:
                self._stopping.wait(RETRY_SECONDS)
        return None

    def _newest_good_checkpoint(self, folder: Path) -> Saved | None:
        for checkpoint in self.claim.checkpoints:
            self.outbox.resume_after(checkpoint.records)
            try:
                saved = self._link.checkpoint(self.claim, checkpoint, folder)
            except (Damaged, NotFound) as error:
                log.warning("%s: going back further. %s", self.claim.label, error)
                self.outbox.add(Update(details={"skipped": str(error)}))
            else:
                self.outbox.add(Update(details={"resumed": f"after {checkpoint.records} records"}))
                return saved
        self.outbox.resume_after(0)
        return None

    def _watch(self, trainer: Trainer, seat: int, job: Job) -> Ended:
        connection = trainer.connections[seat]
        connection.send(job)
        # Importing torch is not the run's time.
        last_heard, kill_at = time.monotonic() + START_SECONDS, None
        while True:
            if connection.poll(0.1):
                message = connection.recv()
                if isinstance(message, Ended):
                    return message
                self.outbox.add(message)
                last_heard = time.monotonic()
            elif not trainer.alive:  # A child of its own may be holding the connection open.
                raise EOFError
            elif time.monotonic() - last_heard > self.claim.hang_seconds:
                return Ended(
                    "failed",
                    f"{trainer.stacks()}The run reported nothing for {self.claim.hang_seconds:g} s."
                    " If it needs longer, call run.progress() or raise TSGD_SWEEP_HANG_SECONDS.",
                    fault="stuck",
                )
            if kill_at is None and self._must_stop:
                connection.send(Stop(save=not self.outbox.lost))
                kill_at = time.monotonic() + STOP_SECONDS
            if kill_at is None:
                self._relay_output(trainer)
                self.outbox.send_if_due()
            elif time.monotonic() > kill_at:
                return Ended("released", fault="stuck")
