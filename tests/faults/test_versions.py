"""People edit their code while sweeps run. Each sweep stays on the version that it started with."""

import csv
import os
import shutil
import sys

import pytest
from playwright.sync_api import expect

from tests.support.deployment import until
from tests.support.lab import Lab
from tsgd_sweep import SweepError

# Its loss is the sum of a number from each place that code can come from.
PLUGIN = """
import importlib, multiprocessing
from concurrent.futures import ProcessPoolExecutor
import helper

def in_child():
    return helper.NUMBER

@workload(metric="loss", goal="minimize", version={version!r})
def edited(run, x: int = 0, held: bool = False, spawn: bool = False, dynamic: str = ""):
    resumed = run.restore()
    while held and not Path("released").exists():
        run.checkpoint(lambda: {{"number": {number}}})
        time.sleep(0.05)
    from parts import lazy
    extra = importlib.import_module(dynamic).NUMBER if dynamic else 0
    if spawn:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            extra = pool.submit(in_child).result() - helper.NUMBER
    assert not resumed or resumed["number"] == {number}
    run.report(loss={number} + helper.NUMBER + lazy.NUMBER + extra)
"""


def edit(lab, number, version=None):
    """Its runs then give 111 times `number`."""
    lab.save_plugin("mine.py", PLUGIN.format(number=number, version=version))
    lab.save("helper.py", f"NUMBER = {10 * number}")
    lab.save("parts/lazy.py", f"NUMBER = {100 * number}")


def stop(worker):
    worker.terminate()
    assert worker.wait(15) == 0


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("versions"), checkpoint_seconds=0.1) as lab:
        edit(lab, 1)
        lab.serve()
        lab.join("mine.py", slots=2)
        yield lab


@pytest.fixture
def lab(shared):
    edit(shared, 1)
    (shared.folder / "released").unlink(missing_ok=True)
    return shared


@pytest.fixture
def own(tmp_path, database_url):
    with Lab(tmp_path, database_url, checkpoint_seconds=0.1) as lab:
        edit(lab, 1)
        lab.serve()
        yield lab


def test_each_sweep_has_the_code_that_was_saved_when_it_was_submitted(lab):
    sweeps = []
    for number in range(1, 8):  # More versions than stay warm.
        edit(lab, number)
        sweeps.append(lab.queue("edited", {"held": True, "x": [1, 2]}))
    shutil.rmtree(lab.folder / "code/parts")
    (lab.folder / "code/helper.py").unlink()
    lab.release()
    assert [lab.values(sweep) for sweep in sweeps] == [[111 * n] * 2 for n in range(1, 8)]
    assert len({sweep.code[0].hash for sweep in sweeps}) == 7


def test_a_spawned_process_has_its_runs_version(lab):
    sweep = lab.queue("edited", {"held": True, "spawn": True})
    edit(lab, 2)
    lab.release()
    assert lab.values(sweep) == [111]


def test_a_module_with_a_computed_name_is_fixed_by_the_sweeps_first_import(lab):
    lab.save("chosen.py", "NUMBER = 1000")
    first = lab.sweep("edited", {"dynamic": "chosen"})
    lab.save("chosen.py", "NUMBER = 2000")
    assert lab.values(lab.queue("edited", {"dynamic": "chosen"})) == [2111]
    assert lab.values(first.extend(seeds=1)) == [1111, 1111]


def test_a_broken_edit_is_refused_with_its_line_and_harms_no_sweep(lab):
    sweep = lab.queue("edited", {"held": True, "x": [1, 2, 3]})
    lab.save("helper.py", "\nNUMBER = (")
    with pytest.raises(SweepError, match=r"helper\.py, line 2: SyntaxError"):
        lab.queue("edited")
    assert "helper.py, line 2" in lab.client.workers()[0].note
    lab.release()
    assert lab.values(sweep) == [111] * 3
    edit(lab, 2)
    assert lab.values(lab.queue("edited")) == [222]


def test_a_new_workload_and_a_new_parameter_need_no_restart(lab):
    lab.save_plugin("mine.py", "@loss\ndef newer(run, y: int): run.report(loss=y)")
    assert lab.values(lab.queue("newer", {"y": 4})) == [4]


