"""Which process trains which run.

Built-in workloads stay warm in a trainer from run to run. On a GPU, the paper's models share one
such trainer, since only the streams of one context run side by side. Other built-in code never
joins them: it could not keep off the GPU while they capture, nor have the random generator to
itself. Each run of a user's code has a new process, which ends with it.
"""

import threading
from dataclasses import dataclass

from tsgd_sweep.contract.protocol import Claim
from tsgd_workers.devices import Device
from tsgd_workers.messages import Train
from tsgd_workers.plugins.library import Library
from tsgd_workers.processes.handles import Process, Root


@dataclass(frozen=True)
class Seat:
    """A run's place in a trainer."""

    trainer: Process
    index: int = 0
    shared: bool = False
    single_use: bool = False
    note: str = ""


class Host:
    """The trainers of one device."""

    def __init__(self, device: Device, root: Root, library: Library) -> None:
        self._device, self._root, self._library = device, root, library
        self._lock = threading.Lock()
        self._warm: dict[int | None, Process] = {}  # By slot. None is the shared one.
        self._seats: dict[int, Seat] = {}  # Of the runs under way, by slot.

    def seat(self, claim: Claim, slot: int) -> Seat:
        device = self._device
        shared = device.kind == "cuda" and claim.is_paper_model
        key = None if shared else slot
        if device.kind == "cuda":  # An idle trainer holds memory that this run may need.
            self.rest(spare=() if claim.code else (key,))
        if claim.code:
            trainer, obstacle = self._library.trainer(claim, device.kind, device.env)
            note = obstacle and f"imported again for each run, since importing it {obstacle}"
            self._seats[slot] = Seat(trainer, single_use=True, note=note)
            return self._seats[slot]
        with self._lock:
            if key not in self._warm or not self._warm[key].alive:
                connections = device.slots if shared else 1
                task = Train(device.kind)
                self._warm[key] = self._root.fork(task, device.env, connections, not shared)
            self._seats[slot] = Seat(self._warm[key], slot if shared else 0, shared)
            return self._seats[slot]

    def vacate(self, slot: int) -> None:
        """Returns once a trainer that was killed, and all that it started, has gone."""
        if (seat := self._seats.pop(slot, None)) and seat.trainer.killed:
            seat.trainer.wait()

    def rest(self, spare: tuple[int | None, ...] = ()) -> None:
        """End the warm trainers that are idle, which gives back their memory."""
        with self._lock:
            busy = [seat.trainer for seat in list(self._seats.values())]
            idle = [key for key, each in self._warm.items() if each not in busy]
            ended = [self._warm.pop(key) for key in idle if key not in spare]
        for trainer in ended:
            trainer.kill()
        for trainer in ended:
            trainer.wait()
