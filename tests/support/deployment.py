"""The real product, as processes."""

import contextlib
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import optuna
import psutil
from sqlalchemy import NullPool, create_engine, select

from tsgd_sweep import Client, SweepError
from tsgd_sweep.contract.protocol import precision_offer
from tsgd_sweep.contract.schemas import exact_offer
from tsgd_sweep.service.store.tables import RunRow
from tsgd_sweep.workloads.image.parameters import IMAGE

COMMAND = Path(sys.executable).with_name("tsgd-sweep")
NO_MIRROR = "no-scheme://nowhere"  # So that no test can start a real download.
PLUGINS = Path(__file__).with_name("plugins.py")

PRETENDED = {
    "name": "pretended",
    "device": "none",
    "slots": 1,
    "workloads": [IMAGE.name],
    "versions": [exact_offer(IMAGE.name, IMAGE.version), precision_offer("fp32")],
}

_reserved = []


def free_port():
    """It stays bound, or Linux could give it to another test before its server has started, or
    during a restart. Nothing listens, so a server with SO_REUSEADDR can still have it."""
    _reserved.append(holder := socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder.getsockname()[1]


def until(condition, seconds=90):
    """The first true value of `condition`. A service that is away counts as not yet."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(SweepError, httpx.TransportError):
            if result := condition():
                return result
        time.sleep(0.15)  # Each try costs a service some CPU, and several tests share two cores.
    raise TimeoutError(f"still false after {seconds} s: {condition}")


def family(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    return []


def gone(processes):
    def is_gone(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    return all(map(is_gone, processes))


class Deployment:
    def __init__(self, folder, database_url=None, quiet=False, **settings):
        self.folder, self._quiet = folder, quiet
        self.home = folder / "home"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.database_url = database_url or f"sqlite:///{self.home}/sweeps.db"
        self.settings = {"home": self.home, "url": self.url, "database_url": database_url or ""}
        self.settings |= {"mirror": NO_MIRROR} | settings
        self.client = Client(self.url, settings.get("token"))
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        self._log = folder / "log"
        self._processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for member in [member for process in self._processes for member in family(process)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()
        for process in self._processes:
            process.wait()
        if not self._quiet:
            print(self.log[-8000:])

    @property
    def log(self):
        return self._log.read_text() if self._log.exists() else ""

    def environment(self, **settings):
        own = {f"TSGD_SWEEP_{k.upper()}": str(v) for k, v in (self.settings | settings).items()}
        # The same results wherever the tests run, and no checkpoint left outside their folder.
        return os.environ | own | {"CUDA_VISIBLE_DEVICES": "", "TMPDIR": str(self.folder)}

    def spawn(self, command, env, **options):
        with self._log.open("a") as log:
            process = subprocess.Popen(
                command, env=env, stdout=log, stderr=log, cwd=self.folder, **options
            )
        self._processes.append(process)
        return process

    def start(self, *arguments, env=(), **settings):
        return self.spawn([COMMAND, *map(str, arguments)], self.environment(**settings) | dict(env))

    def run(self, *arguments, env=(), **settings):
        return subprocess.run(
            [COMMAND, *map(str, arguments)],
            env=self.environment(**settings) | dict(env),
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def serve(self, *arguments, **settings):
        self.service = self.start(
            "serve", "--port", self.port, "--workers", 0, *arguments, **settings
        )
        self.wait_for_service()
        return self.service

    def wait_for_service(self):
        until(lambda: self.http.get("/api/health").is_success)

    def worker(self, *arguments, slots=1, **settings):
        """With a home of its own and no database, as on another machine."""
        settings = {"home": self.folder / "worker-home", "database_url": ""} | settings
        options = ("--slots", slots, "--threads", 1, "--plugin", PLUGINS)
        return self.start("worker", *options, *arguments, **settings)

    def submit(self, workload="image", parameters=(), **keys):
        until(lambda: f'"name":"{workload}"' in self.client.request("GET", "/api/workloads").text)
        sweep = {"workload": workload, "parameters": dict(parameters), **keys}
        return self.client.submit(sweep).id

    def finish(self, sweep_id, seconds=120):
        until(lambda: self.client.sweep(sweep_id).finished_at, seconds)
        return self.client.sweep(sweep_id)

    def history(self, run_id):
        return self.client.run(run_id).history

    def release(self):
        """Let `counter`'s held runs go on."""
        (self.folder / "released").touch()

    def resumes_after(self, run_id):
        """How many records its newest committed checkpoint covers. The file comes sooner."""
        engine = create_engine(
            self.database_url.replace("postgresql:", "postgresql+psycopg:"), poolclass=NullPool
        )
        with engine.connect() as connection:
            kept = connection.scalar(select(RunRow.checkpoints).where(RunRow.id == run_id))
        return kept[0].records if kept else 0

    def study(self, sweep_id):
        name = self.client.sweep(sweep_id).study_name
        return optuna.load_study(study_name=name, storage=self.database_url)


def register(client, worker_id):
    """As a worker that a test or a benchmark plays itself."""
    client.request("PUT", f"/api/workers/{worker_id}", json=PRETENDED)
