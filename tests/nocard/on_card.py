"""The GPU's training path, inside one process. test_training.py runs these on the stand-in."""

import copy
import gc
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch import nn

from examples.lion import Lion
from tests.support import nocard
from tsgd_sweep import Run, SweepError, optimizer
from tsgd_sweep.authoring.decorators import part_of
from tsgd_sweep.workloads.image.parameters import resolve
from tsgd_workers.image import builder, engine_choice, graphs, networks, payback, slot, streams
from tsgd_workers.image.data import load_images
from tsgd_workers.image.gate import gate
from tsgd_workers.image.plugin_optimizer import OPTIMIZERS
from tsgd_workers.image.selfcheck import check_fast_path
from tsgd_workers.image.train import image
from tsgd_workers.memory import is_out_of_memory
from tsgd_workers.plugins.parts import offered

SMALL = {"dataset": "digits", "model": "fcnn", "width": 2, "epochs": 2, "train_size": 256}
LONG = {"epochs": 2000, "batch_size": 4}
PATIENCE = 120


@optimizer
class Searching(torch.optim.SGD):
    """It needs a closure, and reads the loss, which no capture allows."""

    def __init__(self, params):
        super().__init__(params, lr=0.1)

    def step(self, closure):
        for _ in range(2):
            super().step()
            closure().item()


PARTS = {part.schema.name: part for part in map(part_of, (Lion, Searching))}
SCHEMAS = {part.schema.key: offered(part.schema) for part in PARTS.values()}


class Stopped(BaseException):
    pass


class Watched(Run):
    """Saves and stops once `stop` is set, as a worker's run does."""

    def __init__(self, runs_alike=0, saved=None):
        super().__init__(1, "cuda")
        self.runs_alike, self.saved = runs_alike, saved
        self.stop, self._changed, self.calls, self.done = False, threading.Condition(), 0, 0

    def restore(self):
        return self.saved

    def progress(self, fraction):
        with self._changed:
            self.calls, self.done = self.calls + 1, fraction
            self._changed.notify_all()

    def checkpoint(self, state):
        if self.stop:
            self.saved = copy.copy(state())
            if self.saved:
                self.saved["tensors"] = [each.detach().cpu() for each in self.saved["tensors"]]
            raise Stopped

    def until(self, condition):
        with self._changed:
            assert self._changed.wait_for(condition, PATIENCE)

    def trains(self):
        done = self.done
        self.until(lambda: self.done > done)


class Slot:
    """A thread that trains one run after another."""

    def __init__(self):
        self.thread, self.runs = ThreadPoolExecutor(1), []

    def start(self, run=None, model=None, **changes):
        self.runs.append(run := run or Watched())
        params = dict(resolve(SMALL | changes, plugins=SCHEMAS)) | (
            {"model": model} if model else {}
        )
        self._training = self.thread.submit(image, run, **params)
        return run

    def finish(self):
        self._training.result(PATIENCE)
        return self.runs[-1]

    def train(self, run=None, **changes):
        self.start(run, **changes)
        return self.finish()

    def stop(self):
        self.runs[-1].stop = True
        with pytest.raises(Stopped):
            self.finish()
        return self.runs[-1].saved


class Held:
    """A point at which the builder waits until the test lets it go on."""

    def __init__(self):
        self.reached, self.released = threading.Event(), threading.Event()

    def __call__(self):
        self.reached.set()
        assert self.released.wait(PATIENCE)


def usage():
    return nocard.usage(os.environ["NOCARD_FOLDER"])[os.getpid()]


@pytest.fixture(autouse=True)
def card(monkeypatch, tmp_path):
    monkeypatch.setenv("TSGD_SWEEP_HOME", str(tmp_path))
    monkeypatch.setattr(slot, "_compiling", set())
    for name, part in PARTS.items():
        monkeypatch.setitem(OPTIMIZERS, name, part)
    torch.cuda.synchronize()
    live = nocard.card(os.environ["NOCARD_FOLDER"])
    memoryview(live).cast("B")[:] = bytes(nocard.Card())
    return live


@pytest.fixture
def slots():
    made, broken = [Slot() for _ in range(4)], usage().broken_rules
    yield made
    for each in made:
        for run in each.runs:
            run.stop = True
        each.thread.shutdown()
    builder.submit(gc.collect, None).result()
    assert usage().broken_rules - broken == sum(
        "NotCapturable" in run.details.get("fallback", "") for each in made for run in each.runs
    )


@pytest.fixture
def held(slots):
    yield (point := Held())
    point.released.set()


