"""Plugins' optimizers against the loop that their users would write."""

import collections
import copy
import itertools
import json
from typing import Annotated

import pytest
import pytorch_optimizer
import schedulefree
import torch
from pydantic import Field
from torch.nn.functional import cross_entropy

from examples.library_optimizers import muon, schedule_free
from examples.lion import Lion
from tests.workers.image.test_fast_path import traced, uncaptured
from tests.workers.image.test_models import MODELS, Kept
from tests.workers.test_optimizers import path_of, torch_scheduler
from tsgd_sweep import Diverged, Run, SweepError, optimizer
from tsgd_sweep.authoring.decorators import part_of
from tsgd_sweep.planning.catalog import Catalog
from tsgd_sweep.planning.designs import design_of
from tsgd_sweep.workloads.image.parameters import ImageRun
from tsgd_workers.image import engine_choice, networks, plugin_optimizer
from tsgd_workers.image.data import epoch_rows, load_images, splits
from tsgd_workers.image.engine import Blueprint, Engine
from tsgd_workers.image.train import image, train
from tsgd_workers.optim import TSGD
from tsgd_workers.optim.rules import GRADIENT
from tsgd_workers.plugins.parts import offered, settled
from tsgd_workers.snapshots import snapshot

SMALL = {"dataset": "digits", "model": "fcnn", "width": 2, "epochs": 2, "train_size": 150}
SMALL |= {"batch_size": 64, "precision": "fp32"}
SEED = 5


@optimizer
def lbfgs(params):
    return torch.optim.LBFGS(params, lr=0.5, max_iter=3, line_search_fn="strong_wolfe")


@optimizer
def extrapolating(params):
    """It moves the weights before it calls its closure."""
    return schedulefree.AdamWScheduleFreeClosure(params, lr=0.01)


@optimizer
def wrapped(params):
    """It is no `Optimizer`, and its `state_dict` does not say which mode it is in."""
    return schedulefree.ScheduleFreeWrapper(torch.optim.SGD(params, lr=0.1))


@optimizer
class Sam(torch.optim.SGD):
    """It wants the gradient before the step, and gives the closure that it needs a default."""

    def __init__(self, params, lr=0.1, rho: Annotated[float, Field(gt=0)] = 0.05):
        super().__init__(params, lr, momentum=0.9)
        self.rho = rho

    @torch.no_grad()
    def step(self, closure=None):
        params = [each for each in self.param_groups[0]["params"] if each.grad is not None]
        norm, before = torch.cat([p.grad.view(-1) for p in params]).norm(), [p.data for p in params]
        for param in params:
            param.data = param.data + self.rho / norm * param.grad
        with torch.enable_grad():
            closure()
        for param, data in zip(params, before, strict=True):
            param.data = data
        super().step()


@optimizer
class Noisy(torch.optim.Optimizer):
    """It has no rate, draws random numbers, and keeps the last gradient without copying it."""

    def __init__(self, params, gamma=0.5):
        super().__init__(params, {"gamma": gamma})
        self.pull = [param.detach().clone() * torch.rand(()) for param in params]

    @torch.no_grad()
    def step(self, closure=None):
        (group,) = self.param_groups
        for param, pull in zip(group["params"], self.pull, strict=True):
            last, self.state[param]["last"] = self.state[param].get("last", 0), param.grad
            noise = torch.randn_like(param) + pull
            param -= 0.1 * (param.grad + group["gamma"] * last) + 1e-3 * noise


@optimizer
def own_tsgd(params, steps, seed, ur=0.1, lr=0.005):
    assert seed == SEED
    return TSGD(params, steps, ur=ur, lr=lr)


@optimizer
def own_adamw(params, lr: float | torch.Tensor = 1e-3, weight_decay=0):
    return torch.optim.AdamW(params, lr, weight_decay=weight_decay)


@optimizer
def forgetful(params, dropout: float = 0.0):
    torch.optim.SGD(params)


FACTORIES = Lion, muon, schedule_free, lbfgs, extrapolating, wrapped, Sam, Noisy
PARTS = {
    part.schema.name: settled(part, "here")
    for part in map(part_of, (*FACTORIES, own_tsgd, own_adamw, forgetful))
}
CLOSURE_FIRST = ("lbfgs", "extrapolating")


