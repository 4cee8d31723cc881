"""The GPU's path, as far as a CPU can run it.

A traced graph stands in for a CUDA graph. Like one, it freezes every Python number, keeps the
tensors it saw by address, and cannot be recorded if the work reads a value back to the host.
"""

import copy
import dataclasses
import threading

import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend
from torch.fx.experimental.proxy_tensor import make_fx

from tests.support.deployment import until
from tsgd_sweep import Run, SweepError
from tsgd_sweep.workloads.image.parameters import resolve
from tsgd_workers.image import cpu, engine_choice, networks, payback, slot
from tsgd_workers.image.data import load_images
from tsgd_workers.image.engine import Blueprint, Engine
from tsgd_workers.image.gate import Gate
from tsgd_workers.image.graphs import Batches, GraphEngine
from tsgd_workers.image.models import fcnn
from tsgd_workers.image.selfcheck import check_fast_path
from tsgd_workers.image.train import image, train
from tsgd_workers.image.verify import Mismatch, verified
from tsgd_workers.optim.rules import MOMENTUM, RULES
from tsgd_workers.optim.updates import Momentum

pytestmark = pytest.mark.slow

SMALL = {"dataset": "digits", "width": 4, "epochs": 2, "train_size": 300, "augment": "crop_flip"}
SETTINGS = [
    {"transition": 0.125, "ur": 0.02, "lr": 0.001},
    {"gamma": 1.01, "ur": 0.01, "momentum": 0.5, "dampening": 0.2, "weight_decay": 0.1},
]


def traced():
    return lambda work: torch.no_grad()(make_fx(work)())


def uncaptured():
    return lambda work: work


def plan_of(changes):
    return engine_choice.plan_for(load_images("digits", None), Run(0), resolve(SMALL | changes))


def compiled(changes):
    """The compiled graph, or None, and why it was passed over."""
    plan = plan_of(changes)
    graph = GraphEngine(
        engine_choice.build(plan, None)[0].blueprint, plan.batches, uncaptured(), False
    )
    forms = engine_choice.compiled_forms(graph, plan.batches, uncaptured)
    engine, causes = engine_choice.first_verified(forms, graph.blueprint, plan.batches)
    return engine, " ".join(causes)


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
    fast, fallback = engine_choice.build(plan_of(shape), traced)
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
    fast, fallback = compiled(shape)
    assert (fast.path, fallback) == ("compiled graph", "")
    assert_each_setting_matches_the_plain_path(fast, shape, 5e-2 if precision == "bf16" else 1e-2)
    frames = counter.frame_count
    compiled(shape)
    assert counter.frame_count == frames


def test_no_hyperparameter_is_part_of_the_plan():
    assert plan_of(SETTINGS[0]) == plan_of(SETTINGS[1]) != plan_of({"batch_size": 64})
    assert plan_of({}).batches.train == (128, 44)


@pytest.mark.parametrize("optimizer", [name for name in RULES if name != "tsgd"])
def test_every_optimizer_is_captured_and_compiled_whole(compiler, optimizer):
    compiler("aot_eager")
    shape = {"model": "fcnn", "precision": "fp32", "optimizer": optimizer}
    for fast, fallback in (engine_choice.build(plan_of(shape), traced), compiled(shape)):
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
    engine, fallback = engine_choice.build(plan_of({}), uncaptured)
    assert engine.path == ("eager" if name else "graph")
    assert ("Mismatch: the change to" in fallback) == bool(name)


class RoundingDifferently(Engine):
    """Correct, but like fused kernels it keeps fp32 between one convolution and the next."""

    def __init__(self, blueprint):
        super().__init__(blueprint)
        for module in self.model.modules():
            if isinstance(module, torch.nn.Conv2d):
                module.register_forward_hook(lambda _, __, output: output.float())


def scaling_gradient(index, factor):
    class Faulty(RoundingDifferently):
        def update(self, found, numbers):
            found[index].mul_(factor)
            super().update(found, numbers)

    return Faulty


class RateTooHigh(RoundingDifferently):
    def update(self, found, numbers):
        super().update(found, numbers * torch.tensor([1.2, 1, 1, 1, 1]))


