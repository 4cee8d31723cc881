"""Runs the service, and its local workers, until it is told to stop."""

import gc
import logging
import resource
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from urllib.parse import urlencode

import uvicorn

from tsgd_api.access import token_for
from tsgd_api.app import create_app
from tsgd_api.header_limit import BoundedProtocol
from tsgd_api.launching import worker_command, worker_environment
from tsgd_sweep import Client, SweepError
from tsgd_sweep.authoring.decorators import PLUGIN_GROUP
from tsgd_sweep.contract.protocol import worker_name
from tsgd_sweep.service.assembly import Service
from tsgd_sweep.settings import Settings

WORKER_EXIT_SECONDS = 10
MOST_FILES = 65_536
LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "::": "::1"}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Address:
    url: str
    token: str | None
    token_is_generated: bool
    ready: threading.Event  # Until it is set, sweep files wait to be checked.

    def link(self, path: str) -> str:
        """A token that the user chose is theirs to keep out of logs, so it is never printed."""
        login = f"?{urlencode({'token': self.token})}" if self.token_is_generated else ""
        return f"{self.url}{path}{login}"


@contextmanager
def serving(settings: Settings, host: str, port: int, ready: bool = True) -> Iterator[Address]:
    # Each worker holds a few connections, and the usual limit of open files is 1,024.
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, MOST_FILES), most))
    with _listen(host, port) as listener:
        service = Service(settings)
        if not ready:
            service.sweeps.ready.clear()
        token = token_for(host, settings)
        app = create_app(service, token)
        _tune_interpreter()
        # No access log: it would hold login links, and be all heartbeats.
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            timeout_graceful_shutdown=2,
            ws="none",
            http=BoundedProtocol,
            loop="asyncio",
        )
        server = uvicorn.Server(config)
        # On a thread, so that it still takes the workers' checkpoints after Ctrl-C.
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        name = LOOPBACK_OF.get(host, host)
        url = f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}"
        thread.start()
        try:
            while not server.started:
                if not thread.is_alive():
                    raise SweepError("The service did not start; the cause is above.")
                time.sleep(0.01)
            yield Address(
                url, token, token is not None and settings.token is None, service.sweeps.ready
            )
        finally:
            service.sweeps.ready.set()
            app.state.closing.set()
            service.looks.wake()
            server.should_exit = True
            thread.join(timeout=5)


def _tune_interpreter() -> None:
    # A full collection would go through all that the imports made, and stall every request.
    gc.freeze()
    gc.set_threshold(10_000)
    # A thread that is back from the database waits this long for one that is computing.
    sys.setswitchinterval(0.001)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise SweepError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from None
    # Connections inherit it. Without it each reply waits 40 ms for a delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def local_workers(
    address: Address, count: int, plugins: Sequence[Path]
) -> Iterator[list[subprocess.Popen[bytes]]]:
    env = worker_environment(address.url, address.token)
    workers: list[subprocess.Popen[bytes]] = []
    try:
        for index in range(count):
            command = worker_command(plugins, "--share", str(index), str(count))
            workers.append(subprocess.Popen(command, env=env, start_new_session=True))
        yield workers
    finally:
        for worker in workers:
            worker.terminate()
        for worker in workers:
            with suppress(subprocess.TimeoutExpired):
                worker.wait(WORKER_EXIT_SECONDS)
            worker.kill()


def has_plugins(files: Sequence[Path]) -> bool:
    return bool(files or entry_points(group=PLUGIN_GROUP))


def offers_of(address: Address, worker: subprocess.Popen[bytes]) -> list[str] | None:
    """Waits for a local worker to join, and returns its offers. None if it has ended instead."""
    with Client(address.url, address.token) as client:
        while worker.poll() is None:
            for each in client.workers():
                if each.name == worker_name(worker.pid):
                    return each.workloads
            time.sleep(0.1)
    return None


def watch(workers: Sequence[subprocess.Popen[bytes]]) -> None:
    """Wait for ever, and say so when a local worker ends."""
    alive = list(workers)
    while True:
        time.sleep(0.5)
        for worker in [worker for worker in alive if worker.poll() is not None]:
            alive.remove(worker)
            log.error(
                "A local worker ended with status %d. Start another with: tsgd-sweep worker",
                worker.returncode,
            )
