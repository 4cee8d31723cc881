"""From what a file holds to a checked data set: one layout, numbered classes and a test split."""

from dataclasses import replace
from typing import Any

import numpy as np

from tsgd_sweep import limits
from tsgd_sweep.contract.datasets import ClassCount, DatasetView, Target
from tsgd_sweep.contract.parameters import parse_text
from tsgd_sweep.data.arrays import Array, Data, Layout, Raw, Rows, feature_means, is_sparse
from tsgd_sweep.data.splits import stratified_test
from tsgd_sweep.errors import InvalidInput, quoted

# Whole numbers are classes if there are this few, or if each has this many rows on average.
FEW_CLASSES = 20
ROWS_IN_A_CLASS = 5


def tidy(raw: Raw, target: Target | None) -> Data:
    if raw.layout is None:
        return _split(raw, target)
    first = raw.arrays["x_train"]
    if is_sparse(first) or first.shape[1:] != (len(raw.layout.features),):
        raise InvalidInput("layout", "it does not describe the features of x_train. Remove it.")
    data = replace(_split(raw, target or raw.layout.target), features=raw.layout.features)
    parts = (data.x_train, data.x_test)
    if not (missing := np.concatenate([np.isnan(x) for x in parts])).any():
        return data
    train, test = (np.where(np.isnan(x), feature_means(data.x_train), x) for x in parts)
    return replace(data, x_train=train, x_test=test, missing=missing)


def _split(raw: Raw, target: Target | None) -> Data:
    splits = [split for split in ("train", "test") if f"x_{split}" in raw.arrays]
    first = raw.arrays["x_train"]
    is_table = first.ndim == 2
    in_units = not is_table and first.dtype.kind in "fb" and first.size and first.max() <= 1
    xs, ys = [], []
    for split in splits:
        rows, name = raw.arrays[f"x_{split}"], f"x_{split}"
        if is_table:
            xs.append(_table(rows, name, may_lack=raw.layout is not None))
        else:
            xs.append(_images(rows, name, 255 if in_units else 1))
        ys.append(_labels(raw.arrays[f"y_{split}"], f"y_{split}", xs[-1].shape[0]))
    if xs[-1].shape[1:] != xs[0].shape[1:] or is_sparse(xs[-1]) != is_sparse(xs[0]):
        what = "rows" if is_table else "images"
        raise InvalidInput(
            "x_test", f"its {what} are {xs[-1].shape[1:]}, but x_train's {xs[0].shape[1:]}."
        )
    classes = _classes(ys, target or (None if is_table else "classes"), fewest=2 - is_table)
    ys = [y.astype(np.float64) if classes is None else np.searchsorted(classes, y) for y in ys]
    if len(splits) == 2:
        return Data(xs[0], ys[0], xs[1], ys[1], classes)
    if not (test := stratified_test(ys[0], classes is not None)).any():
        raise InvalidInput("labels", "there are too few rows to hold any out for testing.")
    train, test = np.flatnonzero(~test), np.flatnonzero(test)
    order = np.concatenate([train, test])
    return Data(xs[0][train], ys[0][train], xs[0][test], ys[0][test], classes, order)


def stored_arrays(data: Data) -> dict[str, Rows]:
    arrays = {name: array for name, array in vars(data).items() if array is not None}
    if data.classes is not None and data.classes.tolist() == list(range(len(data.classes))):
        del arrays["classes"]
    if "features" in arrays:
        arrays["layout"] = Layout(arrays.pop("features"))
    return arrays


def describe(data: Data, name: str, digest: str | None, raw: Raw) -> DatasetView:
    labels: list[Any] = [] if data.classes is None else data.classes.tolist()
    sizes: list[list[int]] = [
        np.bincount(y, minlength=len(labels)).tolist() if labels else []
        for y in (data.y_train, data.y_test)
    ]
    view = DatasetView(
        name=name,
        train=len(data.y_train),
        test=len(data.y_test),
        shape=data.x_train.shape[1:],
        classes=len(labels),
        digest=digest,
        named_classes=any(isinstance(label, str) for label in labels[:1]),
        split_made=data.order is not None,
        nonzeros=data.x_train.nnz + data.x_test.nnz if is_sparse(data.x_train) else None,
        counts=[
            ClassCount(label=str(label), train=train, test=test)
            for label, train, test in zip(labels, *sizes, strict=True)
        ],
        notes=raw.notes,
        from_columns=raw.layout is not None,
        columns=raw.layout.columns if raw.layout else [],
    )
    return with_majority(view)


