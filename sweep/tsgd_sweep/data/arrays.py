"""A data set as arrays, and the .npz that holds them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from tsgd_sweep.contract.datasets import ColumnView, Target

Array = NDArray[Any]
Rows = Any  # An array, or a scipy.sparse.csr_matrix.
Progress = Callable[[str, int, int], None]  # What is being done, how much of it, and of how much.
SPARSE_PARTS = ("data", "indices", "indptr", "shape")


@dataclass(frozen=True)
class Feature:
    """A column's numbers, or else 1 where the column has this category and 0 elsewhere."""

    column: str
    category: str | None = None  # Empty for a missing cell.

    def __str__(self) -> str:
        return self.column if self.category is None else f"{self.column}={self.category}"


@dataclass(frozen=True)
class Layout:
    """How the columns of a CSV, Excel or Parquet file became features."""

    features: list[Feature]
    columns: list[ColumnView] = field(default_factory=list)
    target: Target | None = None  # What the labels' unit says that they are.


LAYOUT = TypeAdapter(Layout)


@dataclass
class Raw:
    """What a file holds, with its own labels: x_train and y_train, and perhaps the test split."""

    arrays: dict[str, Rows]
    notes: list[str] = field(default_factory=list)  # What the reader decided, for the user to see.
    layout: Layout | None = None  # With one, NaN marks a missing number.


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
    features: list[Feature] | None = None  # Of a table from a CSV, Excel or Parquet file.
    # If any number was missing: a mask over the training rows and then the test rows. Those
    # places hold the mean of their feature in the training split.
    missing: Array | None = None

    def unfilled(self) -> "Data":
        """With NaN for each missing number, for a workload that fills them in its own way."""
        if self.missing is None:
            return self
        x = np.where(self.missing, np.nan, stacked(self.x_train, self.x_test))
        return replace(self, x_train=x[: len(self.y_train)], x_test=x[len(self.y_train) :])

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


def feature_means(rows: Array) -> Array:
    """Each feature's mean over the rows in which it is not missing, or 0 if there are none."""
    return np.asarray(np.nansum(rows, axis=0) / np.maximum(1, (~np.isnan(rows)).sum(axis=0)))


def save(arrays: Mapping[str, Rows], path: Path) -> None:
    flat: dict[str, Any] = {}
    for name, rows in arrays.items():
        if is_sparse(rows):
            flat |= {f"{name}_{part}": np.asarray(getattr(rows, part)) for part in SPARSE_PARTS}
        elif isinstance(rows, Layout):
            flat[name] = np.frombuffer(LAYOUT.dump_json(rows), np.uint8)
        else:
            flat[name] = rows
    with path.open("wb") as file:
        np.savez(file, **flat)


def restore(path: Path) -> Data:
    """Reads the .npz of an added data set."""
    with np.load(path) as stored:
        arrays = with_sparse(dict(stored))
    if arrays["y_train"].dtype.kind != "f":  # Labels that are 0, 1, … are their own names.
        arrays.setdefault("classes", np.arange(int(arrays["y_train"].max()) + 1))
    if "layout" in arrays:
        arrays["features"] = LAYOUT.validate_json(arrays.pop("layout").tobytes()).features
    return Data(**arrays)


def with_sparse(arrays: dict[str, Rows]) -> dict[str, Rows]:
    """Joins the four stored parts of each sparse matrix again."""
    for name in ("x_train", "x_test"):
        if all(f"{name}_{part}" in arrays for part in SPARSE_PARTS):
            from scipy import sparse

            *parts, shape = (arrays.pop(f"{name}_{part}") for part in SPARSE_PARTS)
            arrays[name] = sparse.csr_matrix(tuple(parts), shape=tuple(shape))
            arrays[name].check_format()
    return arrays
