import copy
import dataclasses
import json
import random

import pytest
import torch
import torchvision
from torch import nn

from tests.workers.image.test_fast_path import traced
from tsgd_sweep import Run, SweepError, model
from tsgd_sweep.authoring.decorators import part_of
from tsgd_sweep.planning.catalog import Catalog
from tsgd_sweep.planning.designs import design_of
from tsgd_sweep.workloads.image.models import TORCHVISION_MODELS
from tsgd_sweep.workloads.image.parameters import ImageRun
from tsgd_workers.image import data, engine_choice, networks
from tsgd_workers.image.train import image, train

SMALL = {"dataset": "digits", "epochs": 2, "train_size": 300, "batch_size": 32, "precision": "fp32"}


@model
class Net(nn.Module):
    """As people write them: with dropout, a lazy layer, and layers that do not train."""

    def __init__(self, shape, classes, width: int = 4, dropout: float = 0.3, habit: str = ""):
        super().__init__()
        self.habit = habit
        self.body = nn.Sequential(nn.Conv2d(shape[0], width, 3), nn.Conv2d(width, width, 3))
        self.body[0].requires_grad_(False)
        self.head = nn.Sequential(nn.Dropout(dropout), nn.LazyLinear(classes))
        self.spare = nn.Parameter(torch.ones(3))
        self.register_buffer("places", torch.arange(3).expand(2, -1))
        self.unregistered = torch.rand(())

    def forward(self, x):
        x = self.body(x) * (1 + self.unregistered)
        if self.habit == "branch" and x.abs().sum() > 1e9:
            x = x / 2
        if self.habit == "random" and self.training:
            x = x * (random.random() < 2)
        logits = self.head(x.view(len(x), -1) if self.habit == "view" else x.flatten(1))
        return (logits, x) if self.habit == "pair" else logits


@model
def mlp(shape, classes, hidden: int, width: float = 0.5):
    return nn.Sequential(
        nn.Flatten(), nn.LazyLinear(hidden), nn.BatchNorm1d(hidden), nn.Linear(hidden, classes)
    )


MODELS = {each.schema.name: each for each in map(part_of, (Net, mlp))}


@pytest.fixture(autouse=True)
def _loaded(monkeypatch):
    for name, each in MODELS.items():
        monkeypatch.setitem(networks.FACTORIES, name, each.factory)


def trials(keys=(), **parameters):
    content = json.dumps({"parameters": SMALL | parameters, **dict(keys)}).encode()
    catalog = Catalog(parts={name: each.schema for name, each in MODELS.items()})
    return [each.params for each in design_of(content, (), catalog).configurations]


class Kept(Run):
    def __init__(self, seed=1, saved=None):
        super().__init__(seed)
        self.saved, self.states = saved, []

    def restore(self):
        return self.saved

    def checkpoint(self, state):
        self.states.append(copy.deepcopy(state()))

    def keep(self, weights):
        self.weights = copy.deepcopy(weights())


def trained(run=None, **parameters):
    (params,) = trials(**parameters)
    image(run := run or Kept(), **params)
    return run


def test_a_models_arguments_are_parameters_with_its_own_types_and_defaults():
    assert [(p["width"], p["dropout"]) for p in trials(model="Net", Dropout=[0, "1/2"])] == [
        (4, 0),
        (4, 0.5),
    ]
    variants = {"A": {"model": "mlp", "hidden": 9, "width": 0.25}, "B": {"model": "net"}, "C": {}}
    assert [(p["model"], p["width"], p.get("hidden")) for p in trials({"variants": variants})] == [
        ("mlp", 0.25, 9),
        ("net", 4, None),
        ("resnet18", 64, None),
    ]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"model": "nett"}, "Did you mean net"),
        ({"model": "resnet5"}, "Did you mean resnet50"),
        ({"model": "mlp"}, "hidden: it has no default"),
        ({"model": "net", "dropout": "much"}, "dropout: 'much' is not a finite number"),
        ({"model": ["net", "fcnn"], "dropout": 0.1}, "fcnn does not use it"),
        ({"model": ["mlp", "net"], "width": 0.5}, "no default|whole number"),
        ({"model": "vgg11", "width": 8}, "torchvision.vgg11 does not use it"),
        ({"dropout": 0.1}, "dropout: unknown key"),
    ],
)
def test_a_wrong_argument_is_refused_at_submission(parameters, message):
    with pytest.raises(SweepError, match=message):
        trials(**parameters)


def test_a_model_learns_on_the_fast_path_and_depends_on_its_seed_alone():
    first, other, again = (trained(Kept(seed), model="net", ur=0.1) for seed in (1, 2, 1))
    assert (first.details["path"], "fallback" in first.details) == ("eager", False)
    assert first.history == again.history != other.history
    assert first.history[-1]["test_accuracy"] > 0.5
    assert first.weights["spare"].tolist() == [1, 1, 1]
    resumed = trained(Kept(1, saved=first.states[3]), model="net", ur=0.1)
    assert resumed.history == first.history


