"""What only a GPU can show. `make test-gpu` runs it; it needs none of the service's libraries."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from tsgd_sweep import Run
from tsgd_sweep.data.reading import read
from tsgd_sweep.data.store import Datasets
from tsgd_sweep.image import resolve
from tsgd_workers.image import paths
from tsgd_workers.image.engine import Engine
from tsgd_workers.image.train import image, train

pytestmark = [pytest.mark.gpu, pytest.mark.timeout(900)]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """CIFAR's shape. Each class is a colour under heavy noise, which takes some steps to learn."""
    assert torch.cuda.is_available(), "torch finds no GPU"
    home, random = tmp_path_factory.mktemp("gpu"), np.random.default_rng(0)
    labels = np.arange(3000) % 10
    colours = random.integers(100, 156, size=(10, 1, 1, 3))
    pixels = (colours[labels] + random.integers(-100, 100, (3000, 32, 32, 3))).astype(np.uint8)
    parts = {"x_train": pixels[:1360], "y_train": labels[:1360]}
    np.savez(home / "d.npz", **parts, x_test=pixels[1360:], y_test=labels[1360:])
    added = Datasets(home).add("cifar10", read(home / "d.npz"))
    return {"cifar10": added}, Datasets(home).file(added.digest)


def finished(data, seed=1, **changes):
    params = resolve({"epochs": 3, "ur": 0.01, "lr": 0.001} | changes, data[0])
    image(run := Run(seed, "cuda", data[1]), **dict(params))
    return run, params


def losses(run):
    return [record["train_loss"] for record in run.history]


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("precision", ["auto", "fp16", "fp32"])
def test_each_setting_through_one_graph_follows_the_plain_path(
    data, monkeypatch, precision, compiled
):
    monkeypatch.setattr(paths, "COMPILE_FROM_STEPS", 0 if compiled else 10**9)
    engines = set()
    for seed, changes in enumerate([{"gamma": 1.01}, {"gamma": 2, "ur": 0.002}]):
        run, params = finished(data, seed, precision=precision, **changes)
        assert run.details["path"] == "compiled " * compiled + "graph", run.details
        engines.add(paths._slot.engine)
        train(plain := Run(seed), params, Engine(paths._slot.engine.blueprint))
        assert losses(run) == pytest.approx(losses(plain), rel=0.1, abs=0.03)
    assert len(engines) == 1


@pytest.mark.parametrize("optimizer", ["tadam", "nsgd", "amsgrad", "adagrad", "adabound"])
def test_other_optimizers_take_the_fast_path(data, monkeypatch, optimizer):
    monkeypatch.setattr(paths, "COMPILE_FROM_STEPS", 0)
    run, _ = finished(data, optimizer=optimizer, ur=None, lr=None, learning_rate=0.001)
    assert run.details["path"] == "compiled graph", run.details
    assert losses(run)[-1] < losses(run)[0]


def test_a_step_never_waits_for_the_device(data):
    finished(data)
    rows, numbers = torch.zeros(128, 4, dtype=torch.long).cuda(), torch.zeros(5).cuda()
    engines = [paths._slot.engine, Engine(paths._slot.engine.blueprint)]
    torch.cuda.set_sync_debug_mode("error")
    try:
        for engine in engines:
            engine.step(rows, numbers)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert all(engine.train_totals[0] > 0 for engine in engines)


def test_runs_side_by_side_match_runs_alone_while_others_capture(data):
    def one(seed):
        return losses(finished(data, seed, width=(32, 64)[seed // 4 % 2])[0])

    alone = [one(seed) for seed in range(12)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(one, range(12)))
    assert together == [pytest.approx(curve, rel=0.1, abs=0.03) for curve in alone]


def test_a_run_takes_under_3_gb_and_no_more_after_200_runs(data):
    finished(data, epochs=1)
    reserved = torch.cuda.memory_reserved()
    for seed in range(200):
        finished(data, seed, epochs=1)
    assert torch.cuda.memory_reserved() <= reserved + 2**26 < 3e9


def test_a_worker_trains_on_its_slots_in_one_process(data):
    from benchmarks.product import Unserved

    with Unserved(data[1], "cuda", slots=4) as worker:
        accuracies = worker.sweep(resolve({"epochs": 10, "ur": 0.02}, data[0]), list(range(1, 9)))
    assert min(accuracies) > 0.5


@pytest.mark.parametrize("compiled", [False, True])
def test_a_model_with_dropout_is_captured_and_follows_its_seed(data, monkeypatch, compiled):
    monkeypatch.setattr(paths, "COMPILE_FROM_STEPS", 0 if compiled else 10**9)
    first, again, other = (finished(data, seed, model="vgg11_bn")[0] for seed in (1, 1, 2))
    assert first.details["path"] == "compiled " * compiled + "graph", first.details
    assert losses(first) == pytest.approx(losses(again), rel=0.1, abs=0.03)
    assert losses(first) != losses(other)


def test_data_streamed_from_the_host_gives_the_curve_of_data_on_the_device(data, monkeypatch):
    whole, _ = finished(data, model="fcnn")
    monkeypatch.setattr(paths, "_on_device", lambda *_: None)
    monkeypatch.setattr("tsgd_workers.image.data.WINDOW_BYTES", 1)
    monkeypatch.setattr(paths._slot, "plan", None)
    streamed, _ = finished(data, model="fcnn")
    assert (streamed.details["path"], "data" in streamed.details) == ("graph", True)
    assert losses(streamed) == pytest.approx(losses(whole), rel=1e-3)
