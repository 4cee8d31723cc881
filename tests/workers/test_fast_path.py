"""The GPU's path, as far as a CPU can run it.

A traced graph stands in for a CUDA graph. Like one, it freezes every Python number, keeps the
tensors it saw by address, and cannot be recorded if the work reads a value back to the host.
"""

import dataclasses
import threading
import time

import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend
from torch.fx.experimental.proxy_tensor import make_fx

from tsgd_sweep import Run
from tsgd_sweep.image import resolve
from tsgd_workers.image import paths
from tsgd_workers.image.data import load_images
from tsgd_workers.image.engine import Engine
from tsgd_workers.image.gate import Gate
from tsgd_workers.image.train import image, train
from tsgd_workers.optim.rules import MOMENTUM, RULES
from tsgd_workers.optim.updates import Momentum

SMALL = {"dataset": "digits", "width": 4, "epochs": 2, "train_size": 300, "augment": "crop_flip"}
SETTINGS = [
    {"transition": 0.125, "ur": 0.02, "lr": 0.001},
    {"gamma": 1.01, "ur": 0.01, "momentum": 0.5, "dampening": 0.2, "weight_decay": 0.1},
]


def traced():
    return lambda work: torch.no_grad()(make_fx(work)())


def uncaptured():
    return lambda work: work


def plan_of(changes, compiled=False):
    plan = paths.plan_for(load_images("digits", None), Run(0), resolve(SMALL | changes))
    return dataclasses.replace(plan, compiled=compiled)


def history(engine, changes, seed):
    train(run := Run(seed), resolve(SMALL | changes), engine)
    return run.history


def assert_each_setting_matches_the_plain_path(fast, shape, tolerance):
    for seed, settings in enumerate(SETTINGS):
        plain = Engine(fast.blueprint)
        expected = history(plain, shape | settings, seed)
        actual = history(fast, shape | settings, seed)
        assert actual == [pytest.approx(record, abs=tolerance) for record in expected]
        torch.testing.assert_close(fast.params, plain.params, atol=tolerance / 5, rtol=0)


@pytest.mark.parametrize(
    ("model", "precision"), [("resnet18", "fp32"), ("fcnn", "bf16"), ("fcnn", "fp16")]
)
def test_a_captured_step_has_no_host_sync_and_no_stale_value(model, precision):
    shape = {"model": model, "precision": precision}
    fast, fallback = paths.build(plan_of(shape), traced)
    assert (fast.path, fallback) == ("graph", "")
    assert_each_setting_matches_the_plain_path(fast, shape, 1e-2)


@pytest.fixture
def compiler(monkeypatch):
    """Counts the graphs that are compiled. `fullgraph` makes any graph break an error."""
    torch.compiler.reset()
    real = torch.compile

    def use(backend):
        counter = CompileCounterWithBackend(backend)
        monkeypatch.setattr(torch, "compile", lambda *a, **k: real(*a, **k, backend=counter))
        return counter

    return use


@pytest.mark.parametrize(
    ("model", "precision", "backend"),
    [
        ("resnet18", "fp32", "inductor"),
        ("resnet18", "bf16", "aot_eager"),
        ("fcnn", "fp16", "aot_eager"),
    ],
)
def test_one_compiled_step_serves_every_setting_seed_and_slot(compiler, model, precision, backend):
    counter, shape = compiler(backend), {"model": model, "precision": precision}
    fast, fallback = paths.build(plan_of(shape, compiled=True), uncaptured)
    assert (fast.path, fallback) == ("compiled graph", "")
    assert_each_setting_matches_the_plain_path(fast, shape, 5e-2 if precision == "bf16" else 1e-2)
    compiled = counter.frame_count
    paths.build(plan_of(shape, compiled=True), uncaptured)
    assert counter.frame_count == compiled


def test_no_hyperparameter_is_part_of_the_plan():
    assert plan_of(SETTINGS[0]) == plan_of(SETTINGS[1]) != plan_of({"batch_size": 64})
    assert plan_of({}).batches.train == (128, 44)


@pytest.mark.parametrize("optimizer", [name for name in RULES if name != "tsgd"])
def test_every_optimizer_is_captured_and_compiled_whole(compiler, optimizer):
    compiler("aot_eager")
    shape = {"model": "fcnn", "precision": "fp32", "optimizer": optimizer}
    for compiled, capture in ((False, traced), (True, uncaptured)):
        fast, fallback = paths.build(plan_of(shape, compiled), capture)
        assert fallback == ""
        for settings in ({"learning_rate": 0.001}, {"learning_rate": 0.003, "step_lr": 0.5}):
            expected = history(Engine(fast.blueprint), shape | settings, 1)
            assert history(fast, shape | settings, 1) == [
                pytest.approx(r, abs=5e-3) for r in expected
            ]


@pytest.mark.parametrize("name", [*Momentum._fields, None])
def test_a_step_that_keeps_a_stale_number_is_caught(monkeypatch, name):
    first = []

    def stale(params, grads, buffers, numbers):
        if name and isinstance(numbers.rate, torch.Tensor) and numbers.rate > 0:
            first.append(getattr(numbers, name).clone())
            numbers = numbers._replace(**{name: first[0]})
        MOMENTUM.update(params, grads, buffers, numbers)

    monkeypatch.setitem(RULES, "tsgd", dataclasses.replace(MOMENTUM, update=stale))
    engine, fallback = paths.build(plan_of({}), uncaptured)
    assert engine.path == ("eager" if name else "graph")
    assert ("Mismatch: the change to" in fallback) == bool(name)


def test_a_failed_capture_falls_back_and_says_why():
    def failing(work):
        raise RuntimeError("operation not permitted when stream is capturing")

    engine, fallback = paths.build(plan_of({}), lambda: failing)
    assert engine.path == "eager"
    assert "not permitted when stream is capturing" in fallback


def test_without_a_compiler_the_step_is_still_captured(compiler):
    def missing(graph, inputs):
        raise RuntimeError("Failed to find C compiler")

    compiler(missing)
    engine, fallback = paths.build(plan_of({"model": "fcnn"}, compiled=True), traced)
    assert engine.path == "graph"
    assert "Failed to find C compiler" in fallback


def test_running_out_of_memory_is_no_reason_to_fall_back():
    def full(work):
        raise torch.OutOfMemoryError

    with pytest.raises(torch.OutOfMemoryError):
        paths.build(plan_of({}), lambda: full)


def test_runs_on_threads_of_one_process_do_not_depend_on_each_other():
    def one(seed, into):
        image(run := Run(seed), **dict(resolve(SMALL | {"width": 2 + seed % 2})))
        into[seed] = run.history

    alone, together = {}, {}
    for seed in range(4):
        one(seed, alone)
    threads = [threading.Thread(target=one, args=(seed, together)) for seed in range(4)]
    for action in ("start", "join"):
        for thread in threads:
            getattr(thread, action)()
    assert together == alone


def test_nobody_is_inside_the_gate_while_one_has_it_alone():
    gate, working, seen, done = Gate(), set(), [], threading.Event()

    def trainer(name):
        with gate.shared():
            while not done.is_set():
                working.add(name)
                time.sleep(0.001)
                working.remove(name)
                gate.step_aside()

    for name in range(3):
        threading.Thread(target=trainer, args=(name,), daemon=True).start()
    for _ in range(20):
        time.sleep(0.003)
        with gate.alone():
            time.sleep(0.002)
            seen.append(set(working))
    done.set()
    assert seen == [set()] * 20
