"""Random kills, freezes and restarts over a sweep on Postgres. `make chaos` is the long form."""

import collections
import contextlib
import os
import random
import re
import time

import psutil
import pytest
from optuna.trial import TrialState

from tests.support.deployment import Deployment, family, until
from tests.support.plugins import counted

LEASE = 4
FAULTS = {
    "kill a worker": 10,
    "stop a worker": 8,
    "freeze a worker": 18,
    "kill a trainer": 6,
    "kill the service": 2,
    "freeze the service": 2,
    "crash Postgres": 2,
}


class Monkey:
    def __init__(self, site, postgres, workers, seed):
        self.site, self.postgres, self.random = site, postgres, random.Random(seed)
        self.workers = [site.worker() for _ in range(workers)]
        self.frozen = []
        self.done = collections.Counter()

    def strike(self, fault):
        """False if it found nothing to hit: only a worker that is training counts."""
        if "Postgres" in fault:
            self.postgres.stop()
            time.sleep(self.random.uniform(0, 1.5 * LEASE))
            self.postgres.start()
        elif fault == "kill the service":
            self.site.service.kill()
            self.site.service.wait()
            self.thaw(everything=True)
            self.site.serve()
        elif fault == "freeze the service":
            self.freeze(family(self.site.service))
        elif not self.strike_a_worker(fault):
            return False
        self.done[fault] += 1
        return True

    def strike_a_worker(self, fault):
        index = self.random.randrange(len(self.workers))
        worker, members = self.workers[index], family(self.workers[index])
        with contextlib.suppress(psutil.NoSuchProcess):
            busy = any((self.site.folder / f"busy-{member.pid}").exists() for member in members)
            if not busy or members[0].status() == psutil.STATUS_STOPPED:
                return False
            if fault == "freeze a worker":
                self.freeze(members)
            elif fault == "kill a trainer":
                self.random.choice(members[1:]).kill()  # Or a fork server above it.
            else:
                worker.kill() if fault == "kill a worker" else worker.terminate()
                self.workers[index] = self.site.worker()
            return True

    def freeze(self, members):
        for member in members:
            member.suspend()
        self.frozen.append((time.monotonic() + self.random.uniform(0, 2 * LEASE), members))

    def thaw(self, everything=False):
        for entry in list(self.frozen):
            if everything or entry[0] < time.monotonic():
                self.frozen.remove(entry)
                for member in entry[1]:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        member.resume()


@pytest.mark.parametrize(
    ("trials", "epochs", "workers", "faults"),
    [
        pytest.param(16, 20, 3, 10, id="short"),
        pytest.param(
            250, 30, 8, 210, id="long", marks=[pytest.mark.chaos, pytest.mark.timeout(3600)]
        ),
    ],
)
def test_every_run_ends_exactly_once_with_a_whole_curve(
    tmp_path, postgres, trials, epochs, workers, faults
):
    settings = {"lease_seconds": LEASE, "checkpoint_seconds": 0.3}
    with Deployment(tmp_path, postgres.new_database(), **settings) as site:
        site.serve()
        monkey = Monkey(site, postgres, workers, int(os.environ.get("TSGD_TEST_SEED", 1)))
        parameters = {"x": list(range(trials)), "epochs": epochs, "flag": str(tmp_path)}
        sweep_id = site.submit("counter", parameters, seeds=2)
        plan = [*FAULTS, *monkey.random.choices(*zip(*FAULTS.items(), strict=True), k=faults)]
        for fault in plan[:faults]:
            until(lambda fault=fault: monkey.thaw() or monkey.strike(fault))
            time.sleep(monkey.random.uniform(0, 1.5))
        monkey.thaw(everything=True)
        assert site.finish(sweep_id, 1800).runs["complete"] == 2 * trials

        runs = site.client.sweep(sweep_id).records()
        for run in runs:
            assert site.history(run.id) == counted(run.params["x"], run.seed, epochs)
        ended = collections.Counter(re.findall(r"run (\d+): complete", site.log))
        assert max(ended.values()) == 1
        # A worker that is killed may not get to log its last run.
        assert len(ended) >= len(runs) - faults
        mean_total = 1.5 * epochs * (epochs + 1) / 2
        assert [(trial.state, trial.value) for trial in site.study(sweep_id).trials] == [
            (TrialState.COMPLETE, x * mean_total) for x in range(trials)
        ]
        until(lambda: not list(site.home.glob("checkpoints/*/*")))
    resumed = sum("resumed" in run.details for run in runs)
    print(f"{faults} faults: {dict(monkey.done)}. {len(runs)} runs, {resumed} of them resumed.")
    assert resumed
