"""What the benchmarks train. Every contender gets the same images and the same runs."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tsgd_sweep.contract.datasets import Dataset
from tsgd_sweep.data.arrays import Raw
from tsgd_sweep.data.downloads import download
from tsgd_sweep.data.formats.reading import read
from tsgd_sweep.data.loading import load
from tsgd_sweep.data.store import Datasets
from tsgd_sweep.settings import load_settings
from tsgd_sweep.workloads.image.parameters import ImageRun, resolve


@dataclass(frozen=True)
class Case:
    dataset: str
    images: int  # For training. The test set is cut in proportion, so evaluation keeps its share.
    epochs: int
    runs: int | None = None  # With seeds 1, 2, … By default two for each of a contender's slots.
    model: str = "resnet18"
    width: int = 64
    batch_size: int = 128
    precision: str = "auto"

    def parameters(self, **changes) -> dict:
        names = ("dataset", "epochs", "model", "width", "batch_size", "precision")
        return {name: getattr(self, name) for name in names} | changes

    def resolved(self, data: Dataset, **changes) -> ImageRun:
        return resolve(self.parameters(**changes), {data.name: data})


PAPER = Case("cifar10", 50_000, epochs=6)
MNIST = Case("mnist", 60_000, epochs=3, model="fcnn", batch_size=100)
# On the CPU too, each epoch ends in a short batch.
NARROW = Case("cifar10", 10_320, epochs=1, width=16)
# The demo's model and data, for a little longer than its runs.
DEMO = Case("digits", 1_280, epochs=16, width=16)
CASES = {
    "cpu": {
        "width-64": Case("cifar10", 1_360, epochs=1),
        "width-16": NARROW,
        "mnist-fcnn": MNIST,
        "cifar100-shape": replace(NARROW, dataset="cifar100", images=5_200),
        "batch-32": replace(NARROW, batch_size=32, images=5_200),
        "fp32": replace(NARROW, precision="fp32", images=2_640),
        "demo": DEMO,
    },
    "cuda": {
        "width-64": PAPER,
        "mnist-fcnn": replace(MNIST, epochs=20),
        "cifar100-shape": replace(PAPER, dataset="cifar100"),
        "batch-512": replace(PAPER, batch_size=512, epochs=12),
    },
}
PARITY = {"cpu": replace(NARROW, images=10_000, epochs=6, runs=10), "cuda": replace(PAPER, runs=3)}


def add_data(case: Case, folder: Path | None, home: Path) -> Dataset:
    """Cut the case's data from `folder`/NAME.npz, or else from a download, and add it to `home`."""
    source = "cifar10" if case.dataset == "cifar100" else case.dataset
    if source == "digits":
        arrays = {name: rows for name, rows in vars(load(source, None)).items() if "_" in name}
    elif folder:
        arrays = read(folder / f"{source}.npz").arrays
    else:
        settings = load_settings()
        arrays = read(Datasets(settings.home).file(download(source, settings).digest)).arrays
    share = case.images / len(arrays["x_train"])
    cut = {name: array[: round(len(array) * share)] for name, array in arrays.items()}
    if case.dataset == "cifar100":  # Its shape only: each class of CIFAR-10 is split into ten.
        for name in ("y_train", "y_test"):
            cut[name] = cut[name] * 10 + np.arange(len(cut[name])) % 10
    return Datasets(home).add(case.dataset, Raw(cut))