@pytest.fixture(autouse=True)
def _loaded(monkeypatch):
    monkeypatch.setitem(networks.FACTORIES, "net", MODELS["net"].factory)
    for name, part in PARTS.items():
        monkeypatch.setitem(plugin_optimizer.OPTIMIZERS, name, part)


def trials(keys=(), **parameters):
    content = json.dumps({"parameters": SMALL | parameters, **dict(keys)}).encode()
    schemas = [offered(part.schema) for part in (*PARTS.values(), MODELS["net"])]
    design = design_of(content, (), Catalog(parts={each.key: each for each in schemas}))
    return [each.params for each in design.configurations]


class Checkpointed(Kept):
    """Its checkpoints hold what a worker's would, each with the records before it."""

    def checkpoint(self, state):
        self.states.append((snapshot(state()), [*self.history]))


def trained(saved=None, **parameters):
    (params,) = trials(**parameters)
    image(run := Checkpointed(SEED, saved), **params)
    return run


def plan_of(**parameters):
    params = ImageRun(**trials(**parameters)[0])
    return params, engine_choice.plan_for(load_images("digits", None), Run(SEED), params)


def plain_loop(name, schedule=None, warmup=0, **changes):
    """The weights after each step, and the test loss after each epoch."""
    params, plan = plan_of(optimizer=name, **changes)
    images, indices = plan.images, splits(plan.images, params)
    model = Blueprint(images, plan.network, "fp32", GRADIENT).new_model(SEED)
    torch.manual_seed(SEED + 2**31)
    made = PARTS[name].factory([each for each in model.parameters() if each.requires_grad])
    optimizers, path, losses = made if isinstance(made, list) else [made], [], []
    schedulers = [torch_scheduler(each, schedule, warmup, 6) for each in optimizers if schedule]

    def batch(rows):
        inputs, labels = images.batch(rows)
        return inputs.clone(memory_format=torch.contiguous_format), labels

    def batches(epoch):
        return map(batch, epoch_rows(images, indices["train"], "none", SEED, epoch).split(64))

    for epoch in (1, 2):
        model.train()
        getattr(made, "train", list)()
        for inputs, labels in batches(epoch):

            def closure(inputs=inputs, labels=labels):
                model.zero_grad()
                (loss := cross_entropy(model(inputs), labels)).backward()
                return loss.detach()

            if name not in CLOSURE_FIRST:
                closure()
            for each in optimizers:
                each.step(closure) if name in (*CLOSURE_FIRST, "sam") else each.step()
            for each in schedulers:
                each.step()
            path.append([each.detach().clone() for each in model.parameters()])
        with torch.no_grad():
            if hasattr(made, "eval"):
                made.eval()
                for inputs, _ in batches(0):
                    model(inputs)
            inputs, labels = batch(indices["test"][:, None])
            losses.append(cross_entropy(model.eval()(inputs), labels).item())
    return path, losses


def assert_follows(run, path, losses, tolerance):
    states = (state for state, _ in run.states if state)
    after_steps = [next(group) for _, group in itertools.groupby(states, lambda s: s["step"])]
    assert len(after_steps) == len(path) == 6
    for state, weights in zip(after_steps, path, strict=True):
        actual = state["tensors"][: len(weights)]
        torch.testing.assert_close(actual, weights, atol=tolerance, rtol=0, check_stride=False)
    assert [record["test_loss"] for record in run.history] == pytest.approx(losses, abs=1e-4)


def test_the_examples_lion_is_pytorch_optimizers():
    theirs = path_of(lambda p: pytorch_optimizer.Lion(p, 0.01, (0.9, 0.99), weight_decay=0.1))
    assert path_of(lambda p: Lion(p, 0.01)) == pytest.approx(theirs, abs=1e-12)


