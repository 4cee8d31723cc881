"""How many runs a device takes at a time, and why."""

import logging
import time
from collections.abc import Mapping
from pathlib import Path

from tsgd_workers.attempt import Attempt
from tsgd_workers.devices import Device
from tsgd_workers.messages import Ended
from tsgd_workers.tuning import SlotTuner, load_of

log = logging.getLogger(__name__)


class Capacity:
    """`attempts` is the worker's own record of the runs under way, by slot."""

    def __init__(self, device: Device, attempts: Mapping[int, Attempt], home: Path) -> None:
        self._device, self._attempts = device, attempts
        self._tuner = SlotTuner(device.card, device.slots, home) if device.is_tuned else None
        self._limit = device.slots  # Lowered after a fault.
        self._last_kind: str | None = None
        self._is_compiled = False  # As the latest run to make progress was, or is about to be.
        self.warning = ""

    @property
    def slots(self) -> int:
        if not self._tuner:
            return self._limit
        kinds = {*self._kinds().values()} or {self._last_kind or ""}
        return min(self._limit, max(map(self._tuner.slots, kinds)))

    @property
    def choice(self) -> str:
        return self._tuner.explanation(self._last_kind) if self._tuner and self._last_kind else ""

    def has_room(self) -> bool:
        return len(self._attempts) < self.slots

    def begin(self, attempt: Attempt) -> None:
        for other in list(self._attempts.values()):
            if other is not attempt:
                attempt.concurrent_runs = other.concurrent_runs = max(2, len(self._attempts))
        if self._tuner and attempt.claim.is_paper_model:
            before, self._last_kind = self._last_kind, load_of(attempt.claim, self._is_compiled)
            if before != self._last_kind:
                log.info("%s", self.choice)

    def advance(self, slot: int, share: float) -> None:
        """The run in `slot` has done this much more of its work."""
        if not self._tuner or not (attempt := self._attempts[slot]).claim.is_paper_model:
            return
        state = attempt.outbox.details.get("compiled")
        self._is_compiled = state in ("pending", "yes")
        running = self._kinds()
        self._last_kind = running[slot]
        # The compiler, or other code on the card, would be measured too.
        if state == "pending" or len(running) < len(self._attempts):
            self._tuner.interrupt()
            return
        steps = share * float(attempt.claim.params["steps"] or 0)
        if self._tuner.observe(slot, steps, running, time.monotonic()):
            log.info("%s", self._tuner.explanation(running[slot]))
            for surplus in list(self._attempts.values())[self.slots :]:
                surplus.is_surplus = True

    def found_no_run(self) -> None:
        if self._tuner:
            self._tuner.interrupt()

    def reset(self) -> None:
        """The queue has emptied, and the next sweep may need less memory."""
        self._limit, self.warning = self._device.slots, ""

    def excuses(self, attempt: Attempt, ended: Ended, shared: bool) -> bool:
        """Whether the fault may be that of the runs beside it. If so, there will be fewer, and it
        counts against a run only once that run is alone."""
        is_memory = ended.fault == "memory"
        if attempt.concurrent_runs == 1 or not (is_memory or (ended.fault == "process" and shared)):
            return False
        self._limit = min(self._limit, attempt.concurrent_runs - 1 if is_memory else 1)
        cause = "Out of memory" if is_memory else "A shared process failed"
        self.warning = f"{cause}: now {self._limit} at a time, until the queue empties."
        log.warning("%s", self.warning)
        return True

    def _kinds(self) -> dict[int, str]:
        claims = {slot: attempt.claim for slot, attempt in list(self._attempts.items())}
        return {
            slot: load_of(claim, self._is_compiled)
            for slot, claim in claims.items()
            if claim.is_paper_model
        }
