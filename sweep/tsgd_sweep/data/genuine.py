"""Keeps the name of a standard data set for its real contents, so that a preset never trains on
something else under the paper's title."""

import hashlib
from collections.abc import Callable

import numpy as np

from tsgd_sweep.contract.datasets import Dataset
from tsgd_sweep.data.arrays import Data
from tsgd_sweep.data.names import STANDARD_DATASETS
from tsgd_sweep.errors import InvalidInput

FINGERPRINTS = {
    "cifar10": "bc42a9d5a324f87c801d0e8b5847f4f8",
    "fashion_mnist": "bc1f8017a5bfde6948e9fc6e7bb778cf",
    "mnist": "c23aeffb3749ce5c508c114b776954fe",
}
# CIFAR-100 is known by the widely published means of its training images' three channels.
CHANNEL_MEANS = {"cifar100": (0.507075159237, 0.486548873315, 0.440917843367)}


def check_genuine(dataset: Dataset, read: Callable[[], Data]) -> None:
    """`read` gives the data set's contents. It is called only if the sizes are right."""
    name = dataset.name
    if (standard := STANDARD_DATASETS.get(name)) is None:
        return
    if name not in FINGERPRINTS.keys() | CHANNEL_MEANS.keys():
        fault = "which is built in"
    elif not dataset.is_sized_like(standard):
        fault = (
            f"with {standard.train:,} training and {standard.test:,} test images of shape "
            f"{standard.shape} in {standard.classes} classes. This data differs"
        )
    elif not _has_contents(name, read()):
        fault = "and these images or their labels differ from it"
    else:
        return
    raise InvalidInput(
        "name", f"{name} is a standard data set, {fault}. Use another name, such as my_{name}."
    )


def fingerprint(data: Data) -> str:
    """A hash of each split's labelled images, in whatever order they are."""
    whole = hashlib.sha256()
    for images, labels in ((data.x_train, data.y_train), (data.x_test, data.y_test)):
        rows = zip(images, labels.tolist(), strict=True)
        whole.update(b"".join(sorted(b"%d " % y + hashlib.sha256(x).digest() for x, y in rows)))
    return whole.hexdigest()[:32]


def _has_contents(name: str, data: Data) -> bool:
    if name in FINGERPRINTS:
        return fingerprint(data) == FINGERPRINTS[name]
    means = [data.x_train[..., channel].mean(dtype=np.float64) / 255 for channel in range(3)]
    is_balanced = all(np.ptp(np.bincount(y)) == 0 for y in (data.y_train, data.y_test))
    return is_balanced and np.allclose(means, CHANNEL_MEANS[name], rtol=0, atol=1e-8)