@pytest.mark.filterwarnings("ignore:Detected call of")
@pytest.mark.parametrize(
    ("name", "changes"),
    [
        *((factory.__name__.lower(), {}) for factory in FACTORIES),
        ("lion", {"schedule": "cosine", "warmup": 1 / 3}),
        ("muon", {"schedule": "linear"}),
        ("schedule_free", {"schedule": "constant", "warmup": 0.5}),
        ("schedule_free", {"model": "resnet18"}),
        ("sam", {"model": "resnet18"}),
        ("sam", {"schedule": "step"}),
        ("lion", {"model": "net"}),
    ],
)
def test_a_run_is_the_plain_loop_bit_for_bit_at_each_step(name, changes):
    params, plan = plan_of(optimizer=name, **changes)
    # The plain loop's layout, in which every sum is rounded alike.
    plain = Blueprint(plan.images, plan.network, "fp32", plan.rule, torch.contiguous_format)
    train(run := Checkpointed(SEED), params, Engine(plain))
    is_exact = "schedule" not in changes  # torch's schedulers round a rate differently.
    assert_follows(run, *plain_loop(name, **changes), 0 if is_exact else 1e-5)


@pytest.mark.parametrize("capture", [None, traced], ids=["cpu", "graph"])
@pytest.mark.parametrize(
    ("name", "model", "path"),
    [("lion", "fcnn", "direct"), ("extrapolating", "fcnn", "direct"), ("sam", "net", "eager")],
)
@pytest.mark.slow
def test_forward_and_backward_stay_on_the_fast_path(name, model, path, capture):
    params, plan = plan_of(optimizer=name, model=model)
    engine, fallback = engine_choice.build(plan, capture)
    assert (engine.path, fallback) == ("graph" if capture else path, "")
    train(run := Checkpointed(SEED), params, engine)
    assert_follows(run, *plain_loop(name, model=model), 1e-4)


@pytest.mark.slow
def test_forward_and_backward_are_compiled_whole(monkeypatch):
    real = torch.compile
    monkeypatch.setattr(torch, "compile", lambda *a, **k: real(*a, **k, backend="aot_eager"))
    params, plan = plan_of(optimizer="schedule_free")
    forms = engine_choice.compiled_forms(
        graph := engine_choice.build(plan, uncaptured)[0], plan.batches, uncaptured
    )
    engine, causes = engine_choice.first_verified(forms, graph.blueprint, plan.batches)
    assert (causes, engine.path) == ([], "compiled graph")
    train(run := Checkpointed(SEED), params, engine)
    assert_follows(run, *plain_loop("schedule_free"), 1e-5)


@pytest.mark.parametrize(
    "changes",
    [
        {"optimizer": "lion", "schedule": "cosine", "warmup": 0.3, "precision": "bf16"},
        {"optimizer": "muon", "schedule": "linear", "precision": "fp16"},
        {"optimizer": "schedule_free", "model": "resnet18", "batch_size": 100, "epochs": 1},
        *({"optimizer": name} for name in ("schedule_free", "wrapped", "lbfgs", "noisy")),
    ],
    ids=str,
)
def test_a_run_resumed_at_any_checkpoint_gives_the_same_curve_and_weights(changes):
    whole = trained(**changes)
    # Every step has one, and so has every batch that is scored: of those, the first is enough.
    positions = {}
    for state, before in whole.states:
        if state:
            own = state["optimizer"]
            key = state["step"], own["is_training"], own["renormalized"]
            positions.setdefault(key, (state, before))
    assert {is_training for _, is_training, _ in positions} == {True, False}
    for state, before in positions.values():
        resumed = trained(copy.deepcopy(state), **changes)
        assert before + resumed.history == whole.history
        torch.testing.assert_close(resumed.weights, whole.weights, atol=0, rtol=0)


@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"])
@pytest.mark.parametrize(
    ("name", "shared"),
    [("tsgd", {"ur": 0.2}), ("adamw", {"weight_decay": 0.5, "schedule": "cosine", "warmup": 0.3})],
)
@pytest.mark.slow
def test_a_plugin_has_the_data_first_weights_and_precision_of_a_built_in(name, shared, precision):
    ours, theirs = (
        trained(optimizer=n, precision=precision, **shared) for n in (name, f"own_{name}")
    )
    for record in theirs.history:
        del record["rate"]
    assert theirs.history == [pytest.approx(record, abs=2e-4) for record in ours.history]
    assert theirs.details["precision"] == precision


def test_an_optimizer_whose_state_no_checkpoint_can_hold_trains_on_and_says_so(monkeypatch):
    expected = trained(optimizer="lion").history
    monkeypatch.setattr(Lion, "state_dict", lambda _: {"recent": collections.deque()})
    run = trained(optimizer="lion")
    assert (run.history, any(state for state, _ in run.states)) == (expected, False)
    assert "cannot hold a collections.deque" in run.details["checkpoint"]


