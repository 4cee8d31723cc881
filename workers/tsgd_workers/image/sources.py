"""Where a data set's arrays come from: the service's file, or scikit-learn."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsgd_sweep.errors import SweepError
from tsgd_sweep.image import STANDARD_DATASETS

Arrays = dict[str, NDArray[Any]]


def load_arrays(name: str, added: Path | None) -> Arrays:
    """x_train, y_train, x_test and y_test, with the images as uint8 NHWC."""
    if added:
        with np.load(added) as file:
            return dict(file)
    if name != "digits":
        raise SweepError(f"Training on {name} outside a sweep needs Run(dataset_file=…).")
    return _digits()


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
