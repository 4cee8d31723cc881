"""A worker's standing with the service: its registration, its heartbeat, and its answers when the
service asks it to look for edits to its plugins."""

import contextlib
import logging
import os
import threading
import time
import uuid
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from tsgd_sweep import SweepError
from tsgd_sweep.contract.protocol import Heartbeat, Look, Registration, precision_offer, worker_name
from tsgd_sweep.errors import NotFound, OtherVersion, Unavailable
from tsgd_sweep.workloads.image.parameters import IMAGE
from tsgd_workers import built_in
from tsgd_workers.attempt import Attempt
from tsgd_workers.devices import Device
from tsgd_workers.link import Link
from tsgd_workers.outbox import RETRY_SECONDS
from tsgd_workers.plugins.library import Library, Offer

PATIENCE_SECONDS = 120  # How long an idle worker that is to exit waits for the service.
LONGEST_BEAT_SECONDS = 2.0  # A paused or cancelled run learns of it by then.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Orders:
    """What a worker serves, and how it is told to end."""

    exit_when_idle: bool = False
    only: Collection[str] = ()  # Workloads. With none, all that are not skipped.
    skipped: Collection[str] = ()
    # Hand every run back now.
    stopping: threading.Event = field(default_factory=threading.Event)
    # Finish the runs under way, and claim no more.
    draining: threading.Event = field(default_factory=threading.Event)

    @property
    def ending(self) -> bool:
        return self.stopping.is_set() or self.draining.is_set()

    def allow(self, offer: str) -> bool:
        workload = IMAGE.name if built_in.is_part(offer) else offer
        return workload not in self.skipped and (not self.only or workload in self.only)


class Presence:
    def __init__(
        self,
        link: Link,
        device: Device,
        library: Library,
        orders: Orders,
        attempts: Mapping[int, Attempt],
        heartbeat: Callable[[], Heartbeat],
    ) -> None:
        self.id = uuid.uuid4().hex
        self.name = worker_name(os.getpid())
        self.refusal: SweepError | None = None  # Why the service will not have this worker.
        self._link, self._device, self._library, self._orders = link, device, library, orders
        self._attempts, self._heartbeat = attempts, heartbeat
        self._built_in = built_in.installed()
        self._announcing = threading.Lock()
        self._announced: Offer | None = None
        self._beat_seconds = LONGEST_BEAT_SECONDS
        self._troubled_since: float | None = None
        self._left = threading.Event()

    def join(self) -> bool:
        """Waits for a service that is not up yet, but raises if it refuses this worker.
        False if the worker was told to end first."""
        while True:
            try:
                self.announce()
                self._beat()
                break
            except Unavailable as error:
                self.complain(error)
            if self._orders.stopping.wait(RETRY_SECONDS) or self._orders.ending:
                return False
        threading.Thread(target=self._keep_beating, daemon=True).start()
        if self._library.sources:
            threading.Thread(target=self._keep_looking, daemon=True).start()
        return True

    def leave(self) -> None:
        with self._announcing, contextlib.suppress(SweepError):
            if not self._left.is_set():
                self._left.set()
                self._link.leave(self.id)

    def announce(self) -> None:
        """Register, unless the service already knows what this worker offers."""
        with self._announcing:
            if (offer := self._library.offer) != self._announced and not self._left.is_set():
                self._link.register(self.id, self._registration(offer))
                self._announced = offer

    def complain(self, error: SweepError) -> None:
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

    def _registration(self, offer: Offer) -> Registration:
        present = [*self._built_in, *(name for each in offer.plugins for name in each.offers)]
        exact = self._built_in | offer.kept
        versions = [form for name in filter(self._orders.allow, exact) for form in exact[name]]
        return Registration(
            **self._heartbeat().model_dump(exclude={"leases"}),
            name=self.name,
            device=self._device.label,
            precision=self._device.precisions[0],
            workloads=list(filter(self._orders.allow, dict.fromkeys(present))),
            versions=[*versions, *map(precision_offer, self._device.precisions)],
            plugins=offer.plugins,
        )

    def _keep_beating(self) -> None:
        while not self._left.wait(self._beat_seconds):
            try:
                self._beat()
            except SweepError as error:
                self.complain(error)

    def _beat(self) -> None:
        held = {attempt.claim.token: attempt for attempt in list(self._attempts.values())}
        beat = self._heartbeat().model_copy(update={"leases": list(held)})
        try:
            renewal = self._link.heartbeat(self.id, beat)
        except NotFound:  # The service has another database now, or has long forgotten it.
            if self._left.is_set():
                return
            self._announced = None
            self.announce()
            renewal = self._link.heartbeat(self.id, beat)
        self._beat_seconds = min(LONGEST_BEAT_SECONDS, renewal.lease_seconds / 4)
        for token in renewal.lost:
            held[token].outbox.lost = True
        for token in renewal.paused:
            held[token].paused = True
        if self._troubled_since is not None:
            self._troubled_since = None
            log.info("Connected to the service.")

    def _keep_looking(self) -> None:
        """Plugins are loaded only when a sweep needs them, never in the middle of an edit."""
        answered = Look(number=0)
        while not self._left.is_set():
            try:
                if (asked := self._link.await_look(self.id, answered)) != answered:
                    self._library.look()
                    self.announce()
                    answered = asked
            except SweepError:  # The heartbeat says what is wrong.
                self._left.wait(RETRY_SECONDS)
