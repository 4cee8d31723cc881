"""The engines that `cpu.candidates` offers, against autograd in fp32."""

import copy
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from torch.nn.functional import conv2d, cross_entropy, interpolate

from tests.support.needs import need
from tsgd_sweep import Diverged, Run
from tsgd_sweep.workloads.image.parameters import resolve
from tsgd_workers.image import blocked, cpu
from tsgd_workers.image.data import load_images
from tsgd_workers.image.engine import Blueprint, Engine
from tsgd_workers.image.models import Block
from tsgd_workers.image.networks import Network
from tsgd_workers.image.perceptron import FusedPerceptronEngine, PerceptronEngine
from tsgd_workers.image.precision import choose_precision
from tsgd_workers.image.tiny import TinyImageEngine
from tsgd_workers.image.train import train
from tsgd_workers.optim.rules import RULES

pytestmark = pytest.mark.slow

ROWS = torch.arange(100)[:, None]
UPDATES = ["tsgd", "adam", "amsgrad", "adabound"]  # One optimizer for each kind of update.


def blueprint(model, width=4, precision="fp32", optimizer="tsgd", sides=(8, 8)):
    digits = load_images("digits", None)
    pixels = interpolate(digits.pixels.permute(0, 3, 1, 2), sides).permute(0, 2, 3, 1)
    images = replace(digits, pixels=pixels.contiguous())
    return Blueprint(images, Network(model, (("width", width),)), precision, RULES[optimizer])


def build(kind, *arguments, **options):
    if kind is FusedPerceptronEngine:
        need(shutil.which("g++"), "a C++ compiler")
    return kind(blueprint(*arguments, **options))


def joined(tensors):
    return torch.cat([tensor.detach().flatten() for tensor in tensors])


def largest_error(engine):
    """The largest relative error in the totals, the change to the weights or the moments, over a
    step with each of the rule's probes. Each step starts from the engine's own state."""
    rule, images = engine.blueprint.rule, engine.blueprint.images
    model = engine.blueprint.new_model(0)
    inputs, labels = images.batch(ROWS)
    engine.reset(seed=3)
    errors = []
    for probe in rule.probes:
        model.load_state_dict(engine.model.state_dict())
        params, moments = list(model.parameters()), copy.deepcopy(engine.moments)
        start = joined(params)
        loss = cross_entropy(logits := model(inputs), labels, reduction="sum")
        grads = list(torch.autograd.grad(loss / len(labels), params))
        with torch.no_grad():
            rule.update(params, grads, moments, probe)
        totals = torch.tensor([loss.item(), (logits.argmax(1) == labels).sum(), len(labels)])
        engine.train_totals.zero_()
        engine.step(ROWS, torch.tensor(probe))
        pairs = [
            (engine.train_totals, totals),
            (joined(engine.params) - start, joined(params) - start),
        ]
        pairs += zip(map(joined, engine.moments), map(joined, moments), strict=True)
        errors += [float((ours - true).norm() / true.norm()) for ours, true in pairs]
    return float(torch.tensor(errors).max())  # Python's `max` would pass over a NaN.


@pytest.mark.parametrize(
    ("model", "width", "precision", "sides", "expected"),
    [
        ("fcnn", 64, "bf16", (8, 8), [FusedPerceptronEngine, PerceptronEngine]),
        ("fcnn", 4, "bf16", (8, 8), [PerceptronEngine]),
        ("fcnn", 64, "fp32", (8, 8), [PerceptronEngine]),
        ("fcnn", 64, "fp16", (8, 8), []),
        ("resnet18", 16, "fp32", (8, 8), [TinyImageEngine]),
        ("resnet18", 16, "fp32", (8, 9), []),
        ("torchvision.resnet18", 16, "bf16", (8, 8), []),
    ],
)
def test_an_engine_is_offered_only_where_it_gains(model, width, precision, sides, expected):
    need(shutil.which("g++"), "a C++ compiler")
    offered = cpu.candidates(blueprint(model, width, precision, sides=sides), compiled=True)
    assert [make.func for make in offered.values()] == expected


@pytest.mark.parametrize(("compiled", "compiler"), [(False, "g++"), (True, "no-such-compiler")])
def test_nothing_compiles_unasked_or_without_a_compiler(monkeypatch, compiled, compiler):
    monkeypatch.setenv("CXX", compiler)
    offered = cpu.candidates(blueprint("fcnn", 64, "bf16"), compiled)
    assert [make().path for make in offered.values()] == ["direct"]


def test_the_plain_step_follows_autograd():
    assert largest_error(build(Engine, "resnet18")) < 1e-2


