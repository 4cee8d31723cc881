"""Where a data set's arrays come from: an added file, scikit-learn, or torchvision's download."""

import tempfile
from http.client import HTTPException
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from tsgd_sweep.errors import SweepError
from tsgd_sweep.files import draft, publish
from tsgd_sweep.image import STANDARD_DATASETS
from tsgd_sweep.settings import load_settings

Arrays = dict[str, NDArray[Any]]
TORCHVISION = {
    "cifar10": "CIFAR10",
    "cifar100": "CIFAR100",
    "mnist": "MNIST",
    "fashion_mnist": "FashionMNIST",
}


def load_arrays(name: str, added: Path | None) -> Arrays:
    """x_train, y_train, x_test and y_test, with the images as uint8 NHWC."""
    if added is None and name == "digits":
        return _digits()
    with np.load(added or _downloaded(name)) as file:
        return dict(file)


def _digits() -> Arrays:
    from sklearn.datasets import load_digits

    digits = load_digits()
    images = np.rint(digits.images * (255 / 16)).astype(np.uint8)[..., None]
    order = np.random.RandomState(0).permutation(len(images))
    train, test = np.split(order, [STANDARD_DATASETS["digits"].train])
    return {
        "x_train": images[train],
        "y_train": digits.target[train],
        "x_test": images[test],
        "y_test": digits.target[test],
    }


def _downloaded(name: str) -> Path:
    folder = load_settings().home / "downloads"
    target = folder / f"{name}.npz"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / f"{name}.lock"):
        if not target.exists():
            # In a folder of its own, so that a broken download leaves nothing to trip over.
            with tempfile.TemporaryDirectory(dir=folder) as scratch, draft(folder) as path:
                arrays = _download(name, scratch)
                with path.open("wb") as file:
                    np.savez(file, allow_pickle=False, **arrays)
                publish(path, target)
    return target


def _download(name: str, root: str) -> Arrays:
    import torchvision

    arrays = {}
    for split in ("train", "test"):
        try:
            source = getattr(torchvision.datasets, TORCHVISION[name])
            part = source(root, train=split == "train", download=True)
        except (OSError, RuntimeError, HTTPException) as error:
            raise SweepError(
                f"{name} could not be downloaded ({' '.join(str(error).split())}). "
                f"Offline, add a copy and submit again: tsgd-sweep data add {name} FILE.npz"
            ) from None
        arrays[f"x_{split}"] = np.asarray(part.data).reshape(-1, *STANDARD_DATASETS[name].shape)
        arrays[f"y_{split}"] = np.asarray(part.targets)
    return arrays
