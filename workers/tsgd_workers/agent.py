"""The `worker` command's process: a worker for each device, until a signal or an empty queue."""

import logging
import os
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from tsgd_sweep import Client
from tsgd_sweep.errors import InvalidInput, quoted, suggest
from tsgd_sweep.settings import load_settings
from tsgd_sweep.signals import interrupt_on_signals
from tsgd_sweep.workloads.registry import BUILT_IN
from tsgd_workers import built_in
from tsgd_workers.devices import Device, Found, Wanted, find_devices, gpu_device, survey_gpu
from tsgd_workers.link import Link
from tsgd_workers.plugins.library import Library
from tsgd_workers.plugins.versions import sources_of
from tsgd_workers.presence import Orders
from tsgd_workers.worker import Worker

HAND_BACK_SECONDS = 7.5
FULL_CARD_SECONDS = 10  # How often a full card is tried again.

log = logging.getLogger(__name__)


def work(wanted: Wanted, plugins: Sequence[Path], orders: Orders, follows_parent: bool) -> None:
    """With `follows_parent`, this worker belongs to the service that started it."""
    parent, home = os.getppid(), load_settings().home
    link = Link(Client(), home)
    interrupt_on_signals()
    workers: list[Worker] = []
    with ExitStack() as stack:
        try:
            found = find_devices(wanted)
            stack.callback(found.root.close)
            env = found.devices[0].env if found.devices else {}
            library = Library(sources_of(plugins), home, found.root, env)
            _check_names(orders, library)

            def start(device: Device) -> None:
                if device.note:
                    log.warning("%s", device.note)
                workers.append(Worker(link, device, found.root, library, orders, home))
                stack.callback(workers[-1].close)
                workers[-1].start()

            full = _FullCards(found, wanted)
            for device in found.devices:
                start(device)
            while _any_working(workers) or (full.indices and not workers and not orders.ending):
                if follows_parent and os.getppid() != parent:
                    orders.draining.set()  # That service's successor starts workers of its own.
                for device in full.freed():
                    start(device)
                time.sleep(0.05)
        except KeyboardInterrupt:
            orders.stopping.set()
            deadline = time.monotonic() + HAND_BACK_SECONDS
            while _any_working(workers) and time.monotonic() < deadline:
                time.sleep(0.05)
    for worker in workers:
        if worker.failure:
            raise worker.failure


def _any_working(workers: Sequence[Worker]) -> bool:
    for worker in workers:
        if worker.failure and not worker.working:
            worker.close()  # The service must not count on it, while the other devices go on.
    return any(worker.working for worker in workers)


def _check_names(orders: Orders, library: Library) -> None:
    offers = [*BUILT_IN, *(name for each in library.offer.plugins for name in each.offers)]
    known = [name for name in offers if not built_in.is_part(name)]
    for option, names in (("--workload", orders.only), ("--skip-workload", orders.skipped)):
        for name in set(names) - set(known):
            raise InvalidInput(option, f"{quoted(name)} is unknown. {suggest(name, known)}")


class _FullCards:
    """The cards whose memory other processes held when the worker started."""

    def __init__(self, found: Found, wanted: Wanted) -> None:
        self._found, self._wanted = found, wanted
        self.indices = {index for index, gpu in found.unusable.items() if gpu.is_full}
        self._tried_at = time.monotonic()
        for index, gpu in found.unusable.items():
            when = "until that changes" if gpu.is_full else "at all"
            log.warning("%s (cuda:%d): %s It is not used %s.", gpu.name, index, gpu.problem, when)

    def freed(self) -> list[Device]:
        if time.monotonic() - self._tried_at < FULL_CARD_SECONDS:
            return []
        gpus = {index: survey_gpu(self._found.root, index) for index in self.indices}
        self.indices, self._tried_at = {i for i in gpus if gpus[i].problem}, time.monotonic()
        return [
            gpu_device(index, gpu, self._wanted, self._found.machine)
            for index, gpu in gpus.items()
            if not gpu.problem
        ]
