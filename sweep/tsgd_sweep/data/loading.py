"""Gives a workload the arrays of a data set."""

import importlib.util
from pathlib import Path

import numpy as np

from tsgd_sweep.data.arrays import Data, restore
from tsgd_sweep.data.names import STANDARD_DATASETS, find_dataset
from tsgd_sweep.data.store import Datasets
from tsgd_sweep.errors import NotFound
from tsgd_sweep.settings import load_settings


def load(name: str, file: Path | None) -> Data:
    """Reads `file`. Without one, reads the digits or a data set that was added on this machine."""
    if file is None and name == "digits":
        return _digits()
    return restore(file or _local_file(name))


def _digits() -> Data:
    """Reads scikit-learn's file directly, because importing scikit-learn takes a second."""
    package = importlib.util.find_spec("sklearn")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("The digits come with scikit-learn.", name="sklearn")
    file = Path(package.origin).parent / "datasets" / "data" / "digits.csv.gz"
    table = np.loadtxt(file, dtype=np.int64, delimiter=",")
    images = np.rint(table[:, :-1] * (255 / 16)).astype(np.uint8).reshape(-1, 8, 8, 1)
    labels = table[:, -1]
    order = np.random.RandomState(0).permutation(len(images))
    train, test = np.split(order, [STANDARD_DATASETS["digits"].train])
    return Data(images[train], labels[train], images[test], labels[test], np.arange(10))


def _local_file(name: str) -> Path:
    """The file of an added data set, for a workload that is called outside any sweep."""
    datasets = Datasets(load_settings().home)
    if (digest := find_dataset(name, datasets.all()).digest) is None:
        raise NotFound(f"{name} is not on this machine. Add it: tsgd-sweep data add {name} PATH")
    return datasets.file(digest, name)
