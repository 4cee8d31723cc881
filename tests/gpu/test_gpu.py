"""What only a GPU can show. `make test-gpu` runs it; it needs none of the service's libraries."""

from concurrent import futures

import numpy as np
import pytest
import torch

from tsgd_sweep import Run, optimizer
from tsgd_sweep.authoring.decorators import part_of
from tsgd_sweep.data.formats.reading import read
from tsgd_sweep.data.store import Datasets
from tsgd_sweep.workloads.image.parameters import resolve
from tsgd_workers.image import engine_choice, slot
from tsgd_workers.image.engine import Engine
from tsgd_workers.image.gate import gate
from tsgd_workers.image.payback import Decision
from tsgd_workers.image.plugin_optimizer import OPTIMIZERS
from tsgd_workers.image.selfcheck import check_fast_path
from tsgd_workers.image.train import image, train
from tsgd_workers.plugins.parts import offered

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


@pytest.fixture(autouse=True)
def _a_new_slot_and_home(monkeypatch, tmp_path):
    monkeypatch.setenv("TSGD_SWEEP_HOME", str(tmp_path))
    slot.forget_engines()


@pytest.fixture(autouse=True)
def _a_compiled_step_is_kept_even_if_no_faster(monkeypatch):
    real = slot._compile
    monkeypatch.setattr(slot, "_compile", lambda base, batches, _: real(base, batches, True))


@pytest.fixture
def engines(monkeypatch):
    """The engines that runs have trained on, in order."""
    used, real = [], slot.Turn.fastest_engine

    def fastest_engine(turn):
        used.append(real(turn))
        return used[-1]

    monkeypatch.setattr(slot.Turn, "fastest_engine", fastest_engine)
    return used


def compile_first(monkeypatch, compiled=True):
    """Runs are too short to repay a compilation, or to see one end. Makes them wait for it."""
    real = slot.Engines.choose

    def choose(engines, *arguments):
        if wanted := real(engines, *arguments):
            engines._compiled.result()
        return wanted

    monkeypatch.setattr(slot.payback, "decide", lambda *_, **__: Decision(compiled, "As asked."))
    monkeypatch.setattr(slot.Engines, "choose", choose)


def finished(data, seed=1, **changes):
    plugins = {part.schema.key: offered(part.schema) for part in OPTIMIZERS.values()}
    params = resolve({"epochs": 3, "ur": 0.01, "lr": 0.001} | changes, data[0], plugins=plugins)
    image(run := Run(seed, "cuda", data[1]), **dict(params))
    return run, params


def losses(run):
    return [record["train_loss"] for record in run.history]


@pytest.mark.parametrize("compiled", [False, True], ids=["plain", "compiled"])
@pytest.mark.parametrize("precision", ["auto", "fp16", "fp32"])
def test_each_setting_through_one_graph_follows_the_plain_path(
    data, monkeypatch, engines, precision, compiled
):
    compile_first(monkeypatch, compiled)
    fast = set()
    for seed, changes in enumerate([{"gamma": 1.01}, {"gamma": 2, "ur": 0.002}]):
        run, params = finished(data, seed, precision=precision, **changes)
        assert run.details["path"] == "compiled " * compiled + "graph", run.details
        fast.add(engine := engines[-1])
        train(plain := Run(seed), params, Engine(engine.blueprint))
        assert losses(run) == pytest.approx(losses(plain), rel=0.1, abs=0.03)
    assert len(fast) == 1


@pytest.mark.parametrize("optimizer", ["tadam", "nsgd", "adamw", "amsgrad", "adagrad", "adabound"])
def test_other_optimizers_are_compiled(data, monkeypatch, optimizer):
    compile_first(monkeypatch)
    run, _ = finished(data, optimizer=optimizer, ur=None, lr=None, learning_rate=0.001)
    assert run.details["path"] == "compiled graph", run.details
    assert losses(run)[-1] < losses(run)[0]


@pytest.mark.parametrize("compiled", [False, True], ids=["plain", "compiled"])
def test_a_plugins_optimizer_outside_the_graph_follows_the_same_one_inside(
    data, monkeypatch, compiled
):
    @optimizer
    def torchs(params, learning_rate: float):
        return torch.optim.AdamW(params, learning_rate)

    compile_first(monkeypatch, compiled)
    monkeypatch.setitem(OPTIMIZERS, "torchs", part_of(torchs))
    shared = {"ur": None, "lr": None, "learning_rate": 1e-4, "schedule": "cosine", "warmup": 0.2}
    inside, outside = (finished(data, optimizer=name, **shared)[0] for name in ("adamw", "torchs"))
    assert outside.details["path"] == "compiled " * compiled + "graph", outside.details
    assert losses(outside) == pytest.approx(losses(inside), rel=0.1, abs=0.03)
    assert losses(outside)[-1] < losses(outside)[0]


def test_a_run_that_moves_to_the_compiled_graph_keeps_its_curve(data, monkeypatch, engines):
    class Patient(Run):
        def report(self, **metrics):
            super().report(**metrics)
            while not futures.wait([slot._slot.engines._compiled], 0.01).done:
                gate.step_aside(lambda: None)

    uncompiled, params = finished(data)
    monkeypatch.setattr(slot.payback, "decide", lambda *_, **__: Decision(True, "As asked."))
    image(run := Patient(1, "cuda", data[1]), **dict(params))
    assert [engine.path for engine in engines[3:]] == ["graph", *["compiled graph"] * 2]
    assert losses(run) == pytest.approx(losses(uncompiled), rel=0.1, abs=0.03)


@pytest.mark.parametrize("model", ["resnet18", "resnet50", "mobilenet_v2"])
def test_the_graph_of_a_deep_model_passes_the_check_against_fp32(model):
    assert check_fast_path("cuda", model=model)["path"] == "graph"


def test_a_step_never_waits_for_the_device(data, engines):
    finished(data)
    rows, numbers = torch.zeros(128, 4, dtype=torch.long).cuda(), torch.zeros(5).cuda()
    engines = [engines[-1], Engine(engines[-1].blueprint)]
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
    with futures.ThreadPoolExecutor(4) as pool:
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


@pytest.mark.parametrize("compiled", [False, True], ids=["plain", "compiled"])
def test_a_model_with_dropout_is_captured_and_follows_its_seed(data, monkeypatch, compiled):
    compile_first(monkeypatch, compiled)
    first, again, other = (finished(data, seed, model="vgg11_bn")[0] for seed in (1, 1, 2))
    assert first.details["path"] == "compiled " * compiled + "graph", first.details
    assert losses(first) == pytest.approx(losses(again), rel=0.1, abs=0.03)
    assert losses(first) != losses(other)


def test_data_streamed_from_the_host_gives_the_curve_of_data_on_the_device(data, monkeypatch):
    whole, _ = finished(data, model="fcnn")
    monkeypatch.setattr(engine_choice, "_on_device", lambda *_: None)
    monkeypatch.setattr("tsgd_workers.image.data.WINDOW_BYTES", 1)
    slot.forget_engines()
    streamed, _ = finished(data, model="fcnn")
    assert (streamed.details["path"], "data" in streamed.details) == ("graph", True)
    assert losses(streamed) == pytest.approx(losses(whole), rel=1e-3)
