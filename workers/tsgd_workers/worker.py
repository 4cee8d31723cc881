"""The worker of one device: its slots claim and train runs, and its heartbeat keeps them."""

import contextlib
import logging
import os
import shutil
import tempfile
import threading
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tsgd_sweep import SweepError
from tsgd_sweep.errors import NotFound, OtherVersion, Unavailable, last_line
from tsgd_sweep.image import IMAGE
from tsgd_sweep.protocol import ClaimRequest, Heartbeat, Registration, worker_name
from tsgd_workers.attempt import Attempt
from tsgd_workers.devices import Device
from tsgd_workers.host import slots_of
from tsgd_workers.link import Link
from tsgd_workers.messages import Ended, Survey, Update
from tsgd_workers.outbox import RETRY_SECONDS

LOOK_SECONDS = 0.05
PATIENCE_SECONDS = 120  # How long an idle worker that is to exit waits for the service.
LONGEST_BEAT_SECONDS = 2.0  # A paused or cancelled run learns of it by then.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Orders:
    """How a worker is told to end."""

    exit_when_idle: bool = False
    # Hand every run back now.
    stopping: threading.Event = field(default_factory=threading.Event)
    # Finish the runs under way, and claim no more.
    draining: threading.Event = field(default_factory=threading.Event)

    @property
    def ending(self) -> bool:
        return self.stopping.is_set() or self.draining.is_set()


