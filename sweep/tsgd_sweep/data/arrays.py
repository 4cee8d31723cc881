"""A data set as arrays, and the .npz that holds them."""

import importlib.util
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsgd_sweep.data.names import STANDARD_DATASETS

Array = NDArray[Any]
Rows = Any  # An array, or a scipy.sparse.csr_matrix.
Progress = Callable[[str, int, int], None]  # What is being done, how much of it, and of how much.
SPARSE_PARTS = ("data", "indices", "indptr", "shape")


@dataclass
class Raw:
    """What a file holds, with its own labels: x_train and y_train, and perhaps the test split."""

    arrays: dict[str, Rows]
    notes: list[str] = field(default_factory=list)  # What the reader decided, for the user to see.


@dataclass(frozen=True)
class Data:
    """Images are uint8 of shape (N, height, width, channels). A table is float64 of shape
    (N, features), or a `scipy.sparse.csr_matrix` if its file was sparse."""

    x_train: Rows
    y_train: Array  # Indices into `classes`, or, with no classes, float64 targets.
    x_test: Rows
    y_test: Array
    classes: Array | None = None  # The labels as the file had them.
    # For a split that was made here: where each row stood in the file, training rows first.
    order: Array | None = None

    def as_given(self) -> tuple[Rows, Array]:
        """The file's own training rows, in its order: all rows, if it had no test split."""
        if self.order is None:
            return self.x_train, self.y_train
        places = np.argsort(self.order)
        return stacked(self.x_train, self.x_test)[places], stacked(self.y_train, self.y_test)[
            places
        ]


def is_sparse(rows: Rows) -> bool:
    return hasattr(rows, "indptr")


def stacked(*parts: Rows) -> Rows:
    if not is_sparse(parts[0]):
        return np.concatenate(parts)
    from scipy import sparse

    return sparse.vstack(parts, format="csr")


def save(arrays: Mapping[str, Rows], path: Path) -> None:
    flat: dict[str, Any] = {}
    for name, rows in arrays.items():
        if is_sparse(rows):
            flat |= {f"{name}_{part}": np.asarray(getattr(rows, part)) for part in SPARSE_PARTS}
        else:
            flat[name] = rows
    with path.open("wb") as file:
        np.savez(file, **flat)


def with_sparse(arrays: dict[str, Rows]) -> dict[str, Rows]:
    """With the four parts of each sparse matrix joined again."""
    for name in ("x_train", "x_test"):
        if all(f"{name}_{part}" in arrays for part in SPARSE_PARTS):
            from scipy import sparse

            *parts, shape = (arrays.pop(f"{name}_{part}") for part in SPARSE_PARTS)
            arrays[name] = sparse.csr_matrix(tuple(parts), shape=tuple(shape))
            arrays[name].check_format()
    return arrays


def load(name: str, file: Path | None) -> Data:
    """Without a file: scikit-learn's digits, or what was added on this machine."""
    if file is None and name == "digits":
        return _digits()
    if file is None:
        from tsgd_sweep.data.store import local_file

        file = local_file(name)
    with np.load(file) as stored:
        arrays = with_sparse(dict(stored))
    if arrays["y_train"].dtype.kind != "f":  # Labels that are 0, 1, … are their own names.
        arrays.setdefault("classes", np.arange(int(arrays["y_train"].max()) + 1))
    return Data(**arrays)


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
