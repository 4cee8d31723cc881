"""One attempt at a run, as the worker sees it: fetch its files, watch its trainer, relay."""

import logging
import math
import threading
import time
from collections.abc import Callable
from pathlib import Path

from tsgd_sweep.client.connection import Damaged
from tsgd_sweep.contract.protocol import Claim
from tsgd_sweep.errors import NotFound, Unavailable
from tsgd_workers.host import Seat
from tsgd_workers.link import Link
from tsgd_workers.messages import Ended, Job, Kept, Saved, Sent, Stop, Update
from tsgd_workers.outbox import RETRY_SECONDS, Outbox
from tsgd_workers.processes.handles import Process

STOP_SECONDS = 5  # A workload has this long to reach a checkpoint, before it is killed.
START_SECONDS = 120

log = logging.getLogger(__name__)


class Attempt:
    def __init__(
        self, claim: Claim, link: Link, stopping: threading.Event, advance: Callable[[float], None]
    ) -> None:
        """`advance` is told each further share of the run that gets done."""
        self.claim = claim
        self.outbox = Outbox(link, claim)
        self.concurrent_runs = 1  # How many were on the device when the latest of them began.
        self.paused = False
        self.is_surplus = False  # The device gets more done with fewer runs.
        self._advance = advance
        self._progress: float | None = None
        self._link = link
        self._stopping = stopping

    def prepare(self, folder: Path) -> Job | None:
        """Fetch the run's files. None if it has to stop first."""
        while not self._must_stop:
            try:
                resume = self._newest_good_checkpoint(folder)
                return Job(self.claim, folder, self._link.dataset_file(self.claim.dataset), resume)
            except Unavailable:
                self._stopping.wait(RETRY_SECONDS)
        return None

    def train(self, seat: Seat, job: Job) -> Ended:
        trainer, ended = seat.trainer, None
        if seat.note:
            self.outbox.add(Update(details={"plugin": seat.note}))
        try:
            ended = self._watch(seat, job)
        except (EOFError, ConnectionError):
            # If this worker killed it, that was over a fault of another run in it.
            ended = Ended("released") if trainer.killed else trainer.death()
        finally:
            if ended is None or ended.fault or seat.single_use:
                trainer.kill()
            self._relay_output(trainer)
            if trainer.output:
                trainer.output.clear()
        return ended

    @property
    def _must_stop(self) -> bool:
        return self._stopping.is_set() or self.outbox.lost or self.paused or self.is_surplus

    def _relay(self, message: Update | Saved | Kept) -> None:
        self.outbox.add(message)
        if isinstance(message, Update) and message.progress is not None:
            if self._progress is not None and message.progress > self._progress:
                self._advance(message.progress - self._progress)
            self._progress = message.progress

    def _relay_output(self, trainer: Process) -> None:
        if trainer.output and (text := trainer.output.news()) is not None:
            self.outbox.add(Update(log=text))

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

    def _watch(self, seat: Seat, job: Job) -> Ended:
        trainer, connection = seat.trainer, seat.trainer.connections[seat.index]
        connection.send(job)
        # Importing torch is not the run's time.
        last_heard, kill_at = time.monotonic() + START_SECONDS, None
        while True:
            if connection.poll(0.1):
                sent: Sent = connection.recv()
                if sent.token != self.claim.token:
                    continue
                if isinstance(sent.message, Ended):
                    return sent.message
                self._relay(sent.message)
                last_heard = time.monotonic()
            elif not trainer.alive:
                raise EOFError
            elif time.monotonic() - last_heard > self.claim.hang_seconds:
                cause = (
                    f"The run reported nothing for {self.claim.hang_seconds:g} s. If it needs "
                    "longer, call run.progress() or raise TSGD_SWEEP_HANG_SECONDS."
                )
                return Ended("failed", cause, trainer.stacks() + cause, fault="stuck")
            if kill_at is None and self._must_stop:
                connection.send(Stop(save=not self.outbox.lost))
                # Killing a shared trainer would cost the runs beside this one their progress.
                kill_at = math.inf if seat.shared else time.monotonic() + STOP_SECONDS
            if kill_at is None:
                self._relay_output(trainer)
                self.outbox.send_if_due()
            elif time.monotonic() > kill_at:
                return Ended("released", fault="stuck")