@pytest.mark.parametrize("optimizer", UPDATES)
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-3), ("bf16", 0.1)])
def test_the_direct_step_follows_autograd(optimizer, precision, tolerance):
    engine = build(PerceptronEngine, "fcnn", 4, precision, optimizer)
    assert largest_error(engine) < tolerance


@pytest.mark.parametrize("optimizer", ["tsgd", "amsgrad", "adabound"])
def test_the_compiled_update_is_the_plain_one_and_is_compiled_once_for_all_widths(optimizer):
    build(FusedPerceptronEngine, "fcnn", 4, "bf16", optimizer)
    with torch.compiler.set_stance("fail_on_recompile"):
        fused = build(FusedPerceptronEngine, "fcnn", 5, "bf16", optimizer)
        assert largest_error(fused) < 0.1
        plain = PerceptronEngine(fused.blueprint)
        for numbers in torch.tensor(fused.blueprint.rule.probes):
            plain.load(fused.state())
            for engine in (plain, fused):
                engine.step(ROWS, numbers)
            torch.testing.assert_close(fused.state(), plain.state(), rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("sides", [(8, 8), (7, 3), (2, 2)])
def test_matrix_products_in_place_of_convolutions_follow_autograd(sides):
    assert largest_error(build(TinyImageEngine, "resnet18", sides=sides)) < 1e-2


@pytest.mark.skipif(choose_precision("auto", "cpu") != "bf16", reason="needs bf16 instructions")
def test_tiny_images_in_onednns_layout_are_as_near_to_fp32_as_torchs_own_bf16():
    usual = blueprint("resnet18", blocked.CHANNELS, "bf16")
    ours = TinyImageEngine(replace(usual, blocked=True))
    assert largest_error(ours) < 1.25 * largest_error(Engine(usual))
    larger = blueprint("resnet18", blocked.CHANNELS, "bf16", sides=(16, 16))
    assert [make().path for make in cpu.candidates(larger, True).values()] == ["oneDNN layout"]


@pytest.mark.parametrize(
    ("kind", "model"),
    [(PerceptronEngine, "fcnn"), (FusedPerceptronEngine, "fcnn"), (TinyImageEngine, "resnet18")],
)
class TestWholeRuns:
    def params(self, model, **changes):
        small = {"dataset": "digits", "width": 4, "epochs": 3, "train_size": 300}
        return resolve(small | {"model": model, "augment": "crop"} | changes)

    def test_a_run_resumes_bit_for_bit_and_scores_the_weights_that_it_keeps(self, kind, model):
        class Saving(Run):
            start = None

            def restore(self):
                return self.start

            def checkpoint(self, state):
                if state()["step"] == 2:
                    self.saved = copy.deepcopy(state())

        engine, other = (build(kind, model, precision="bf16") for _ in range(2))
        train(whole := Saving(seed=1), self.params(model), engine)
        (resumed := Saving(seed=1)).start = whole.saved
        train(resumed, self.params(model), other)
        assert resumed.history == whole.history
        assert torch.equal(joined(other.state()), joined(engine.state()))
        train(again := Run(seed=1), self.params(model), other)
        assert again.history == whole.history

        (plain := Engine(replace(engine.blueprint, precision="fp32"))).load(engine.state())
        plain.model.eval()
        plain.score(torch.arange(1280, 1797)[:, None])
        loss, correct, count = plain.score_totals.tolist()
        assert whole.history[-1]["test_loss"] == pytest.approx(loss / count, rel=2e-3)
        assert whole.history[-1]["test_accuracy"] == pytest.approx(correct / count, abs=0.02)

    def test_a_rate_far_too_high_diverges(self, kind, model):
        with pytest.raises(Diverged):
            train(Run(), self.params(model, ur=1e12), build(kind, model, precision="bf16"))


def test_a_narrow_shortcut_is_torchs_strided_convolution():
    shortcut, inputs = Block(4, 8, stride=2).shortcut[0], torch.randn(3, 4, 7, 8)
    torch.testing.assert_close(shortcut(inputs), conv2d(inputs, shortcut.weight, stride=2))


def test_a_narrow_resnet_trains_on_a_cpu_with_only_avx2():
    """Its shortcuts would corrupt memory there, so it runs in a process of its own."""
    code = (
        "from tests.workers.image.test_cpu_engines import Engine, build, largest_error\n"
        "for width in (4, 6):\n"
        "    assert largest_error(build(Engine, 'resnet18', width, sides=(16, 16))) < 0.05"
    )
    env = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    subprocess.run([sys.executable, "-c", code], env=env, cwd=Path(__file__).parents[3], check=True)
