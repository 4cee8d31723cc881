"""ResNet18 in oneDNN's layout, which only a CPU with bf16 instructions uses."""

import copy
import math

import pytest
import torch
from torch.nn.functional import cross_entropy

from tsgd_sweep import Diverged, Run
from tsgd_sweep.workloads.image.parameters import resolve
from tsgd_workers.image import engine_choice
from tsgd_workers.image.blocked import block
from tsgd_workers.image.data import load_images
from tsgd_workers.image.models import resnet18
from tsgd_workers.image.precision import choose_precision
from tsgd_workers.image.train import train

pytestmark = pytest.mark.skipif(
    choose_precision("auto", "cpu") != "bf16", reason="needs a CPU with bf16 instructions"
)

SMALL = {"dataset": "digits", "width": 16, "epochs": 2, "train_size": 300}


def build(**changes):
    return engine_choice.build(
        engine_choice.plan_for(load_images("digits", None), Run(0), resolve(SMALL | changes)), None
    )


@pytest.fixture(scope="module")
def engine():
    return build()[0]


class Saving(Run):
    """Keeps the state after the second step, and starts from `start`."""

    start = saved = None

    def restore(self):
        return self.start

    def checkpoint(self, state):
        if state()["step"] == 2:
            self.saved = copy.deepcopy(state())


@pytest.mark.parametrize(
    ("changes", "path"),
    [
        ({}, "tiny images, oneDNN layout"),
        ({"width": 8}, "tiny images"),
        ({"precision": "fp32"}, "tiny images"),
        ({"model": "fcnn"}, "direct"),
    ],
)
def test_it_is_chosen_only_where_it_gains(changes, path):
    engine, fallback = build(**changes)
    assert (engine.path, fallback) == (path, "")


@pytest.mark.parametrize("shape", [(32, 3, 32, 32), (5, 1, 28, 20)])
def test_a_step_is_as_near_to_float64_as_in_torchs_own_bf16(shape):
    torch.manual_seed(0)
    inputs, labels = torch.randn(shape), torch.arange(shape[0]) % 10
    usual = resnet18(shape[1:], 10, 16)
    exact, blocked = copy.deepcopy(usual).double(), copy.deepcopy(usual)
    block(blocked)

    def step(model, inputs):
        with torch.autocast("cpu", torch.bfloat16):  # It leaves float64 alone.
            logits = model(inputs).double()
        grads = torch.autograd.grad(cross_entropy(logits, labels), [*model.parameters()])
        parts = [logits], grads, [*model.buffers()]
        return [torch.cat([each.flatten() for each in part]).double() for part in parts]

    for true, theirs, ours in zip(
        step(exact, inputs.double()), step(usual, inputs), step(blocked, inputs), strict=True
    ):
        assert (ours - true).norm() < 1.25 * (theirs - true).norm()


def test_it_learns_and_resumes_to_the_same_curve_and_its_weights_load_anywhere(engine):
    params = resolve(SMALL | {"epochs": 8})
    train(whole := Saving(), params, engine)
    (resumed := Saving()).start = whole.saved
    train(resumed, params, engine)
    assert resumed.history == whole.history
    (model := resnet18((1, 8, 8), 10, 16)).load_state_dict(engine.model.state_dict())
    inputs, labels = engine.blueprint.images.batch(torch.arange(1280, 1797)[:, None])
    accuracy = (model.eval()(inputs).argmax(1) == labels).double().mean().item()
    assert 0.6 < accuracy == pytest.approx(whole.history[-1]["test_accuracy"], abs=0.01)


@pytest.mark.parametrize("tensor", [0, 1, 30], ids=["stem", "its BatchNorm", "a later layer"])
def test_a_nan_that_its_relu_would_hide_ends_the_run_as_diverged(engine, tensor):
    train(first := Saving(), resolve(SMALL), engine)
    (run := Saving()).start = first.saved
    run.start["tensors"][tensor].data.view(-1)[0] = math.nan
    with pytest.raises(Diverged):
        train(run, resolve(SMALL), engine)
    assert len(run.history) == 1


def test_a_torch_that_cannot_do_it_trains_in_its_own_layout_and_says_why(monkeypatch):
    monkeypatch.delattr(torch, "mkldnn_convolution")
    engine, fallback = build()
    assert (engine.path, "mkldnn_convolution" in fallback) == ("tiny images", True)
