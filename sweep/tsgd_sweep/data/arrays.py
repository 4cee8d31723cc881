"""A data set as arrays, and the .npz that holds them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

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
    """Joins the four stored parts of each sparse matrix again."""
    for name in ("x_train", "x_test"):
        if all(f"{name}_{part}" in arrays for part in SPARSE_PARTS):
            from scipy import sparse

            *parts, shape = (arrays.pop(f"{name}_{part}") for part in SPARSE_PARTS)
            arrays[name] = sparse.csr_matrix(tuple(parts), shape=tuple(shape))
            arrays[name].check_format()
    return arrays
