"""Times the paper's run on made-up images, for `tsgd-sweep doctor`."""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from tsgd_sweep import Run
from tsgd_sweep.data.names import STANDARD_DATASETS
from tsgd_sweep.image import resolve
from tsgd_sweep.workload import Record
from tsgd_workers.image.train import image

CIFAR = STANDARD_DATASETS["cifar10"]


class _Timed(Run):
    def _add(self, record: Record) -> None:
        super()._add(record | {"at": time.perf_counter()})


def made_up_cifar(images: int) -> dict[str, Any]:
    """Noise in CIFAR-10's shape, with this many training images and test images in proportion."""
    random, arrays = np.random.default_rng(0), dict[str, Any]()
    for split, size in (("train", images), ("test", images * CIFAR.test // CIFAR.train)):
        arrays[f"x_{split}"] = random.integers(256, size=(size, *CIFAR.shape), dtype=np.uint8)
        arrays[f"y_{split}"] = np.arange(size) % CIFAR.classes
    return arrays


def seconds_per_epoch(device: str, images: int) -> float:
    """Of CIFAR-10's size, scaled up from the second epoch on this many images."""
    # With no rate, noise cannot make it diverge, and the steps cost the same.
    params = resolve({"epochs": 2, "ur": 0, "lr": 0, "train_size": images})
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file.name, **made_up_cifar(images))
        image(run := _Timed(1, device, Path(file.name)), **dict(params))
    first, second = (record["at"] or 0 for record in run.history)
    return (second - first) * CIFAR.train / images