def with_majority(view: DatasetView) -> DatasetView:
    """Adds the accuracy of always predicting the largest class."""
    if not view.counts:
        return view
    rows, test = max((c.train + c.test * view.split_made, c.test) for c in view.counts)
    shares = {"majority": rows / view.given_rows, "test_majority": test / view.test}
    return view.model_copy(update=shares)


def _classes(ys: list[Array], target: Target | None, fewest: int) -> Array | None:
    """The distinct labels, or None if the label is a quantity."""
    if len({y.dtype.kind == "U" for y in ys}) > 1:
        raise InvalidInput("y_test", "one split's labels are names, and the other's are numbers.")
    classes = np.unique(ys[0])
    are_names, are_whole = ys[0].dtype.kind == "U", all(y.dtype.kind == "i" for y in ys)
    if target is None:
        few = len(classes) <= max(FEW_CLASSES, len(ys[0]) // ROWS_IN_A_CLASS)
        target = "classes" if are_names or (are_whole and few) else "number"
    if target == "number":
        if are_names:
            raise InvalidInput("labels", f"{quoted(classes[:3].tolist())} are not all numbers.")
        return None
    if not (are_names or are_whole):
        raise InvalidInput("labels", "expected whole numbers or names as classes.")
    if not fewest <= len(classes) <= limits.CLASSES:
        raise InvalidInput(
            "y_train", f"it has {len(classes):,} classes. Give from 2 to {limits.CLASSES:,}."
        )
    if unseen := np.setdiff1d(ys[-1], classes).tolist():
        raise InvalidInput(
            "y_test",
            f"the labels {quoted(unseen)} are not among the training labels."
            + (" If the label is a quantity, say so: --target number" if are_whole else ""),
        )
    return classes


def _table(rows: Rows, name: str, may_lack: bool) -> Rows:
    if rows.ndim != 2 or 0 in rows.shape or rows.dtype.kind not in "biuf":
        raise InvalidInput(
            name, f"expected numbers of shape (N, features), not {rows.dtype} of {rows.shape}."
        )
    if rows.shape[1] > limits.FEATURES:
        raise InvalidInput(name, f"it has more than {limits.FEATURES:,} features.")
    if is_sparse(rows):
        rows = rows.astype(np.float64)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        bad = np.searchsorted(rows.indptr, np.flatnonzero(~np.isfinite(rows.data)), "right") - 1
    else:
        rows = np.ascontiguousarray(rows, dtype=np.float64)
        bad = np.flatnonzero((np.isinf(rows) if may_lack else ~np.isfinite(rows)).any(axis=1))
    if bad.size:
        raise InvalidInput(f"{name}[{bad[0]}]", "it holds a value that is missing or not finite.")
    return rows


def _images(array: Array, name: str, scale: int) -> Array:
    if array.ndim == 3:
        array = array[..., None]
    elif array.ndim == 4 and array.shape[1] <= 4 < array.shape[3]:
        array = array.transpose(0, 2, 3, 1)
    if array.ndim != 4 or array.shape[3] > 4 or array.size == 0 or array.dtype.kind not in "biuf":
        raise InvalidInput(
            name,
            f"expected numbers of shape (N, features), (N, height, width) or (N, height, width, "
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
    """The labels as an array of names, of int64 or of float64."""
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.shape != (count,):
        raise InvalidInput(
            name,
            f"expected one label for each of {count} rows, not shape {array.shape}. "
            "For one-hot labels, save labels.argmax(1).",
        )
    if array.dtype.kind in "US":
        names, places = np.unique(array, return_inverse=True)
        texts = [n.decode(errors="replace") if isinstance(n, bytes) else n for n in names.tolist()]
        return np.array([parse_text(text, name) for text in texts])[places]
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise InvalidInput(name, "expected names or finite numbers as labels.")
    numbers = array.astype(np.float64)
    are_whole = (numbers % 1 == 0).all() and np.abs(numbers).max() < 2**53
    return numbers.astype(np.int64) if are_whole else numbers
