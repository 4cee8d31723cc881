"""The product as a contender: with its service, or, where only torch is installed, without."""

import os
import queue
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from tsgd_sweep import Client
from tsgd_sweep.contract.protocol import Claim, ClaimReply, Renewal
from tsgd_sweep.settings import Settings
from tsgd_sweep.workloads.image.parameters import ImageParams, ImageRun
from tsgd_workers.devices import Wanted, find_devices
from tsgd_workers.plugins.library import Library
from tsgd_workers.presence import LONGEST_BEAT_SECONDS, Orders
from tsgd_workers.worker import Worker

# The product compiles only for work that repays it. So it warms up on the start of a long sweep,
# until every slot is training on the path that it will keep to.
WARM_UP_RUNS = 1_000


def is_warm(details: dict[str, str]) -> bool:
    return "path" in details and details["compiled"] != "pending"


class Served(ExitStack):
    """A service on SQLite and a worker, started as a user would."""

    def __init__(self, home: Path, device: str, *worker_options: str):
        super().__init__()
        env = {key: value for key, value in os.environ.items() if not key.startswith("TSGD_SWEEP_")}
        self._env = env | {"TSGD_SWEEP_HOME": str(home)}
        self.service = self._start("serve", "--port=0", "--workers=0", stdout=subprocess.PIPE)
        url = self._env["TSGD_SWEEP_URL"] = self.service.stdout.readline().split()[3].decode()
        first = "cuda:0" if device == "cuda" else device
        self.worker = self._start("worker", f"--device={first}", *worker_options)
        self.client = Client(url)

    def _start(self, *arguments, **options):
        command = [sys.executable, "-m", "tsgd_api", *arguments]
        process = subprocess.Popen(command, env=self._env, **options)
        self.callback(process.wait)
        self.callback(process.terminate)
        return process

    def warm_up(self, params: ImageRun, slots: int) -> None:
        sweep = self.client.submit(_sweep_file(params, WARM_UP_RUNS))
        while sum(is_warm(run.details) for run in self._begun(sweep)) < slots:
            if sweep.refresh().finished_at:
                raise RuntimeError(sweep.error)
            time.sleep(0.2)
        sweep.cancel()
        time.sleep(LONGEST_BEAT_SECONDS + 1)  # By then the worker has dropped those runs.

    def _begun(self, sweep):
        return [run for run in sweep.records(state="running") if run.progress] + sweep.records(
            state="complete"
        )

    def sweep(self, params: ImageRun, seeds: list[int]) -> list[float]:
        return [run.value for run in self.finish(_sweep_file(params, seeds))]

    def finish(self, sweep_file: dict):
        sweep = self.client.submit(sweep_file)
        # The worker and the service have the cores; this process must not compete by polling.
        with self.client.stream("GET", f"/api/sweeps/{sweep.id}/events", timeout=None) as events:
            next(line for line in events.iter_lines() if '"finished_at":"' in line)
        runs = sweep.records()
        if failed := [run for run in runs if run.state != "complete"]:
            raise RuntimeError(failed[0].error)
        return runs


def _sweep_file(params: ImageRun, seeds: int | list[int]) -> dict:
    given = params.model_dump(include=set(ImageParams.model_fields) - {"gamma"} | {"width"})
    return {"seeds": seeds, "parameters": given, "reuse": False}


class Unserved(ExitStack):
    """The real worker and trainer processes, with a queue in place of their link to the service."""

    def __init__(self, file: Path, device: str, slots: int | None):
        super().__init__()
        self._file, self._waiting, self._ended, self._last = file, queue.Queue(), queue.Queue(), {}
        self._details = {}
        found, home = find_devices(Wanted(device, slots)), file.parents[1]
        self.callback(found.root.close)
        library = Library([], home, found.root, {})
        worker = Worker(self, found.devices[0], found.root, library, orders := Orders(), home)
        self.callback(worker.close)
        self.callback(orders.stopping.set)
        worker.start()

    def warm_up(self, params: ImageRun, slots: int) -> None:
        seeds = list(range(1, slots + 1))
        self.sweep(params, seeds)
        while not all(is_warm(self._details[seed]) for seed in seeds):
            self.sweep(params, seeds)

    def sweep(self, params: ImageRun, seeds: list[int]) -> list[float]:
        for seed in seeds:
            self._waiting.put((seed, dict(params)))
        for report in [self._ended.get() for _ in seeds]:
            if report.outcome != "complete":
                raise RuntimeError(report.error or report.outcome)
        return [self._last[seed]["test_accuracy"] for seed in seeds]

    def claim(self, request):
        try:
            seed, params = self._waiting.get_nowait()
        except queue.Empty:
            return ClaimReply(wait_seconds=0.05)
        times = Settings().model_dump(include={"checkpoint_seconds", "hang_seconds"})
        ids = {"run_id": seed, "sweep_id": 0, "token": request.token, "seed": seed}
        given = {"imports_key": request.token, "runs_alike": 100 * WARM_UP_RUNS}
        claim = Claim(
            workload="image",
            is_paper_model=True,
            params=params,
            dataset=None,
            checkpoints=[],
            **ids,
            **times,
            **given,
        )
        return ClaimReply(claim=claim)

    def report(self, run_id, report):
        self._details[run_id] = report.details
        if report.records:
            self._last[run_id] = report.records[-1]
        if report.outcome:
            self._ended.put(report)

    def register(self, worker_id, worker):
        pass

    def heartbeat(self, worker_id, beat):
        return Renewal(lease_seconds=60, lost=[])

    def dataset_file(self, dataset):
        return self._file

    def upload(self, claim, saved):
        pass

    def leave(self, worker_id):
        pass
