"""The `worker` command's process: a worker for each device, until a signal or an empty queue."""

import os
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from tsgd_sweep import Client
from tsgd_sweep.settings import load_settings
from tsgd_sweep.signals import interrupt_on_signals
from tsgd_workers.devices import Share, choose_devices
from tsgd_workers.host import survey
from tsgd_workers.link import Link
from tsgd_workers.worker import Orders, Worker

HAND_BACK_SECONDS = 7.5


def work(
    *,
    device: str,
    slots: int | None,
    threads: int | None,
    plugins: Sequence[Path],
    exit_when_idle: bool,
    share: Share | None,
) -> None:
    """With a `share`, this worker belongs to the service that started it."""
    parent = os.getppid()
    link = Link(Client(), load_settings().home)
    orders = Orders(exit_when_idle)
    interrupt_on_signals()
    workers: list[Worker] = []
    with ExitStack() as stack:
        try:
            found = survey(plugins)
            for chosen in choose_devices(device, found, share or Share(), slots, threads):
                workers.append(Worker(link, chosen, found, plugins, orders))
                stack.callback(workers[-1].close)
                workers[-1].start()
            while any(worker.working for worker in workers):
                if share and os.getppid() != parent:
                    orders.draining.set()  # That service's successor starts workers of its own.
                time.sleep(0.05)
        except KeyboardInterrupt:
            orders.stopping.set()
            deadline = time.monotonic() + HAND_BACK_SECONDS
            while any(worker.working for worker in workers) and time.monotonic() < deadline:
                time.sleep(0.05)
    for worker in workers:
        if worker.refusal:
            raise worker.refusal
