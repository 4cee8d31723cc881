import subprocess

import pytest

from tests.support import slurm
from tests.support.deployment import COMMAND, PLUGINS, Deployment, until
from tests.support.needs import need
from tsgd_sweep import Client

pytestmark = pytest.mark.slow


@pytest.fixture
def cluster():
    need(slurm.can_start(), "root, and Slurm's daemons with munge and ip")
    with slurm.Slurm() as cluster:
        cluster.start()
        yield cluster


WAITER = """
import os, pathlib, time
from tsgd_sweep import workload

@workload(metric="total", goal="maximize")
def waiter(run, x: int = 0):
    \"""Counts until the file `enough` exists.\"""
    assert "TSGD_SWEEP_TOKEN" not in os.environ
    state = dict(run.restore() or {"total": 0})
    run.describe(job="{SLURM_ARRAY_JOB_ID}_{SLURM_ARRAY_TASK_ID}".format(**os.environ))
    run.describe(node=os.environ["SLURMD_NODENAME"], began_at=str(state["total"]))
    while not state["total"] or not pathlib.Path("enough").exists():
        state["total"] += 1
        run.report(total=state["total"])
        run.checkpoint(lambda: state)
        time.sleep(0.1)
"""


def test_a_run_goes_on_after_preemption_its_time_limit_and_a_cancelled_job(
    cluster, tmp_path, monkeypatch
):
    monkeypatch.setenv("no_proxy", "*")
    (plugin := tmp_path / "a $plugin's name.py").write_text(WAITER)
    # No lease ends and no checkpoint falls due: only an orderly hand-back can keep the run going.
    with Deployment(tmp_path, token="secret", lease_seconds=600, checkpoint_seconds=600) as site:
        site.url = site.settings["url"] = f"http://{cluster.outside}:{site.port}"
        site.client, site.http.base_url = Client(site.url, "secret"), site.url
        site.serve("--host", cluster.outside)
        start = [
            *cluster.prefix,
            COMMAND,
            "slurm",
            "--workers=3",
            "--gpus=0",
            "--cpus=1",
            "--plugin",
            plugin,
        ]

        def submit():
            env = site.environment(home=tmp_path / "nodes") | cluster.env
            return subprocess.run(start, env=env, cwd=tmp_path, capture_output=True, text=True)

        assert "Submit first" in submit().stderr
        assert site.worker("--plugin", plugin, "--exit-when-idle").wait(60) == 0
        sweep = site.client.sweep(site.submit("waiter", {"x": [1, 2]}))
        assert "3 workers" in submit().stdout

        def training(run_id, after=0):
            def resumed():
                run = site.client.run(run_id)
                began = int(run.details.get("began_at", -1))
                return run.state == "running" and after <= began < len(run.history) and run

            return until(resumed)

        run, other = training(1), training(2)
        # A job of a higher tier takes its node, and Slurm queues its job again.
        cluster.run("sbatch", "-p", "urgent", "-w", run.details["node"], "--wrap", "true")
        run = training(1, after=len(run.history))
        # What Slurm sends as the time limit nears.
        cluster.run("scancel", "--batch", "--signal=USR1", timed_out := run.details["job"])
        run = training(1, after=len(run.history))
        assert timed_out in cluster.jobs("PENDING") | cluster.jobs()
        cluster.run("scancel", other.details["job"])
        training(2, after=len(other.history))

        (tmp_path / "enough").touch()
        assert site.finish(sweep.id).runs["complete"] == 2
        for run in map(site.client.run, (1, 2)):
            assert run.history == [{"total": n + 1} for n in range(len(run.history))]
            assert run.attempts == 1
        until(lambda: not cluster.jobs("RUNNING,PENDING,COMPLETING"))
        assert not site.client.workers()
        logs = "".join(path.read_text() for path in tmp_path.glob("tsgd-sweep-*.log"))
        assert (logs.count("Sweep 1, run 1: released"), "secret" in logs) == (2, False)


def test_workers_are_not_sent_to_a_cluster_without_sbatch(bare, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "sbatch is not on the PATH" in bare.run("slurm").stderr
    script = bare.run("slurm", "--workers", 8, "--gpus", 2, "--plugin", PLUGINS, "--dry-run").stdout
    assert {"#SBATCH --array=1-8", "#SBATCH --gres=gpu:2"} <= {*script.splitlines()}