class StaleRows(RoundingDifferently):
    def step(self, rows, numbers):
        super().step(rows.roll(1, 0) // 2, numbers)


class StaleWeights(Engine):
    """It computes with a copy of the model that only `load` renews."""

    def load(self, state):
        super().load(state)
        self.stale = Engine(self.blueprint)
        self.stale.load(state)

    def step(self, rows, numbers):
        loss, totals = self.stale.forward(rows)
        self.update(torch.autograd.grad(loss, self.stale.params), numbers)
        self.train_totals += totals


def check(kind, **changes):
    """In bf16, on images of 32 × 32."""
    digits = load_images("digits", None)
    pixels = digits.pixels.repeat_interleave(4, 1).repeat_interleave(4, 2)
    params = resolve({"dataset": "digits", "precision": "bf16"} | (changes or {"width": 4}))
    plan = engine_choice.plan_for(dataclasses.replace(digits, pixels=pixels), Run(0), params)
    blueprint = Blueprint(plan.images, plan.network, plan.precision, plan.rule)
    return verified(lambda: kind(blueprint), blueprint, Batches((16,), (16,), 4))


def test_a_deep_models_step_passes_if_it_only_rounds_differently_and_fails_if_a_layer_is_wrong():
    assert check(RoundingDifferently, model="resnet50")
    with pytest.raises(Mismatch, match="the gradient"):
        check(scaling_gradient(0, -1), model="resnet50")


@pytest.mark.parametrize(
    ("kind", "changes", "message"),
    [
        (scaling_gradient(0, 0), {"width": 8}, "the gradient"),
        (scaling_gradient(30, 2), {"width": 8}, "the gradient"),
        (scaling_gradient(2, 1.3), {"model": "fcnn"}, "the gradient"),
        (RateTooHigh, {}, "the change to the weights"),
        (StaleRows, {}, "is off by"),
        (StaleWeights, {"model": "fcnn"}, "the loss's fall"),
    ],
)
def test_a_wrong_step_in_16_bits_is_caught(kind, changes, message):
    assert check(RoundingDifferently, **changes)
    with pytest.raises(Mismatch, match=message):
        check(kind, **changes)


def test_the_doctors_check_passes_on_a_cpu_and_fails_with_a_wrong_engine(monkeypatch):
    assert check_fast_path("cpu", width=16, batch_size=16).keys() == {"precision", "path"}
    monkeypatch.setattr(cpu, "candidates", lambda plain, _: {"It": lambda: RateTooHigh(plain)})
    with pytest.raises(SweepError, match="the change to the weights"):
        check_fast_path("cpu", model="fcnn", batch_size=16)


def test_first_weights_follow_the_seed_though_another_thread_sets_the_generator(monkeypatch):
    def disturbed(*arguments, **options):
        torch.manual_seed(99)  # As the compiler does when it restores the state that it found.
        return fcnn(*arguments, **options)

    shape = {"model": "fcnn", "epochs": 1}
    engine = engine_choice.build(plan_of(shape), None)[0]
    engine.reset(5)
    expected = copy.deepcopy(engine.params)
    monkeypatch.setitem(networks.FACTORIES, "fcnn", disturbed)
    history(engine, shape | {"ur": 0, "lr": 0}, 5)
    torch.testing.assert_close(engine.params, expected, atol=0, rtol=0)


class Compiling:
    """Gives the CPU a compiled form, whose step counts as `compiled_seconds` instead of 1 ms."""

    def __init__(self):
        self.count, self.compiled_seconds, self.error = 0, 0.0005, None

    def candidates(self, blueprint, compiled):
        return {"The compiled step": lambda: self.make(blueprint)} if compiled else {}

    def make(self, blueprint):
        self.count += 1
        if self.error:
            raise self.error
        (engine := Engine(blueprint)).path = "compiled"
        return engine

    def step_seconds(self, engine, _):
        return self.compiled_seconds if engine.path == "compiled" else 0.001


@pytest.fixture
def compiling(monkeypatch, tmp_path):
    monkeypatch.setenv("TSGD_SWEEP_HOME", str(tmp_path))
    monkeypatch.setattr(slot, "_compiling", set())
    monkeypatch.setattr(cpu, "candidates", (fake := Compiling()).candidates)
    monkeypatch.setattr(payback, "step_seconds", fake.step_seconds)
    slot.forget_engines()
    yield fake
    slot.forget_engines()


class Resumable(Run):
    def __init__(self, runs_alike, start=None):
        super().__init__()
        self.runs_alike, self.start, self.saved = runs_alike, start, None

    def restore(self):
        return self.start

    def checkpoint(self, state):
        if state().get("step") == 2:
            self.saved = copy.deepcopy(state())


def six_steps(runs_alike, start=None, **changes):
    image(run := Resumable(runs_alike, start), **dict(resolve(SMALL | {"model": "fcnn"} | changes)))
    return run


def test_compiling_waits_for_enough_work_and_the_slot_then_keeps_its_engine(compiling):
    # At the assumed 10 s and gain of 1.7, a step of 1 ms repays it after 24,286 steps.
    few, many, last = six_steps(4000), six_steps(4100), six_steps(1)
    assert [run.details["path"] for run in (few, many, last)] == ["eager", "compiled", "compiled"]
    assert few.details["compiling"] == (
        "Not compiled: it takes about 10.0 s and saves about 9.9 s on the 24,000 steps ahead "
        "(assumed until measured)."
    )
    assert compiling.count == 1


def test_a_measured_compilation_replaces_the_assumption_for_later_slots(compiling):
    plan = plan_of({"model": "fcnn"})
    subject = payback.Subject.of(engine_choice.build(plan, None)[0].blueprint, plan.batches)
    payback.remember_success(subject, seconds=4, gain=2)
    assert "about 4.0 s" in six_steps(1000, width=5).details["compiling"]
    assert "about 1.0 s" in six_steps(300).details["compiling"]
    assert (compiling.count, six_steps(400).details["path"]) == (0, "compiled")


@pytest.mark.parametrize(
    ("fault", "words"),
    [({"error": OSError("no g++")}, "no g++"), ({"compiled_seconds": 0.002}, "no faster")],
)
def test_a_compilation_that_brings_nothing_is_repeated_only_after_a_day(
    compiling, monkeypatch, fault, words
):
    vars(compiling).update(fault)
    first = six_steps(10**6)
    assert (first.details["path"], words in first.details["compiling"]) == ("eager", True)
    slot.forget_engines()
    assert "the next waits a day" in six_steps(10**6).details["compiling"]
    assert compiling.count == 1
    monkeypatch.setattr(payback, "RETRY_SECONDS", 0)
    six_steps(10**6)
    assert compiling.count == 2


@pytest.mark.parametrize("damage", ["garbage", "folder"])
def test_a_record_file_that_cannot_be_used_stops_no_run(compiling, tmp_path, damage):
    path = tmp_path / "compiling.json"
    path.mkdir() if damage == "folder" else path.write_text("[1,")
    assert six_steps(10**6).details["path"] == "compiled"


def test_a_run_on_a_cpu_resumes_on_the_path_on_which_it_began(compiling):
    uncompiled, compiled = six_steps(1), six_steps(10**6)
    older = {name: value for name, value in uncompiled.saved.items() if name != "compiled"}
    for saved in (uncompiled.saved, older):
        assert six_steps(10**6, saved).details["path"] == "eager"
    slot.forget_engines()
    compiling.compiled_seconds = 0.002
    resumed = six_steps(1, compiled.saved)
    assert (resumed.details["path"], resumed.history) == ("compiled", compiled.history)


def test_a_failed_capture_falls_back_and_says_why():
    def failing(work):
        raise RuntimeError("operation not permitted when stream is capturing")

    engine, fallback = engine_choice.build(plan_of({}), lambda: failing)
    assert engine.path == "eager"
    assert "not permitted when stream is capturing" in fallback


def test_without_a_compiler_the_compiled_graph_is_passed_over_with_the_cause(compiler):
    def missing(graph, inputs):
        raise RuntimeError("Failed to find C compiler")

    compiler(missing)
    engine, fallback = compiled({"model": "fcnn"})
    assert engine is None
    assert "Failed to find C compiler" in fallback


def test_running_out_of_memory_is_no_reason_to_fall_back():
    def full(work):
        raise torch.OutOfMemoryError

    with pytest.raises(torch.OutOfMemoryError):
        engine_choice.build(plan_of({}), lambda: full)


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


def test_trainers_step_aside_while_one_has_the_gate_alone_and_then_go_on():
    gate, done = Gate(), threading.Event()
    in_batch, entered = set(), threading.Semaphore(0)
    finish_batch = {name: threading.Semaphore(0) for name in range(3)}

    def trainer(name):
        with gate.shared(lambda: None):
            while not done.is_set():
                in_batch.add(name)
                entered.release()
                finish_batch[name].acquire()
                in_batch.remove(name)
                gate.step_aside(lambda: None)

    def builder():
        with gate.alone():
            seen.append(set(in_batch))

    for name in finish_batch:
        threading.Thread(target=trainer, args=(name,), daemon=True).start()
    seen = []
    for _ in range(5):
        assert all(entered.acquire(timeout=30) for _ in finish_batch)
        (waiting := threading.Thread(target=builder, daemon=True)).start()
        until(lambda waiting=waiting: gate._wanting_it_alone or not waiting.is_alive())
        for semaphore in finish_batch.values():
            semaphore.release()
        waiting.join(30)
    done.set()
    for semaphore in finish_batch.values():
        semaphore.release()
    assert seen == [set()] * 5