class Worker:
    def __init__(
        self,
        link: Link,
        device: Device,
        found: Survey,
        plugins: Sequence[Path],
        orders: Orders,
    ) -> None:
        self._id = uuid.uuid4().hex
        self._name = worker_name(os.getpid())
        self._link = link
        self._device = device
        self._registration = Registration(
            name=self._name,
            device=device.label,
            slots=device.slots,
            note=device.note,
            precision=device.precision,
            workloads=found.workloads,
            models=found.models,
        )
        self._orders = orders
        self._slots = slots_of(device, plugins)
        self._hosts = {
            seat.host for slot in self._slots for seat in (slot.paper, slot.other) if seat
        }
        # For each kind of slot, by its offers: when to ask again, and whether the queue is empty.
        self._ask_at: dict[tuple[str, ...], float] = {}
        self._exhausted: set[tuple[str, ...]] = set()
        self.refusal: SweepError | None = None
        self._threads = [
            threading.Thread(target=self._work, args=(slot,), daemon=True)
            for slot in range(device.slots)
        ]
        self._claiming = threading.Lock()
        self._attempts: dict[int, Attempt] = {}
        self._capacity = device.slots
        self._notes = {"device": device.note}
        self._beat_seconds = LONGEST_BEAT_SECONDS
        self._troubled_since: float | None = None
        self._left = threading.Event()

    @property
    def working(self) -> bool:
        return any(thread.is_alive() for thread in self._threads)

    def start(self) -> None:
        """Waits for a service that is not up yet, but raises if it refuses this worker."""
        for slot in self._slots:
            slot.paper.host.trainer()
        while True:
            try:
                self._link.register(self._id, self._registration)
                self._beat()
                break
            except Unavailable as error:
                self._complain(error)
            if self._orders.stopping.wait(RETRY_SECONDS) or self._orders.ending:
                return
        log.info("Worker %s: %s, %d at a time.", self._name, self._device.label, self._capacity)
        if self._device.note:
            log.warning("%s", self._device.note)
        threading.Thread(target=self._keep_beating, daemon=True).start()
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._left.set()
        for host in self._hosts:
            host.close()
        with contextlib.suppress(SweepError):
            self._link.leave(self._id)

    def _keep_beating(self) -> None:
        while not self._left.wait(self._beat_seconds):
            try:
                self._beat()
            except SweepError as error:
                self._complain(error)

    def _beat(self) -> None:
        held = {attempt.claim.token: attempt for attempt in list(self._attempts.values())}
        for attempt in held.values():
            self._note_fallback(attempt)
        beat = Heartbeat(
            slots=self._capacity,
            note=" ".join(filter(None, list(self._notes.values()))),
            leases=list(held),
        )
        try:
            renewal = self._link.heartbeat(self._id, beat)
        except NotFound:  # The service has another database now, or has long forgotten it.
            if self._left.is_set():
                return
            self._link.register(self._id, self._registration)
            renewal = self._link.heartbeat(self._id, beat)
        self._beat_seconds = min(LONGEST_BEAT_SECONDS, renewal.lease_seconds / 4)
        for token in renewal.lost:
            held[token].outbox.lost = True
        for token in renewal.paused:
            held[token].paused = True
        if self._troubled_since is not None:
            self._troubled_since = None
            log.info("Connected to the service.")

    def _complain(self, error: SweepError) -> None:
        since = self._troubled_since or time.monotonic()
        idle = self._orders.exit_when_idle and not self._attempts
        if isinstance(error, OtherVersion) or (
            idle and time.monotonic() - since > PATIENCE_SECONDS
        ):
            self.refusal = error
            self._orders.stopping.set()
        elif self._troubled_since is None:
            log.warning("%s Trying again until it answers.", error)
        self._troubled_since = since

    def _note(self, topic: str, text: str) -> None:
        """Say it in the log, and on the workers page."""
        if text and text != self._notes.get(topic):
            log.warning("%s", text)
        self._notes[topic] = text

    def _note_fallback(self, attempt: Attempt) -> None:
        details = attempt.outbox.details
        if "fallback" in details:
            self._note("path", f"Training on the {details.get('path')} path. {details['fallback']}")

    def _work(self, slot: int) -> None:
        offers = tuple(self._registration.offers if self._slots[slot].other else [IMAGE.name])
        while not self._orders.ending and offers not in self._exhausted:
            with self._claiming:
                attempt = self._claim(slot, offers)
            if attempt:
                self._carry_out(attempt, slot)
            else:
                self._orders.stopping.wait(LOOK_SECONDS)

    def _claim(self, slot: int, offers: tuple[str, ...]) -> Attempt | None:
        if time.monotonic() < self._ask_at.get(offers, 0):
            return None
        request = ClaimRequest(worker=self._id, token=uuid.uuid4().hex, offers=[*offers])
        while not self._orders.ending and len(self._attempts) < self._capacity:
            # Judged before asking: a run that ends meanwhile may go back into the queue.
            was_idle = not self._attempts
            try:
                reply = self._link.claim(request)
            except SweepError as error:
                self._complain(error)
                self._orders.stopping.wait(RETRY_SECONDS)
                continue  # With the same token: the service may have granted it.
            if reply.claim:
                self._attempts[slot] = Attempt(reply.claim, self._link, self._orders.stopping)
                return self._attempts[slot]
            self._ask_at[offers] = time.monotonic() + reply.wait_seconds
            if was_idle and self._slots[slot].other:
                self._capacity = self._device.slots  # The next sweep may need less memory.
                self._note("slots", "")
            if was_idle and self._orders.exit_when_idle and not reply.more_coming:
                self._exhausted.add(offers)
            break
        return None

    def _carry_out(self, attempt: Attempt, slot: int) -> None:
        claim, started = attempt.claim, time.monotonic()
        attempt.outbox.add(Update(details={"device": self._device.label}))
        folder = Path(tempfile.gettempdir(), f"tsgd-sweep-{claim.token}")
        try:
            ended = self._train(attempt, slot, folder)
            self._note_fallback(attempt)
            give_up_at = time.monotonic() + claim.hang_seconds
            while not attempt.outbox.send(ended):
                if self._orders.draining.is_set() and time.monotonic() > give_up_at:
                    break
                time.sleep(RETRY_SECONDS)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            self._ask_at.clear()
            del self._attempts[slot]
        with self._claiming if attempt.paused else contextlib.nullcontext():
            for host in self._hosts if attempt.paused and not self._attempts else ():
                host.rest()
        log.info(
            "%s: %s after %.1f s. %s",
            claim.label,
            "dropped (pruned, cancelled or out of lease)" if attempt.outbox.lost else ended.outcome,
            time.monotonic() - started,
            last_line(ended.error),
        )

    def _train(self, attempt: Attempt, slot: int, folder: Path) -> Ended:
        seat = self._slots[slot].seat_for(attempt.claim)
        for other in list(self._attempts.values()):
            if other is not attempt:
                attempt.company = other.company = max(2, len(self._attempts))
        ended = attempt.train(seat, folder)
        shared_fault = ended.fault == "memory" or (ended.fault == "process" and seat.shared)
        if attempt.company == 1 or not shared_fault:
            return ended
        # It may be the other runs' fault. It counts against a run only once that run is alone.
        self._capacity = min(self._capacity, attempt.company - 1 if ended.fault == "memory" else 1)
        cause = "Out of memory" if ended.fault == "memory" else "A shared process failed"
        self._note("slots", f"{cause}: now {self._capacity} at a time, until the queue empties.")
        return Ended("released")
