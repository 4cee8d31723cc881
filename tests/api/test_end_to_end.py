import json
import re
import signal
import subprocess
import sys

import numpy as np
import pytest

from tests.support.deployment import family, gone, until

pytestmark = pytest.mark.slow

TINY = {"dataset": "digits", "width": 4, "epochs": 2}


def test_two_workers_train_each_run_once_and_optuna_shows_the_same(site):
    site.worker(), site.worker()
    site.serve()
    until(lambda: len(site.client.workers()) == 2)
    journal = site.folder / "journal"
    plugin = site.submit("bowl", {"x": list(range(20)), "journal": str(journal)}, seeds=2)
    images = site.submit(parameters=TINY | {"transition": ["1/8", "3/4"]}, seeds=2)
    assert site.finish(plugin).state == site.finish(images).state == "finished"

    expected = [f"{float(x)} {seed}" for x in range(20) for seed in (1, 2)]
    assert sorted(journal.read_text().splitlines()) == sorted(expected)
    runs = site.client.sweep(images).records()
    assert len({run.worker for run in runs + site.client.sweep(plugin).records()}) == 2
    for trial in site.study(images).trials:
        mine = [run for run in runs if run.trial == trial.number]
        assert trial.params == {"transition": mine[0].params["transition"]}
        assert trial.value == pytest.approx(np.mean([run.value for run in mine]))
    last = site.history(runs[0].id)[-1]
    assert (last["epoch"], last["step"], last["test_accuracy"]) == (2, 20, runs[0].value)


def test_the_demo_trains_with_its_own_worker_and_ctrl_c_leaves_nothing(bare):
    shrink = ["--set=epochs=1", "--set=seeds=1", "--set=width=2"]
    demo = bare.start("demo", "--port", bare.port, *shrink)
    assert bare.finish(1).runs["complete"] == 14
    assert f"{bare.url}/sweeps/1" in bare.log
    members = family(demo)
    demo.send_signal(signal.SIGINT)
    assert demo.wait(15) == 0
    assert gone(members)
    assert "Traceback" not in bare.log


def test_data_added_before_or_after_the_start_reaches_a_remote_worker(bare):
    labels = np.arange(64) % 2
    pixels = np.broadcast_to(labels[:, None, None] * 200, (64, 6, 6)).astype(np.uint8)
    np.savez(bare.folder / "d.npz", x_train=pixels, y_train=labels, x_test=pixels, y_test=labels)
    assert "64 to train on and 64 to test" in bare.run("data", "add", "before", "d.npz").stdout
    bare.serve()
    elsewhere = bare.folder / "elsewhere"
    assert bare.url in bare.run("data", "add", "after", "d.npz", home=elsewhere).stdout
    sweep_id = bare.submit(
        parameters={"dataset": ["before", "after"], "model": "fcnn", "epochs": 5}
    )
    assert bare.worker("--exit-when-idle").wait(90) == 0
    assert [run.value for run in bare.client.sweep(sweep_id).records()] == [1, 1]


def test_the_command_line_submits_waits_lists_and_shows(live):
    (live.folder / "s.yaml").write_text("name: '[b]x'\nworkload: bowl\nparameters: {x: [1, 2]}")
    until(live.client.workers)
    submitted = json.loads(
        live.run("submit", "s.yaml", "--set", "seeds=3", "--wait", "--json").stdout
    )
    assert (submitted["state"], submitted["runs"]["complete"]) == ("finished", 6)
    assert re.search(r"\[b\]x +finished +6/6 +1.66667", live.run("list").stdout)
    assert "x: sensitive\n  Changes loss by at least 2." in live.run("show", submitted["id"]).stdout
    failing = ("--set=workload=trouble", "--set=parameters={kind: raise}", "--wait")
    assert live.run("submit", "s.yaml", *failing).returncode == 1


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        (["list"], {}, "No service answers at"),
        (["list"], {"url": "localhost:8000"}, "TSGD_SWEEP_URL: expected an address"),
        (["submit", "missing.yaml"], {}, "missing.yaml: No such file"),
        (["gamma", "--gamma", "0.5"], {}, "gamma: 0.5 is out of range"),
        (["serve", "--port=0"], {"lease_seconds": "soon"}, "TSGD_SWEEP_LEASE_SECONDS"),
        (["serve", "--port=0"], {"database_url": "mysql://x/y"}, "TSGD_SWEEP_DATABASE_URL"),
        (["worker", "--device", "cuda"], {}, "torch finds no GPU"),
        (["worker", "--plugin", "bad.py"], {}, "bad.py, line 2: ZeroDivisionError"),
    ],
)
def test_an_error_is_one_clear_line(bare, arguments, settings, message):
    (bare.folder / "bad.py").write_text("import math\n1 / 0\n")
    result = bare.run(*arguments, **settings)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1), result.stderr
    assert message in result.stderr


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        ("tsgd_api.cli, tsgd_api.server", {"torch"}),
        (
            "tsgd_api.cli, tsgd_workers.agent, tsgd_workers.trainer",
            {"optuna", "sqlalchemy", "fastapi", "plotly", "sklearn"},
        ),
        ("tsgd_api.cli, tsgd_workers.agent", {"torch", "numpy"}),
    ],
)
def test_each_process_imports_only_what_it_needs(modules, unwanted):
    code = f"import sys, {modules}; print(*sys.modules)"
    assert not unwanted & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )
