"""Added data sets: each a checked .npz named by its digest, and a small index file by name.

They are files, not rows, so that one added before the first start is there with any database.
"""

import re
from pathlib import Path

import numpy as np

from tsgd_sweep import limits
from tsgd_sweep.archives import Array, read_arrays
from tsgd_sweep.errors import InvalidInput, NotFound, quoted
from tsgd_sweep.files import digest_of, draft, publish
from tsgd_sweep.image import STANDARD_DATASETS, dataset_name
from tsgd_sweep.protocol import Dataset


class Datasets:
    def __init__(self, home: Path) -> None:
        self.folder = home / "datasets"

    def all(self) -> dict[str, Dataset]:
        """An added data set takes the place of a standard one of the same name."""
        indexes = sorted(self.folder.glob("*.json"))
        added = (Dataset.model_validate_json(index.read_bytes()) for index in indexes)
        return STANDARD_DATASETS | {dataset.name: dataset for dataset in added}

    def file(self, digest: str) -> Path:
        path = self.folder / f"{digest}.npz"
        if not path.is_file():
            raise NotFound(
                f"The service has no data set {digest[:12]}. Add it again: tsgd-sweep data add"
            )
        return path

    def add(self, name: str, source: Path) -> Dataset:
        name = check_name(name)
        arrays, classes = _tidy(read_arrays(source))
        with draft(self.folder) as path:
            with path.open("wb") as file:
                np.savez(file, allow_pickle=False, **arrays)
            dataset = Dataset(
                name=name,
                train=len(arrays["x_train"]),
                test=len(arrays["x_test"]),
                shape=arrays["x_train"].shape[1:],
                classes=classes,
                digest=digest_of(path),
            )
            publish(path, self.folder / f"{dataset.digest}.npz")
        with draft(self.folder) as path:
            path.write_text(dataset.model_dump_json(), encoding="utf-8")
            publish(path, self.folder / f"{name}.json")
        return dataset


def check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", name):
        raise InvalidInput(
            "name",
            f"{quoted(name)} cannot name a data set. Use up to 64 letters, digits, '_', '-' and "
            "'.', starting with a letter or digit.",
        )
    return dataset_name(name)


def _tidy(arrays: dict[str, Array]) -> tuple[dict[str, Array], int]:
    """Images as uint8 NHWC, labels as 0, 1, …; and the number of classes."""
    pixels = arrays["x_train"]
    scale = 255 if pixels.dtype.kind in "fb" and pixels.size and pixels.max() <= 1 else 1
    tidy = {}
    for split in ("train", "test"):
        x, y = f"x_{split}", f"y_{split}"
        tidy[x] = _images(arrays[x], x, scale)
        tidy[y] = _labels(arrays[y], y, len(tidy[x]))
    train_shape, test_shape = tidy["x_train"].shape[1:], tidy["x_test"].shape[1:]
    if train_shape != test_shape:
        raise InvalidInput("x_test", f"its images are {test_shape}, but x_train's {train_shape}.")
    classes = np.unique(tidy["y_train"])
    if not 2 <= len(classes) <= limits.CLASSES:
        raise InvalidInput(
            "y_train", f"it has {len(classes)} classes. Give from 2 to {limits.CLASSES:,}."
        )
    if unseen := set(np.unique(tidy["y_test"]).tolist()) - set(classes.tolist()):
        raise InvalidInput("y_test", f"the labels {quoted(sorted(unseen))} are not in y_train.")
    for name in ("y_train", "y_test"):
        tidy[name] = np.searchsorted(classes, tidy[name]).astype(np.int64)
    return tidy, len(classes)


def _images(array: Array, name: str, scale: int) -> Array:
    if array.ndim == 3:
        array = array[..., None]
    elif array.ndim == 4 and array.shape[1] <= 4 < array.shape[3]:
        array = array.transpose(0, 2, 3, 1)
    if array.ndim != 4 or array.shape[3] > 4 or array.size == 0 or array.dtype.kind not in "biuf":
        raise InvalidInput(
            name,
            f"expected images as numbers of shape (N, height, width) or (N, height, width, "
            f"channels), not {array.dtype} of shape {array.shape}.",
        )
    if array.dtype == np.uint8:
        return np.ascontiguousarray(array)
    pixels = array.astype(np.float32) * scale
    rounded = np.rint(pixels).clip(0, 255)
    # float16 holds k/255 only to within a sixteenth of a step.
    if not (np.abs(pixels - rounded) < 0.07).all():
        raise InvalidInput(
            name,
            "expected 8-bit pixels: whole numbers from 0 to 255, or those divided by 255. "
            "Save the images before normalising them.",
        )
    return np.ascontiguousarray(rounded, dtype=np.uint8)


def _labels(array: Array, name: str, count: int) -> Array:
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.shape != (count,):
        raise InvalidInput(
            name,
            f"expected one label for each of {count} images, not shape {array.shape}. "
            "For one-hot labels, save labels.argmax(1).",
        )
    if array.dtype.kind not in "biufUS" or (array.dtype.kind == "f" and (array % 1 != 0).any()):
        raise InvalidInput(name, "expected whole numbers or names as labels.")
    return array
