"""The worker of one device: its slots claim and train runs, and its heartbeat keeps them."""

import contextlib
import logging
import shutil
import socket
import tempfile
import threading
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tsgd_sweep import SweepError
from tsgd_sweep.errors import Unavailable
from tsgd_sweep.protocol import Claim, ClaimRequest, Heartbeat
from tsgd_sweep.workload import WorkloadSchema
from tsgd_workers.attempt import Attempt
from tsgd_workers.devices import Device
from tsgd_workers.host import Host
from tsgd_workers.link import Link
from tsgd_workers.messages import Update
from tsgd_workers.outbox import RETRY_SECONDS

IDLE_SECONDS = 0.5
LONGEST_BEAT_SECONDS = 3.0  # A cancelled run learns of it by then.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Orders:
    """How a worker is told to end."""

    exit_when_idle: bool = False
    # Hand every run back now.
    stopping: threading.Event = field(default_factory=threading.Event)
    # Finish the runs under way, and claim no more.
    draining: threading.Event = field(default_factory=threading.Event)


class Worker:
    def __init__(
        self,
        link: Link,
        device: Device,
        workloads: list[WorkloadSchema],
        plugins: Sequence[Path],
        orders: Orders,
    ) -> None:
        self._id = uuid.uuid4().hex
        self._name = f"{socket.gethostname()}-{self._id[:4]}"
        self._link = link
        self._device = device
        self._workloads = workloads
        self._orders = orders
        self._hosts = [Host(device.kind, plugins, 1, device.env) for _ in range(device.slots)]
        self._slots = [
            threading.Thread(target=self._work, args=(slot,), daemon=True)
            for slot in range(device.slots)
        ]
        self._lock = threading.Lock()
        self._attempts: dict[int, Attempt] = {}
        self._capacity = device.slots
        self._note = device.note
        self._beat_seconds = LONGEST_BEAT_SECONDS
        self._trouble = ""
        self._left = threading.Event()

    @property
    def working(self) -> bool:
        return any(slot.is_alive() for slot in self._slots)

    def start(self) -> None:
        """Waits for a service that is not up yet, but raises if it refuses this worker."""
        for host in self._hosts:
            host.trainer()
        while True:
            try:
                self._beat()
                break
            except Unavailable as error:
                self._complain(error)
            if self._orders.stopping.wait(RETRY_SECONDS) or self._orders.draining.is_set():
                return
        log.info("Worker %s: %s, %d at a time.", self._name, self._device.label, self._capacity)
        if self._note:
            log.warning("%s", self._note)
        threading.Thread(target=self._keep_beating, daemon=True).start()
        for slot in self._slots:
            slot.start()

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
        with self._lock:
            held = {attempt.claim.token: attempt for attempt in self._attempts.values()}
        beat = Heartbeat(
            name=self._name,
            device=self._device.label,
            slots=self._capacity,
            note=self._note,
            workloads=self._workloads,
            leases=list(held),
        )
        renewal = self._link.heartbeat(self._id, beat)
        self._beat_seconds = min(LONGEST_BEAT_SECONDS, renewal.lease_seconds / 4)
        for token in renewal.lost:
            held[token].outbox.lost = True
        if self._trouble:
            self._trouble = ""
            log.info("Connected to the service.")

    def _complain(self, error: SweepError) -> None:
        if not self._trouble:
            log.warning("%s Trying again until it answers.", error)
        self._trouble = str(error)

    def _work(self, slot: int) -> None:
        orders, token = self._orders, uuid.uuid4().hex
        names = [schema.name for schema in self._workloads]
        while not (orders.stopping.is_set() or orders.draining.is_set()):
            claim = None
            try:
                if slot < self._capacity:
                    request = ClaimRequest(worker=self._id, token=token, workloads=names)
                    claim = self._link.claim(request)
            except SweepError as error:
                self._complain(error)
                orders.stopping.wait(RETRY_SECONDS)
                continue  # With the same token: the service may have granted it.
            token = uuid.uuid4().hex
            if claim:
                self._carry_out(claim, slot)
            elif orders.exit_when_idle and not self._attempts:
                return
            else:
                orders.stopping.wait(IDLE_SECONDS)

    def _carry_out(self, claim: Claim, slot: int) -> None:
        attempt = Attempt(claim, self._link, self._orders.stopping)
        attempt.outbox.add(Update(details={"device": self._device.label}))
        with self._lock:
            self._attempts[slot] = attempt
        started = time.monotonic()
        folder = Path(tempfile.gettempdir(), f"tsgd-sweep-{claim.token}")
        try:
            ended = attempt.train(self._hosts[slot], 0, folder)
            give_up_at = time.monotonic() + claim.hang_seconds
            while not attempt.outbox.send(ended):
                if self._orders.draining.is_set() and time.monotonic() > give_up_at:
                    break
                time.sleep(RETRY_SECONDS)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            with self._lock:
                del self._attempts[slot]
        log.info(
            "Sweep %d, run %d: %s after %.1f s. %s",
            claim.sweep_id,
            claim.run_id,
            "dropped, as its lease had ended," if attempt.outbox.lost else ended.outcome,
            time.monotonic() - started,
            (ended.error or "").strip().rpartition("\n")[2],
        )
