import csv
import io
import json
import signal

import optuna
import psutil
import pytest
import torch

from tests.support.deployment import PLUGINS, Deployment, until
from tests.support.plugins import counted
from tsgd_sweep import SweepError
from tsgd_workers.image.data import load_images
from tsgd_workers.image.models import fcnn

DIGITS = {"dataset": "digits", "model": "fcnn", "width": 4, "epochs": 2}


def test_a_sweep_is_waited_for_then_read_as_records_a_frame_and_figures(live):
    sweep = live.client.submit({"seeds": 2, "parameters": DIGITS | {"ur": [0.05, 0.1]}}).wait()
    frame = sweep.dataframe()
    assert frame.groupby("ur")["value"].mean().max() == pytest.approx(sweep.best.value)
    assert [run.value for run in sweep.records(sort="-value")] == sorted(
        frame["value"], reverse=True
    )
    figure = sweep.figure("test_accuracy_by_ur", seeds=True)
    assert [trace.name for trace in figure.data if trace.showlegend] == ["0.05", "0.1"]

    wider = live.client.submit({"seeds": 2, "parameters": DIGITS | {"ur": [0.1, 0.2]}}).wait()
    assert [run.reused for run in wider.records(sort="params.ur")] == [True, True, False, False]
    estimate = live.client.preview({"seeds": 4, "parameters": DIGITS | {"epochs": 200}}).seconds
    pace = sum(run.seconds for run in [*sweep.records(), *wider.records()]) / 6
    assert estimate == pytest.approx(pace * 100 * 4 / 2)


def test_kept_weights_give_the_runs_accuracy_and_go_with_their_sweep(live, tmp_path):
    parameters = DIGITS | {"precision": "fp32"}
    sweep = live.client.submit({"keep_weights": True, "parameters": parameters}).wait(
        progress=False
    )
    (run,) = sweep.records()
    assert live.run("weights", run.id, "--out", tmp_path / "w.pt").returncode == 0
    model = fcnn((8, 8, 1), 10, 4)
    model.load_state_dict(torch.load(tmp_path / "w.pt", weights_only=True))
    inputs, labels = load_images("digits", None).batch(torch.arange(1280, 1797)[:, None])
    assert (model(inputs).argmax(1) == labels).double().mean() == pytest.approx(run.value)
    sweep.delete()
    with pytest.raises(SweepError, match="kept no weights"):
        live.client.save_weights(run.id, tmp_path / "gone.pt")


def test_the_commands_pause_resume_extend_watch_and_delete(live):
    def command(*arguments):
        return json.loads(live.run(*arguments, "--json").stdout)

    sweep = live.client.sweep(live.submit("counter", {"x": [1], "epochs": 99}))
    (run,) = sweep.records()
    trainer = int(until(lambda: live.history(run.id) and live.client.run(run.id).details)["pid"])
    assert command("pause", sweep.id)["state"] == "paused"
    until(lambda: not psutil.pid_exists(trainer), 10)
    reached = len(live.history(run.id))
    assert command("extend", sweep.id, "--set", "x=[2]")["total_runs"] == 2
    assert command("adjust", sweep.id, "--priority", 3)["priority"] == 3
    assert command("resume", sweep.id)["state"] == "running"
    watched = live.run("watch", sweep.id)
    assert (watched.returncode, "Best is trial 1 with 9,900" in watched.stdout) == (0, True)
    assert live.client.run(run.id).details["began_at"] == str(reached)
    assert (live.client.run(run.id).attempts, live.history(run.id)) == (1, counted(1, 1, 99))
    assert live.run("delete", sweep.id, "--yes").returncode == 0
    assert sweep.id not in [each.id for each in live.client.sweeps()]


def test_seven_points_on_three_slots_finish(bare):
    bare.worker(slots=3)
    bare.serve()
    assert bare.finish(bare.submit("bowl", {"x": list(range(7))})).runs["complete"] == 7


def test_eight_workers_train_501_grid_points_once_each_and_exactly_40_searched_ones(
    tmp_path, postgres
):
    with Deployment(tmp_path, postgres.new_database(), quiet=True) as site:
        site.worker(slots=8)
        site.serve()
        for x, keys, count in [
            (list(range(501)), {}, 501),
            ({"min": -5, "max": 5}, {"method": "tpe", "trials": 40}, 40),
        ]:
            journal = tmp_path / str(count)
            sweep = site.finish(site.submit("bowl", {"x": x, "journal": str(journal)}, **keys), 200)
            trained = journal.read_text().splitlines()
            assert len(trained) == len(set(trained)) == len(site.study(sweep.id).trials) == count


def test_run_needs_no_service_and_leaves_a_report(bare):
    (bare.folder / "s.yaml").write_text(
        "workload: trouble\nseeds: 2\nparameters: {kind: [none, odd]}"
    )
    done = bare.run("run", "s.yaml", "--plugin", PLUGINS, "--out", "out")
    assert (done.returncode, "kind: inconclusive" in done.stdout) == (0, True), done.stderr
    rows = csv.DictReader(io.StringIO((bare.folder / "out/runs.csv").read_text()))
    assert [row["value"] for row in rows] == ["1.0", "0.5", "1.0", "0.5"]
    assert optuna.load_study(study_name=None, storage=bare.database_url).best_value == 0.5
    assert bare.run("run", "s.yaml", "--plugin", PLUGINS, "--set", "kind=raise").returncode == 1


def test_interrupting_run_pauses_its_sweep(bare):
    (bare.folder / "s.yaml").write_text("workload: counter\nparameters: {epochs: 1000}")
    process = bare.start("run", "s.yaml", "--plugin", PLUGINS)
    until(lambda: "Watch it at" in bare.log)
    process.send_signal(signal.SIGINT)
    assert process.wait(20) != 0
    bare.serve()
    assert bare.client.sweep(1).state == "paused"


def test_a_dry_run_prints_the_resolved_runs_with_no_service(bare):
    printed = bare.run("submit", "table3", "--set", "epochs=4", "--dry-run").stdout
    assert all(words in printed for words in ("steps=1564", "adabound", "15 runs", "No estimate"))
    assert not bare.home.exists()
