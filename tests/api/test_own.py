"""Users' own data and code, through real processes. Each of examples/ is run here."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from liblinear import liblinearutil
from PIL import Image
from playwright.sync_api import expect
from sklearn.datasets import load_wine

from tests.support.deployment import Deployment, until
from tests.support.needs import real_data

EXAMPLES = Path(__file__).parents[2] / "examples"
TALKER = """
import ctypes, os, subprocess
from tsgd_sweep import workload

@workload(metric="loss", goal="minimize")
def talker(run, crash: bool = False):
    print("<b>Python</b>", run.seed)
    subprocess.run(["sh", "-c", "echo child >&2"])
    if crash:
        os._exit(3)
    ctypes.CDLL(None).puts(b"C")
    run.report(loss=1, spare=2)
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A service, and a worker with a home of its own, every example, and the package installed."""
    with Deployment(folder := tmp_path_factory.mktemp("lab")) as lab:
        pip = [
            sys.executable,
            "-m",
            "pip",
            "install",
            "--quiet",
            "--no-build-isolation",
            "--no-index",
        ]
        subprocess.run([*pip, "--target", folder / "packages", EXAMPLES / "package"], check=True)
        (folder / "talker.py").write_text(TALKER)
        plugins = [f"--plugin={path}" for path in (*EXAMPLES.glob("*.py"), folder / "talker.py")]
        plugins.remove(f"--plugin={EXAMPLES / 'bowl.py'}")  # The tests have one of that name.
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PYTHONPATH", str(folder / "packages"), prepend=":")
            lab.worker(*plugins, slots=2)
        lab.serve()
        until(lab.client.workers)
        yield lab


def finished(lab, file, *overrides):
    sweep = lab.finish(lab.client.submit(file, overrides).id)
    assert (sweep.state, sweep.runs["failed"]) == ("finished", 0), sweep.error
    return sweep


def test_the_example_model_is_swept_over_its_own_arguments(lab):
    sweep = finished(lab, EXAMPLES / "convnet.yaml", "seeds=1", "epochs=4")
    runs = sweep.records()
    assert [(run.params["depth"], run.params["dropout"]) for run in runs] == [
        (2, 0.1),
        (1, 0.1),
        (2, 0.8),
    ]
    assert (sweep.best.value > 0.9, runs[0].details["path"]) == (True, "eager")
    assert not sweep.extend(parameters={"depth": [3]}).wait(False).runs["failed"]
    assert not any(
        run.reused
        for run in finished(
            lab, EXAMPLES / "convnet.yaml", "seeds=1", "epochs=4", "depth=2", "dropout=0.1"
        ).records()
    )


def test_the_example_optimizers_are_compared_with_built_in_ones_from_one_file(lab):
    for file, changes in (("lion", []), ("library_optimizers", ["learning_rate=0.01"])):
        runs = finished(lab, EXAMPLES / f"{file}.yaml", "seeds=1", "epochs=6", *changes).records()
        assert min(run.value for run in runs) > 0.8
        for run in runs:
            is_plugin = run.params["optimizer"] not in ("tsgd", "adamw")
            assert (run.details["path"], "code" in run.details) == ("direct", is_plugin)
    listed = lab.client.request("GET", "/api/optimizers").json()["items"]
    assert {"tsgd", "adamw", "lion", "muon", "schedule_free"} <= {each["name"] for each in listed}


def test_the_example_loop_learns_and_gets_pruning_a_log_and_every_curve(lab):
    sweep = finished(lab, EXAMPLES / "sequences.yaml", "pruner={name: median, after: 0}")
    assert sweep.best.value < 1 / 6  # A quarter of what guessing the mean gives.
    assert sweep.runs["pruned"]
    assert {"val_loss_by_ur", "train_loss_by_ur", "history", "map"} <= {*sweep.figures()}
    best = sweep.records(trial=sweep.best.trial)[0]
    assert lab.client.log(best.id).endswith(f"epoch 8: validation loss {best.value:.4f}\n")


def test_the_example_function_gets_its_saltelli_design(lab):
    assert finished(lab, EXAMPLES / "ishigami.yaml", "trials=8").runs["complete"] == 40


def test_an_installed_workload_gets_an_added_csv_on_another_machine(lab):
    wine = load_wine(as_frame=True).frame
    wine.to_csv(lab.folder / "wine.csv", sep=";", decimal=",")
    added = lab.run("data", "add", "Wine", "wine.csv")
    assert "178 rows of 13 features; the label is one of 3 classes." in added.stdout, added.stderr
    assert "1      57     14" in added.stdout
    sweep = finished(
        lab, EXAMPLES / "package/forest.yaml", "dataset=wine", "seeds=1", "keep_weights=yes"
    )
    assert (sweep.best.value > 0.9, len([*lab.folder.glob("worker-home/datasets/*.npz")])) == (
        True,
        1,
    )
    last = sweep.records()[-1].id
    assert lab.run("weights", last).stdout == f"Saved run-{last}.pkl\n"
    forest = pickle.loads((lab.folder / f"run-{last}.pkl").read_bytes())
    assert forest.score(wine.to_numpy()[:, :-1], wine["target"]) > 0.95
    assert lab.run("data", "remove", "wine").returncode == 0
    assert "wine" not in lab.run("data", "list").stdout


def test_a_downloaded_svm_model_predicts_in_the_library_as_it_did_here(lab):
    lab.client.add_dataset("heart", heart := real_data("heart_scale"))
    sweep = finished(lab, "primal_dual", "dataset=heart", "c=1", "solver=[2, 1, 0, 7]", "seeds=1")
    y, x = liblinearutil.svm_read_problem(str(heart))
    for run, right in zip(sweep.records(), (228, 228, 226, 226), strict=True):
        model = liblinearutil.load_model(str(lab.client.save_weights(run.id, lab.folder / "m")))
        assert np.equal(liblinearutil.predict(y, x, model, "-q")[0], y).sum() == right
        assert lab.history(run.id)[0]["train_accuracy"] == right / 270
    assert [choice.dual.solver for choice in sweep.sensitivity().solvers] == [
        "svc_dual",
        "logistic_dual",
    ]
    nus = lab.finish(lab.submit("libsvm", {"dataset": "heart", "svm_type": 1, "nu": [0.5, 0.95]}))
    assert [(run.state, run.attempts) for run in nus.records()] == [
        ("complete", 1),
        ("diverged", 1),
    ]
    assert "1 of 2 runs were infeasible" in lab.run("show", nus.id).stdout


def test_all_that_a_run_prints_is_in_its_own_log_and_on_its_page_as_text(lab, page):
    sweep = lab.finish(lab.submit("talker", {"crash": [False, True]}, seeds=2))
    fine, crashed, second, _ = sweep.records()
    assert [lab.client.log(run.id) for run in (fine, second)] == [
        f"<b>Python</b> {seed}\nchild\nC\n" for seed in (1, 2)
    ]
    assert lab.run("log", crashed.id).stdout.count("<b>Python</b> 1\nchild\n") == 3
    page.goto(f"{lab.url}/runs/{fine.id}")
    page.locator("[data-part$=log]").scroll_into_view_if_needed()
    expect(page.locator(".log")).to_contain_text("<b>Python</b> 1")
    assert page.errors == []


def test_a_sweep_waits_for_a_worker_that_has_its_model(bare):
    first = bare.worker("--plugin", EXAMPLES / "convnet.py", "--exit-when-idle")
    bare.serve()
    assert first.wait(60) == 0
    sweep = bare.client.submit(EXAMPLES / "convnet.yaml")
    assert bare.worker("--exit-when-idle").wait(60) == 0
    assert (sweep.refresh().runs["queued"], "model convnet" in sweep.waiting_for) == (9, True)
    forgotten = bare.run("run", EXAMPLES / "convnet.yaml", "--set=dataset=mnist")
    assert "Nothing here offers model convnet. Add --plugin FILE" in forgotten.stderr


def test_the_page_adds_a_folder_and_a_csv_and_removes_them(lab, page, tmp_path):
    long_name = "<img src=x onerror=alert(1)>é" * 5
    for number in range(10):
        (folder := tmp_path / "Shapes" / (long_name if number % 2 else "dark")).mkdir(
            parents=True, exist_ok=True
        )
        Image.new("L", (8, 8), number % 2 * 200).save(folder / f"{number}.png")
    (tmp_path / "t.csv").write_text("a,kind\n" + "1,x\n2,y\n" * 5)
    page.goto(f"{lab.url}/data")
    page.set_input_files("[name=folder]", tmp_path / "Shapes")
    page.click("#add button.primary")
    expect(page.locator("#classes-shapes td").first).to_have_text(long_name)
    from_here = json.loads(lab.run("data", "add", "same", tmp_path / "Shapes", "--json").stdout)
    assert from_here["digest"] == next(
        d.digest for d in lab.client.datasets() if d.name == "shapes"
    )
    assert (
        finished(
            lab, {"parameters": {"dataset": "shapes", "model": "fcnn", "epochs": 3}}
        ).best.value
        == 1
    )

    page.set_input_files("[name=file]", tmp_path / "t.csv")
    page.get_by_label("Role of kind").select_option("label")
    page.click("#add button.primary")
    page.on("dialog", lambda dialog: dialog.accept())
    page.click("[data-remove=t]")
    expect(page.locator("[data-remove=t]")).to_have_count(0)
    assert "t" not in [dataset.name for dataset in lab.client.datasets()]
    assert page.errors == []


def test_a_sweep_sent_as_soon_as_the_service_answers_finds_its_plugin(bare):
    bare.serve("--workers", 1, "--plugin", EXAMPLES / "bowl.py")
    assert bare.client.submit({"workload": "bowl", "parameters": {"noise": [0, 1]}}).total_runs == 2
