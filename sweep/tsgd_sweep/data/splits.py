"""Which rows are the test split: those that a file calls so, or else a fixed stratified fifth."""

import re
from collections.abc import Collection

import numpy as np

from tsgd_sweep.data.arrays import Array

SPLITS = dict.fromkeys(("train", "training"), "train") | dict.fromkeys(("test", "testing"), "test")
SPLITS |= dict.fromkeys(("val", "valid", "validation", "dev"), "val")
ONE_IN = 5


def split_named(name: str) -> str | None:
    """The split that a name such as test, seg_train or wine-valid.csv stands for."""
    words = reversed(re.split(r"[^a-z]+", name.lower()))
    return next((SPLITS[word] for word in words if word in SPLITS), None)


def assign(found: Collection[str], notes: list[str]) -> dict[str, list[str]]:
    """Says which of a file's own splits go into the training set, and which into the test set."""
    if "val" not in found:
        return {split: [split] for split in ("train", "test") if split in found}
    if "test" not in found:
        notes.append("The validation split is used as the test split.")
        return {"train": ["train"], "test": ["val"]}
    notes.append("The validation split joins the training split: a search holds out its own.")
    return {"train": ["train", "val"], "test": ["test"]}


def stratified_test(y: Array, has_classes: bool) -> Array:
    """A mask: every fifth row, once they are shuffled and then sorted by label. A class keeps at
    least one row for training, and if it has two, gives at least one."""
    # RandomState's stream is frozen, so no NumPy release moves a row to the other split.
    shuffled = np.random.RandomState(0).permutation(len(y))
    by_label = shuffled[np.argsort(y[shuffled], kind="stable")]
    rank = np.arange(len(y))
    if has_classes:
        rank -= np.searchsorted(y[by_label], y[by_label])
    test = np.zeros(len(y), dtype=bool)
    test[by_label[rank % ONE_IN == 1]] = True
    return test