@pytest.fixture
def slow_compiler(monkeypatch, held, card):
    """It changes nothing, and takes until it is released. The step then counts as twice as fast."""

    def step_seconds(engine, _):
        return 0.5 if engine.path == "compiled graph" else 1

    card.replay_seconds = 0.001
    monkeypatch.setattr(torch, "compile", lambda function, **_: held() or function)
    monkeypatch.setattr(payback, "step_seconds", step_seconds)
    return held


def test_slots_capture_while_others_train_and_break_no_rule(slots, card):
    card.replay_seconds = 0.001
    first, *others = slots
    first.start(**LONG).trains()
    for width in (3, 4):
        for each in others:
            each.start(width=width)
        assert [each.finish().details["path"] for each in others] == ["graph"] * 3
    first.runs[0].trains()


def test_a_slots_next_run_builds_nothing(slots):
    slots[0].train()
    before = usage()
    slots[0].train(ur=0.3, epochs=1)
    assert (usage().graphs, usage().replays) == (before.graphs, before.replays + 3)


def test_a_slow_card_is_never_more_than_a_few_steps_behind_a_run_that_must_stop(slots, card):
    events, behind = [], []

    class Counting(Watched):
        def progress(self, fraction):
            if fraction:
                events.append(torch.cuda.current_stream().record_event())
                behind.append(sum(not event.query() for event in events))
            super().progress(fraction)

    card.replay_seconds = 0.06
    run = slots[0].start(Counting(), **LONG)
    run.until(lambda: len(behind) >= 12)
    assert slots[0].stop()["step"] >= 12
    assert max(behind) <= 4


def test_runs_save_and_stop_while_another_slot_captures(slots, held, monkeypatch, card):
    card.replay_seconds = 0.001
    training, capturing, queued, _ = slots
    training.start(**LONG).trains()
    real = graphs._captured
    monkeypatch.setattr(
        graphs, "_captured", lambda work, pool: real(lambda: held() or work(), pool)
    )
    capturing.start(width=3)
    assert held.reached.wait(PATIENCE)
    saved = training.stop()
    assert saved["step"] > 0
    queued.start(Watched(saved=saved), **LONG)
    assert (queued.stop()["step"], capturing.stop()) == (saved["step"], {})
    held.released.set()
    assert capturing.train(width=3).details["path"] == "graph"


def test_runs_train_and_stop_during_a_slow_compilation(slots, slow_compiler):
    neighbour, compiling, waiting, _ = slots
    neighbour.start(width=3, **LONG).trains()
    compiling.start(Watched(runs_alike=1), **LONG)
    assert slow_compiler.reached.wait(PATIENCE)
    for each in (neighbour, compiling):
        each.runs[0].trains()
    run = waiting.start(width=4)
    run.until(lambda: run.calls >= 3)
    assert (waiting.stop(), run.done) == ({}, 0)
    assert neighbour.stop()["step"] > 0
    assert compiling.stop()["compiled"] is False


def test_a_run_moves_to_the_compiled_graph_and_its_slot_keeps_that(slots, slow_compiler):
    run = slots[0].start(Watched(runs_alike=1), **LONG)
    run.trains()
    assert (run.details["path"], run.details["compiling"][:10]) == ("graph", "Compiling:")
    slow_compiler.released.set()
    run.until(lambda: run.details["path"] == "compiled graph")
    assert slots[0].stop()["compiled"] is True
    captured = usage().graphs
    short = slots[0].train(batch_size=4, epochs=1)
    assert (short.details["path"], usage().graphs) == ("compiled graph", captured)
    assert "2.00 times as fast" in short.details["compiling"]


def test_a_search_over_widths_compiles_nothing(slots, card):
    card.replay_seconds = 0.002
    for width in (2, 3, 4):
        run = slots[0].start(Watched(runs_alike=1), width=width, epochs=1000)
        run.trains()
        slots[0].stop()
        assert run.details["compiling"].startswith("Not compiled: it takes about 90.0 s")


def test_a_full_card_fails_the_run_for_memory_and_the_slot_recovers(slots, card):
    engine_choice.release_memory("cuda")
    card.memory = usage().memory + 2**24
    with pytest.raises(RuntimeError) as failure:
        slots[0].train(width=512)
    assert is_out_of_memory(failure.value)
    card.memory = 2**36
    assert slots[0].train(width=512).details["path"] == "graph"


def test_a_run_goes_on_uncompiled_if_a_second_engine_does_not_fit(slots, slow_compiler, card):
    run = slots[0].start(Watched(runs_alike=1), width=256, **LONG)
    assert slow_compiler.reached.wait(PATIENCE)
    run.trains()
    with gate.alone():
        torch.cuda.empty_cache()
    card.full = True
    slow_compiler.released.set()
    run.until(lambda: "no memory" in run.details["compiling"])
    run.trains()
    assert run.details["path"] == "graph"