def test_an_error_in_a_step_is_divergence_only_if_the_gradient_was_not_finite(monkeypatch):
    def decomposing(self, real=Lion.step):
        torch.linalg.svd(self.param_groups[0]["params"][0].grad)
        real(self)

    monkeypatch.setattr(Lion, "step", lambda self: decomposing(self))
    with pytest.raises(Diverged, match="LinAlgError"):
        trained(optimizer="lion", learning_rate=1e30)
    monkeypatch.setattr(Lion, "step", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        trained(optimizer="lion")


def test_records_hold_the_rate_that_the_optimizer_had():
    run = trained(optimizer="lion", learning_rate=0.006, schedule="linear")
    assert [record["rate"] for record in run.history] == pytest.approx([0.004, 0.001])
    assert "rate" not in trained(optimizer="noisy").history[0]


def test_an_fp16_overflow_skips_a_step_and_is_tried_again_inside_one(monkeypatch):
    params, plan = plan_of(optimizer="sam", precision="fp16")
    engine, rows = engine_choice.build(plan, None)[0], torch.arange(64)[:, None]
    sam, first = (
        plugin_optimizer.PluginOptimizer(engine, params, SEED),
        copy.deepcopy(engine.params),
    )
    engine.scale.fill_(2.0**40)
    sam.step(rows, 1)
    assert (all(map(torch.equal, first, engine.params)), engine.scale) == (True, 2.0**39)
    assert sam.state()["states"][0]["state"] == {}

    engine.scale.fill_(2.0**10)
    real = engine.set_weights  # It is called between SAM's two gradients.
    monkeypatch.setattr(engine, "set_weights", lambda w: (real(w), engine.scale.fill_(2.0**30)))
    sam.step(rows, 2)
    assert sam.state()["states"][0]["state"][0]["momentum_buffer"].abs().sum() > 0


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"optimizer": "forgetful"}, "must return a torch.optim.Optimizer .* not NoneType"),
        ({"optimizer": "noisy", "warmup": 0.5}, "noisy has a group without one"),
    ],
)
def test_an_optimizer_that_cannot_be_used_is_told_why(parameters, message):
    with pytest.raises(SweepError, match=message):
        trained(**parameters)


def test_arguments_are_parameters_with_the_optimizers_own_types_and_defaults():
    variants = {
        "A": {"optimizer": "Noisy", "gamma": 0.25},
        "B": {"gamma": 1.5},
        "C": {"optimizer": "own_adamw", "learning_rate": "1e-2", "weight_decay": 0.5},
        "D": {"optimizer": "lion", "schedule": "step"},
    }
    names = ("optimizer", "gamma", "learning_rate", "weight_decay", "step_lr")
    assert [tuple(map(params.get, names)) for params in trials({"variants": variants})] == [
        ("noisy", 0.25, None, None, None),
        ("tsgd", 1.5, None, 5e-4, None),
        ("own_adamw", None, 0.01, 0.5, None),
        ("lion", None, 3e-4, 0.1, 0.75),
    ]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"optimizer": "lionn"}, "Did you mean lion"),
        ({"optimizer": "adam_w"}, "Did you mean adamw"),
        ({"optimizer": "rprop"}, "Use one of: tsgd, .*lion, .* first start: .* --plugin FILE"),
        ({"optimizer": "net"}, "'net' is unknown"),
        ({"model": "optimizer lion"}, "'optimizer lion' is unknown"),
        ({"optimizer": "sam", "rho": 0}, "rho: 0 is out of range"),
        ({"optimizer": "lion", "learning_rate": -1}, "out of range"),
        ({"optimizer": "lion", "beta1": "high"}, "not a finite number"),
        ({"optimizer": "lion", "lr": 0.1}, "For the others, set learning_rate"),
        ({"optimizer": "lbfgs", "weight_decay": 0.1}, "lbfgs does not use it"),
        ({"optimizer": "lion", "rho": 0.1}, "rho: unknown key"),
        ({"optimizer": "forgetful", "model": "net"}, "both have this argument"),
    ],
)
def test_a_wrong_argument_is_refused_at_submission(parameters, message):
    with pytest.raises(SweepError, match=message):
        trials(**parameters)
