"""The worker of one device: its slots claim runs, train them and deliver their results."""

import functools
import logging
import math
import shutil
import threading
import time
import traceback
import uuid
from pathlib import Path

from tsgd_sweep import SweepError
from tsgd_sweep.contract.protocol import ClaimRequest, Heartbeat
from tsgd_sweep.errors import cause_of
from tsgd_workers.attempt import Attempt
from tsgd_workers.capacity import Capacity
from tsgd_workers.devices import Device, problem_of
from tsgd_workers.host import Host
from tsgd_workers.link import Link
from tsgd_workers.messages import Ended, Update
from tsgd_workers.outbox import RETRY_SECONDS
from tsgd_workers.plugins.library import Library, VersionGone
from tsgd_workers.presence import Orders, Presence
from tsgd_workers.processes.handles import Root

LOOK_SECONDS = 0.05
REST_SECONDS = 10  # An idle GPU worker gives the card's memory back after this long.

log = logging.getLogger(__name__)


class Worker:
    def __init__(
        self, link: Link, device: Device, root: Root, library: Library, orders: Orders, home: Path
    ) -> None:
        self._link, self._device, self._root = link, device, root
        self._library, self._orders = library, orders
        self._host = Host(device, root, library)
        self._attempts: dict[int, Attempt] = {}  # By slot, oldest first.
        self._capacity = Capacity(device, self._attempts, home)
        self._presence = Presence(link, device, library, orders, self._attempts, self._heartbeat)
        # When to ask again, by whether a slot takes only the paper's models.
        self._ask_at: dict[bool, float] = {}
        self._exhausted = False
        self._threads = [
            threading.Thread(target=self._work, args=(slot,), daemon=True)
            for slot in range(device.slots)
        ]
        self._claiming = threading.Lock()
        self._said: dict[str, str] = {}  # The latest that runs have said of their path, by topic.
        self._last_busy = time.monotonic()
        self._lost_device: SweepError | None = None

    @property
    def working(self) -> bool:
        return any(thread.is_alive() for thread in self._threads)

    @property
    def failure(self) -> SweepError | None:
        """Why it stopped without being told to."""
        return self._presence.refusal or self._lost_device

    def start(self) -> None:
        if not self._presence.join():
            return
        most = "up to " if self._device.is_tuned else ""
        name, device = self._presence.name, self._device
        log.info("Worker %s: %s, %s%d at a time.", name, device.label, most, device.slots)
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._presence.leave()

    def _heartbeat(self) -> Heartbeat:
        # Of the newest run that has begun. Runs can differ, and would take turns in the log.
        begun = [each for each in list(self._attempts.values()) if "path" in each.outbox.details]
        if begun:
            self._repeat_details(begun[-1])
        problems = [plugin.problem for plugin in self._library.offer.plugins]
        notes = [self._device.note, self._capacity.warning, self._said.get("fallback"), *problems]
        return Heartbeat(
            slots=self._capacity.slots,
            note=" ".join(filter(None, notes)),
            choices=" ".join(filter(None, [self._capacity.choice, self._said.get("compiling")])),
        )

    def _repeat_details(self, attempt: Attempt) -> None:
        """Say in the log, and on the home page, what a run has said of its path."""
        details = attempt.outbox.details
        texts = {topic: details[topic] for topic in ("fallback", "compiling") if topic in details}
        if "fallback" in texts:
            texts["fallback"] = f"Training on the {details.get('path')} path. {texts['fallback']}"
        for topic, text in texts.items():
            if text != self._said.get(topic):
                log.info("%s", text)
            self._said[topic] = text

    def _work(self, slot: int) -> None:
        paper_only = slot >= self._device.plugin_slots
        while not (self._orders.ending or self._lost_device or self._exhausted):
            with self._claiming:
                attempt = self._claim(slot, paper_only)
            if attempt:
                self._carry_out(attempt, slot)
            else:
                self._orders.stopping.wait(LOOK_SECONDS)

    def _claim(self, slot: int, paper_only: bool) -> Attempt | None:
        # Only the first free slot asks: it may take any run, and its engine is likeliest warm.
        is_first = all(each in self._attempts for each in range(slot))
        if paper_only and not is_first:
            return None
        if time.monotonic() < self._ask_at.get(paper_only, 0):
            return None
        token = uuid.uuid4().hex
        request = ClaimRequest(worker=self._presence.id, token=token, paper_models_only=paper_only)
        while not self._orders.ending and self._capacity.has_room():
            # Judged before asking: a run that ends meanwhile may go back into the queue.
            was_idle = not self._attempts
            try:
                reply = self._link.claim(request)
            except SweepError as error:
                self._presence.complain(error)
                self._orders.stopping.wait(RETRY_SECONDS)
                continue  # With the same token: the service may have granted it.
            if reply.claim:
                advance = functools.partial(self._capacity.advance, slot)
                if not (self._device.kind == "cuda" and reply.claim.is_paper_model):
                    # Each slot has a process of its own, which compiles for itself.
                    reply.claim.runs_alike = math.ceil(
                        reply.claim.runs_alike / self._device.plugin_slots
                    )
                attempt = Attempt(reply.claim, self._link, self._orders.stopping, advance)
                self._attempts[slot] = attempt
                self._capacity.begin(attempt)
                return attempt
            self._ask_at[paper_only] = time.monotonic() + reply.wait_seconds
            self._capacity.found_no_run()
            if was_idle:
                self._idle()
            if was_idle and self._orders.exit_when_idle and not reply.more_coming:
                self._exhausted = True
            break
        return None

    def _idle(self) -> None:
        self._capacity.reset()
        if time.monotonic() - self._last_busy > REST_SECONDS:
            self._library.rest()
            if self._device.kind == "cuda":
                self._host.rest()

    def _carry_out(self, attempt: Attempt, slot: int) -> None:
        claim, started = attempt.claim, time.monotonic()
        folder = self._root.scratch / claim.token
        try:
            try:
                ended = self._deliver(attempt, self._train(attempt, slot, folder))
            except Exception as error:  # It must cost this run an attempt, and not end the slot.
                attempt.outbox.discard()
                ended = self._deliver(attempt, _failure(error))
        except Exception:
            log.exception("%s: its outcome was not delivered.", claim.label)
            return
        finally:
            self._host.vacate(slot)
            shutil.rmtree(folder, ignore_errors=True)
            self._ask_at.clear()
            self._last_busy = time.monotonic()
            del self._attempts[slot]
        if attempt.paused and not self._attempts:
            self._host.rest()
        how = (
            "dropped (pruned, cancelled or out of lease)" if attempt.outbox.lost else ended.outcome
        )
        seconds = time.monotonic() - started
        log.info("%s: %s after %.1f s. %s", claim.label, how, seconds, ended.cause or "")

    def _train(self, attempt: Attempt, slot: int, folder: Path) -> Ended:
        claim = attempt.claim
        attempt.outbox.add(Update(details={"device": self._device.label}))
        if (job := attempt.prepare(folder)) is None:
            return Ended("released")
        try:
            seat = self._host.seat(claim, slot)
        except VersionGone as error:
            self._presence.announce()  # So that the run is not offered to this worker again.
            return Ended("released", str(error))
        ended = attempt.train(seat, job)
        self._repeat_details(attempt)
        if claim.code:
            attempt.outbox.add(Update(imports=self._library.later_imports(claim)))
        if ended.fault == "process" and (problem := problem_of(self._device, self._root)):
            self._lost_device = SweepError(f"{self._device.label} no longer works. {problem}")
            return Ended("released", problem)
        return Ended("released") if self._capacity.excuses(attempt, ended, seat.shared) else ended

    def _deliver(self, attempt: Attempt, ended: Ended) -> Ended:
        give_up_at = time.monotonic() + attempt.claim.hang_seconds
        while not attempt.outbox.send(ended):
            if self._orders.draining.is_set() and time.monotonic() > give_up_at:
                break
            time.sleep(RETRY_SECONDS)
        return ended


def _failure(error: Exception) -> Ended:
    if isinstance(error, SweepError):
        return Ended("failed", f"The worker could not carry the run out. {error}")
    trace = "".join(traceback.format_exception(error))
    return Ended("failed", f"The worker could not carry the run out. {cause_of(error)}", trace)
