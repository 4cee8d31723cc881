"""`image` declares a version, which must change when the experiment does and only then.

experiment/VERSION.json has short curves in fp32 that the version gave. Rounding moves them far less
than the tolerance. If a test here fails because you have changed the experiment on purpose, raise
IMAGE.version, and run this file to write the new version's curves. Never rewrite an old one's.
"""

import json
from pathlib import Path

import pytest

from tsgd_sweep import Run
from tsgd_sweep.workloads.image.optimizers import OPTIMIZERS
from tsgd_sweep.workloads.image.parameters import IMAGE, resolve
from tsgd_workers.image.train import image

FILE = Path(__file__).with_name("experiment") / f"{IMAGE.version}.json"
SMALL = {"dataset": "digits", "model": "fcnn", "width": 4, "epochs": 2, "train_size": 300}
SMALL |= {"precision": "fp32", "weight_decay": 0.005, "batch_size": 32}
CASES = {
    "resnet18": {"model": "resnet18", "ur": 0.002, "lr": 0.001, "batch_size": 128},
    "torchvision": {"model": "squeezenet1_1", "width": None, "ur": 0.01, "train_size": 140},
    "augmented": {"augment": "crop_flip"},
    "validated": {"val_size": 200, "record_every": 2, "batch_size": 100},
    "dampened": {"gamma": 1.2, "dampening": 0.5, "weight_decay": 0.5},
    "stepped": {"optimizer": "sgdm", "step_lr": 0.7, "switch": 0.3},
    "scheduled": {"optimizer": "sgdm", "schedule": "cosine", "warmup": 0.2},
} | {name: {"optimizer": name} for name in OPTIMIZERS}
# Relative, for losses. With BatchNorm, one ReLU that tips the other way moves a loss by 1e-3.
TOLERANCES = dict.fromkeys(CASES, 1e-4) | {"resnet18": 5e-3}


def curve(changes, seed=3):
    image(run := Run(seed), **dict(resolve(SMALL | changes)))
    return run.history


def agrees(actual, case):
    """Rounding can tip a few images, so accuracies get more room than losses."""

    def near(name, value):
        return pytest.approx(
            value, abs=0.02 if "accuracy" in name else TOLERANCES[case] * abs(value)
        )

    expected = json.loads(FILE.read_text())[case]
    return actual == [{name: near(name, value) for name, value in r.items()} for r in expected]


@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
def test_the_experiment_is_that_of_its_declared_version(case):
    assert agrees(curve(CASES[case]), case)


@pytest.mark.parametrize(
    ("change", "seed"),
    [({}, 4), ({"ur": 0.09}, 3), ({"weight_decay": 0}, 3), ({"transition": 0.75}, 3)],
)
def test_a_small_change_to_the_experiment_would_be_noticed(change, seed):
    assert not agrees(curve(change, seed), "tsgd")


if __name__ == "__main__":
    with FILE.open("x") as file:
        lines = (f"{json.dumps(name)}: {json.dumps(curve(each))}" for name, each in CASES.items())
        file.write("{\n" + ",\n".join(lines) + "\n}\n")