def test_a_paused_sweep_resumes_under_its_own_code_and_reuse_follows_the_code(lab):
    edit(lab, 1, version="1")
    first = lab.queue("edited", {"held": True})
    until(lambda: list(lab.home.glob(f"checkpoints/*/{first.records()[0].id}/*.pt")))
    first.pause()
    until(lambda: first.refresh().runs["queued"])
    edit(lab, 2, version="2")
    lab.release()
    assert lab.values(first.resume()) == [111]
    assert "resumed" in first.records()[0].details
    again = lab.queue("edited", {"held": True, "x": [0, 1]})
    assert (lab.values(again), [run.reused for run in again.records()]) == ([222] * 2, [False] * 2)
    edit(lab, 3, version="2")  # The author forgot to raise it.
    assert lab.values(lab.queue("edited", {"held": True})) == [333]
    edit(lab, 1, version="1")
    assert lab.queue("edited", {"held": True}).records()[0].reused


def test_retry_takes_the_new_code_and_its_defaults_until_there_is_a_result(lab):
    text = "@loss\ndef fragile(run, x: int, by: int = {}): run.report(loss={} / (by or x))"
    lab.save_plugin("mine.py", text.format(0, 6))
    hopeless = lab.sweep("fragile", {"x": 0})
    partly = lab.sweep("fragile", {"x": [0, 2]})
    assert "run.report(loss=6 / (by or x))" in hopeless.records()[0].error
    lab.save_plugin("mine.py", text.format(4, 8))
    assert lab.values(hopeless.retry()) == [2]
    assert hopeless.refresh().sensitivity().best.params == {"x": 0, "by": 4}
    failed, kept = lab.finish(partly.retry().id).records()
    assert (kept.value, "run.report(loss=6 / (by or x))" in failed.error) == (3, True)


def test_pages_and_exports_show_the_version(lab):
    (code,) = (sweep := lab.sweep("edited")).code
    (run,) = sweep.records()
    export = f"/api/sweeps/{sweep.id}/export"
    (row,) = csv.DictReader(lab.http.get(f"{export}/runs.csv").text.splitlines())
    assert row["code"] == run.details["code"] == f"mine.py {code.hash}"
    for path in (sweep.url, f"/runs/{run.id}", f"{export}/report.html", f"{export}/sweep.yaml"):
        assert f"mine.py {code.hash}" in lab.http.get(path).text


def test_a_restarted_worker_extends_a_sweep_with_its_old_code(own):
    worker = own.join("mine.py")
    sweep = own.sweep("edited", {"x": [1, 2]}, seeds=2)
    stop(worker)
    edit(own, 2)
    waiting = own.queue("edited")
    edit(own, 3)
    worker = own.join("mine.py")
    assert own.values(sweep.extend(parameters={"x": [3]})) == [111] * 6
    assert own.values(waiting) == [333]  # No worker was there to say what was saved.
    stop(worker)
    own.save("helper.py", "broken(")
    own.join("mine.py")
    assert own.values(sweep.extend(seeds=1)) == [111] * 9


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_sweep_whose_code_no_worker_has_says_so_and_offers_to_run_again(own, page):
    worker = own.join("mine.py")
    sweep = own.sweep("edited")
    stop(worker)
    edit(own, 2)
    own.join("mine.py", home="another-machine")
    assert sweep.extend(seeds=1).is_stranded
    assert f"the code mine.py {sweep.code[0].hash}" in sweep.waiting_for
    assert f"tsgd-sweep rerun {sweep.id}" in own.run("show", sweep.id).stdout
    page.goto(sweep.url)
    page.click("[data-action=rerun]")
    expect(page).to_have_url(f"{own.url}/sweeps/2")
    assert own.values(own.client.sweep(2)) == [222, 222]
    assert "Sweep 3" in own.run("rerun", sweep.id).stdout
    assert sweep.refresh().runs["queued"] == 1


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_workers_with_different_precisions_train_a_sweep_in_one(own):
    def join(has_bf16):
        pretence = f"""
            import torch
            torch.cpu._is_avx512_bf16_supported = lambda: {has_bf16}
            torch.cpu._is_amx_tile_supported = lambda: False
        """
        folder = own.save(f"{has_bf16}/sitecustomize.py", pretence).parent
        own.join(PYTHONPATH=os.pathsep.join([str(folder), *sys.path]))

    join(has_bf16=False)
    first = own.sweep("image", {"dataset": "digits", "model": "fcnn", "width": 2, "epochs": 9})
    join(has_bf16=True)
    assert sorted(worker.precision for worker in own.client.workers()) == ["bf16", "fp32"]
    runs = own.finish(first.extend(seeds=30).id).records()
    assert len({run.worker for run in runs}) == 2
    assert {run.details["precision"] for run in runs} == {first.precision} == {"fp32"}