class Reading(nn.Module):
    def __init__(self, shape, classes, width):
        super().__init__()
        self.layers = nn.Sequential(nn.Flatten(), nn.Dropout(), nn.Linear(64, classes))

    def forward(self, images):
        largest = images.max().item()
        return self.layers(images + largest)


def test_a_model_that_calls_item_is_told_so_and_leaves_nothing_capturing(slots, monkeypatch):
    monkeypatch.setitem(networks.FACTORIES, "reading", Reading)
    details = slots[0].train(model="reading").details
    assert details["path"] == "eager"
    assert "`largest = images.max().item()` (on_card.py, line" in details["fallback"]
    assert "previous error" not in details["fallback"]
    assert slots[0].train().details["path"] == "graph"


@pytest.mark.parametrize(("name", "passes"), [("lion", 1), ("searching", 3)])
def test_a_plugins_optimizer_steps_between_replays_of_forward_and_backward(slots, name, passes):
    changes = {"optimizer": name, "schedule": "cosine", "epochs": 1}
    assert slots[0].train(**changes).details["path"] == "graph"
    before = usage()
    slots[0].train(**changes)
    steps, scored = 2, 1
    assert (usage().graphs, usage().replays) == (
        before.graphs,
        before.replays + steps * passes + scored,
    )


def test_a_step_of_a_plugins_optimizer_does_not_wait_for_the_card(slots):
    def waits(steps):
        before = usage().waits
        slots[0].train(optimizer="lion", train_size=128 * steps, epochs=1)
        return usage().waits - before

    waits(1)  # It builds the graph.
    assert waits(8) == waits(1)


def test_a_plugins_optimizer_waits_for_the_compiled_graph_and_resumes_on_it(slots, slow_compiler):
    run = slots[0].start(Watched(runs_alike=1), optimizer="lion", **LONG)
    assert slow_compiler.reached.wait(PATIENCE)
    calls = run.calls
    run.until(lambda: run.calls >= calls + 2)
    assert run.done == 0
    slow_compiler.released.set()
    run.trains()
    saved = slots[0].stop()
    assert (run.details["path"], saved["compiled"]) == ("compiled graph", True)
    resumed = slots[0].start(Watched(saved=saved), optimizer="lion", **LONG)
    resumed.until(lambda: resumed.done > run.done)
    assert slots[0].stop()["step"] > saved["step"]


def test_no_two_slots_share_a_stream_and_one_too_many_is_refused():
    gc.collect()
    taken = [streams.Streams() for _ in range(streams.MOST_SLOTS)]
    assert len({*(each.training for each in taken), *(each.compiling for each in taken)}) == 32
    with pytest.raises(SweepError, match="at most 16 runs"):
        streams.Streams()
    freed = taken.pop(3).training
    assert streams.Streams().training == freed
    taken.clear()


def launches_in_a_step(engine, plan):
    rows = torch.zeros(plan.batches.train[0], plan.batches.columns, dtype=torch.long).cuda()
    numbers = torch.tensor(plan.rule.no_change).cuda()
    before = usage()
    engine.step(rows, numbers)
    assert usage().waits == before.waits
    return usage().launches - before.launches


@pytest.mark.parametrize(
    ("changes", "ceiling"),
    [
        ({}, 360),
        ({"precision": "fp16"}, 308),
        ({"optimizer": "adabound"}, 372),
        ({"model": "fcnn"}, 86),
    ],
)
def test_a_step_takes_no_more_launches_than_it_did(changes, ceiling):
    params = resolve({"dataset": "digits", "augment": "crop_flip", "train_size": 128} | changes)
    plan = engine_choice.plan_for(load_images("digits", None), Run(0, "cuda"), params)
    own = streams.Streams()
    engine, why = builder.submit(
        lambda: engine_choice.build(plan, graphs.cuda_capture), own.training
    ).result()
    assert (engine.path, why) == ("graph", "")
    assert 0 < launches_in_a_step(engine, plan) <= ceiling


def test_the_doctors_check_passes_and_names_a_card_that_is_too_old(card):
    assert check_fast_path("cuda", model="fcnn") == {"precision": "bf16", "path": "graph"}
    card.capability = 6.1
    with pytest.raises((SweepError, RuntimeError), match="no kernel image"):
        check_fast_path("cuda", model="fcnn")


def test_inductor_compiles_beside_training_slots_and_the_second_slot_reuses_it(slots, card):
    card.launch_seconds = 1e-4
    runs = [each.start(Watched(runs_alike=100), **LONG) for each in slots[:2]]
    for run in runs:
        run.until(
            lambda run=run: not run.details.get("compiling", "Compiling").startswith("Compiling")
        )
        run.trains()
        assert run.details["path"] == "compiled graph", run.details
    (cost,) = payback._read().values()
    assert cost.gain > 1
    assert cost.cached_seconds is not None
