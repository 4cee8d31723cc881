import copy

import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits
from torch.nn.functional import cross_entropy
from torchvision.transforms.v2 import functional as transforms

from tests.support.needs import real_data
from tsgd_sweep import Diverged, Run
from tsgd_sweep.data.formats.reading import read
from tsgd_sweep.data.loading import load
from tsgd_sweep.data.store import Datasets
from tsgd_sweep.workloads.image.parameters import resolve
from tsgd_workers.image.data import epoch_rows, load_images, splits
from tsgd_workers.image.engine import Blueprint, Engine
from tsgd_workers.image.models import fcnn, resnet18
from tsgd_workers.image.networks import Network
from tsgd_workers.image.precision import choose_precision
from tsgd_workers.image.train import image
from tsgd_workers.optim import TSGD
from tsgd_workers.optim.rules import MOMENTUM, RULES

SMALL = {"dataset": "digits", "width": 4, "epochs": 2, "train_size": 300, "precision": "fp32"}


def history(seed=1, **changes):
    image(run := Run(seed), **dict(resolve(SMALL | changes)))
    return run.history


@pytest.fixture(scope="module")
def colour(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "colour.npz"
    pixels = np.random.default_rng(0).integers(256, size=(2000, 32, 32, 3), dtype=np.uint8)
    labels = np.arange(2000) % 10
    np.savez(path, x_train=pixels, y_train=labels, x_test=pixels[:5], y_test=labels[:5])
    return load_images("colour", path)


def test_the_networks_have_the_papers_sizes():
    def size(model):
        return sum(param.numel() for param in model.parameters())

    assert size(resnet18((3, 32, 32), 10, 64)) == 11_173_962
    assert size(fcnn((1, 28, 28), 10, 64)) == 785 * 512 + 513 * 512 + 513 * 10


def test_batched_augmentation_is_torchvisions_pad_crop_flip_and_normalise(colour):
    rows = epoch_rows(colour, torch.arange(2000), "crop_flip", seed=1, epoch=1)
    train = colour.pixels[:2000].double()
    mean, std = train.mean((0, 1, 2)).tolist(), train.std((0, 1, 2), correction=0).tolist()
    inputs, labels = colour.batch(rows[:50])
    for (index, down, right, flip), actual in zip(rows[:50].tolist(), inputs, strict=True):
        padded = transforms.pad(colour.pixels[index].permute(2, 0, 1), [4])
        cropped = transforms.crop(padded, 4 + down, 4 + right, 32, 32)
        flipped = transforms.horizontal_flip(cropped) if flip else cropped
        torch.testing.assert_close(actual, transforms.normalize(flipped.float(), mean, std))
    assert inputs.is_contiguous(memory_format=torch.channels_last)
    assert torch.equal(labels, rows[:50, 0] % 10)


def test_an_epoch_holds_each_image_once_with_every_shift_and_half_of_them_flipped(colour):
    rows = epoch_rows(colour, torch.arange(2000), "crop_flip", seed=1, epoch=1)
    assert sorted(rows[:, 0].tolist()) == list(range(2000))
    assert len(rows[:, 1:3].unique(dim=0)) == 81
    assert rows[:, 3].float().mean() == pytest.approx(0.5, abs=0.04)
    assert not torch.equal(rows, epoch_rows(colour, torch.arange(2000), "crop_flip", 1, epoch=2))
    assert not epoch_rows(colour, torch.arange(2000), "crop", 1, 1)[:, 3].any()


def test_the_digits_are_those_that_scikit_learn_loads():
    theirs, (ours, labels) = load_digits(), load("digits", None).as_given()
    order = np.random.RandomState(0).permutation(1797)[:1280]
    assert np.array_equal(ours[..., 0], np.rint(theirs.images[order] * 255 / 16))
    assert np.array_equal(labels, theirs.target[order])


def test_the_splits_share_no_image():
    parts = splits(load_images("digits", None), resolve({"dataset": "digits", "val_size": 100}))
    assert [len(parts[name]) for name in ("train", "val", "test")] == [1180, 100, 517]
    assert len(torch.cat(list(parts.values())).unique()) == 1797


@pytest.mark.parametrize("model", ["resnet18", "fcnn"])
def test_a_run_is_the_textbook_loop_with_the_tsgd_optimizer(model):
    settings = {"transition": 0.5, "ur": 0.05, "dampening": 0.1, "weight_decay": 0.01}
    images = load_images("digits", None)
    parts = splits(images, resolve(SMALL))
    network = Blueprint(images, Network(model, (("width", 4),)), "fp32", MOMENTUM).new_model(seed=7)
    optimizer, expected = TSGD(network.parameters(), steps=6, **settings), []
    for epoch in (1, 2):
        network.train()
        loss_sum = correct = 0
        for rows in epoch_rows(images, parts["train"], "none", 7, epoch).split(128):
            inputs, labels = images.batch(rows)
            optimizer.zero_grad()
            (loss := cross_entropy(logits := network(inputs), labels)).backward()
            optimizer.step()
            loss_sum += loss.item() * len(rows)
            correct += (logits.argmax(1) == labels).sum().item()
        inputs, labels = images.batch(parts["test"][:, None])
        logits = network.eval()(inputs)
        expected.append(
            {
                "epoch": epoch,
                "step": 3 * epoch,
                "train_loss": loss_sum / 300,
                "train_accuracy": correct / 300,
                "test_loss": cross_entropy(logits, labels).item(),
                "test_accuracy": (logits.argmax(1) == labels).float().mean().item(),
            }
        )
    actual = history(seed=7, model=model, **settings)
    assert actual == [pytest.approx(record, abs=5e-3) for record in expected]
    assert actual[0]["train_loss"] == pytest.approx(expected[0]["train_loss"], rel=1e-4)


def test_a_run_depends_on_its_seed_and_not_on_the_runs_before_it():
    first = history()
    assert history(seed=2, ur=0.3) != first
    assert history() == first


@pytest.mark.parametrize("calls", [2, 3, 5, 9])
@pytest.mark.parametrize(
    "changes", [{"augment": "crop"}, {"optimizer": "amsgrad", "record_every": 2}]
)
@pytest.mark.slow
def test_a_run_resumed_at_any_checkpoint_gives_the_same_curve(calls, changes):
    class Interrupted(Run):
        seen = 0

        def checkpoint(self, state):
            self.seen += 1
            if self.seen == calls:
                self.saved = copy.deepcopy(state())
                raise KeyboardInterrupt

    class Resumed(Run):
        def restore(self):
            return first.saved

    params = dict(resolve(SMALL | changes))
    with pytest.raises(KeyboardInterrupt):
        image(first := Interrupted(), **params)
    history(seed=3)
    image(second := Resumed(), **params)
    assert first.history + second.history == history(**changes)


def test_recording_every_few_steps_changes_the_records_and_not_the_training():
    often, usual = history(record_every=2, epochs=3), history(epochs=3)
    assert [(r["step"], round(r["epoch"], 2)) for r in often] == [
        (2, 0.67),
        (4, 1.33),
        (6, 2),
        (8, 2.67),
        (9, 3),
    ]
    assert [often[n]["test_loss"] for n in (2, 4)] == [usual[n]["test_loss"] for n in (1, 2)]


def test_a_rate_far_too_high_diverges():
    with pytest.raises(Diverged):
        history(model="fcnn", ur=1e12)


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_mixed_precision_follows_fp32(precision):
    low, full = (history(model="fcnn", precision=p)[-1]["train_loss"] for p in (precision, "fp32"))
    assert low != full
    assert low == pytest.approx(full, rel=0.01)


@pytest.mark.parametrize("optimizer", ["tsgd", "amsgrad", "adabound"])
def test_an_fp16_overflow_skips_the_step_and_halves_the_scale(optimizer):
    engine = Engine(
        Blueprint(
            load_images("digits", None), Network("fcnn", (("width", 2),)), "fp16", RULES[optimizer]
        )
    )
    rows, numbers = torch.arange(64)[:, None], torch.tensor(RULES[optimizer].probes[0])
    engine.step(rows, numbers)
    engine.scale.fill_(2.0**40)
    before = copy.deepcopy(engine.state()[:-3])
    engine.step(rows, numbers)
    assert all(map(torch.equal, before, engine.state()[:-3]))
    assert engine.scale == 2.0**39


def test_auto_is_fp32_on_a_cpu_without_bf16_instructions(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    monkeypatch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: False)
    assert choose_precision("auto", "cpu") == "fp32"


def test_the_fcnn_learns_real_mnist(tmp_path):
    datasets = Datasets(tmp_path)
    added = datasets.add("mnist", read(real_data("mnist.npz")))
    params = resolve(
        {"dataset": "mnist", "model": "fcnn", "epochs": 1, "batch_size": 100}, datasets.all()
    )
    image(run := Run(dataset_file=datasets.file(added.digest)), **dict(params))
    assert run.history[-1]["step"] == 600
    assert run.history[-1]["test_accuracy"] > 0.95