def test_a_model_that_calls_view_trains_on_the_plain_path_with_the_reason():
    fast, plain = (
        trained(model="net", dropout=0, ur=0.01, habit=habit) for habit in ("no", "view")
    )
    assert plain.details["path"] == "plain"
    assert "channels_last was not used (RuntimeError: view size" in plain.details["fallback"]
    assert plain.history == [pytest.approx(record, abs=0.01) for record in fast.history]


@pytest.mark.parametrize(
    ("habit", "path"), [("no", "graph"), ("branch", "eager"), ("random", "eager")]
)
@pytest.mark.slow
def test_a_model_is_captured_with_its_dropout_unless_python_decides_its_steps(habit, path):
    params = ImageRun(**trials(model="net", habit=habit, ur=0.1)[0])
    engine, why = engine_choice.build(
        engine_choice.plan_for(data.load_images("digits", None), Run(1), params), traced
    )
    assert (engine.path, "graph was" in why) == (path, path == "eager")
    train(run := Run(1), params, engine)
    assert run.history == [pytest.approx(r, abs=1e-3) for r in trained(model="net", ur=0.1).history]


def test_a_model_that_returns_no_logits_is_told_what_it_must():
    with pytest.raises(SweepError, match=r"logits of shape \(4, 10\), not tuple"):
        trained(model="net", habit="pair")


def test_a_last_batch_that_the_model_cannot_take_is_named_before_training():
    with pytest.raises(SweepError, match="batch_size leaves a batch of one image"):
        trained(model="mlp", hidden=4, train_size=33)


def test_a_torchvision_model_trains_by_name_and_its_weights_load_there():
    run = trained(model="shufflenet_v2_x0_5", epochs=1, train_size=64, ur=0.01)
    assert (run.details["path"], len(run.history)) == ("eager", 1)
    torchvision.models.shufflenet_v2_x0_5(num_classes=10).load_state_dict(run.weights)


@pytest.mark.parametrize(("name", "side"), [("resnet18", 4), ("torchvision.resnet18", 8)])
@pytest.mark.slow
def test_weights_that_meet_only_padding_get_no_gradient_on_small_images(monkeypatch, name, side):
    monkeypatch.setattr(engine_choice, "choose_precision", lambda *_: "bf16")
    digits = data.load_images("digits", None)
    images = dataclasses.replace(digits, pixels=digits.pixels[:, :side, :side].contiguous())
    params = ImageRun(**trials(model=name, precision="auto")[0])
    engine, why = engine_choice.build(plan := engine_choice.plan_for(images, Run(0), params), None)
    last = [m for m in engine.model.modules() if getattr(m, "kernel_size", 0) == (3, 3)][-4]
    (grad,) = torch.autograd.grad(engine.forward(torch.arange(32)[:, None])[0], last.weight)
    assert (last.stride, engine.blueprint.precision, "narrower" in why) == ((2, 2), "fp32", True)
    assert grad.count_nonzero() == grad[..., 1, 1].count_nonzero() > 0
    with pytest.raises(SweepError, match="Use auto or fp32"):
        engine_choice.build(dataclasses.replace(plan, precision_is_auto=False), None)


def test_the_names_are_torchvisions():
    assert TORCHVISION_MODELS.keys() <= set(torchvision.models.list_models(torchvision.models))


@pytest.mark.parametrize(
    "name",
    [
        "alexnet",
        "googlenet",
        "inception_v3",
        "convnext_tiny",
        "densenet121",
        "efficientnet_b0",
        "mnasnet0_5",
        "resnet18",
        "mobilenet_v3_small",
        "squeezenet1_0",
        "swin_t",
        "vgg11",
        "vit_b_32",
    ],
)
def test_each_family_takes_small_grey_images(name):
    with torch.device("meta"):  # Shapes alone.
        network = networks.Network(f"torchvision.{name}", (("input_size", None),))
        assert network.make((1, 8, 8), 7, 0)(torch.zeros(2, 1, 8, 8)).shape == (2, 7)


@pytest.mark.parametrize("capture", [None, traced])
@pytest.mark.slow
def test_data_streamed_through_a_window_gives_the_same_curve(monkeypatch, capture):
    more = {"augment": "crop_flip", "record_every": 3, "val_size": 150, "model": "fcnn", "width": 2}
    params = ImageRun(**trials(**more)[0])
    images = data.load_images("digits", None)
    runs = []
    for free in (10**9, 10**5):
        monkeypatch.setattr(engine_choice, "_free_bytes", lambda _, free=free: free)
        monkeypatch.setattr(data, "WINDOW_BYTES", 140 * 64)
        engine, _ = engine_choice.build(
            engine_choice.plan_for(dataclasses.replace(images), Run(0), params), capture
        )
        train(run := Kept(), params, engine)
        runs.append(run)
    assert len(engine.blueprint.images.pixels) == 280
    assert runs[0].history == runs[1].history
    train(resumed := Kept(saved=run.states[1]), params, engine)
    assert resumed.history == run.history
