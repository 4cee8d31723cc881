"""Recognises a column that counts or names the rows. As a feature it would give the label away
whenever the rows are sorted by class."""

import math

import numpy as np

from tsgd_sweep.data.arrays import Array
from tsgd_sweep.data.formats.text import folded

# What spreadsheets and pandas call such a column. The heading decides where rows are too few.
HEADINGS = ("id", "unnamed: 0", "__index_level_0__")
FEWEST_ROWS = 8
NEARLY_ALL = 0.95
TELLING_REPEATS = 6  # A measurement that should have this many repeats hardly ever has none.


def why_identifier(heading: str | None, number: int, values: Array, follows: bool) -> str | None:
    """Says what makes a column an identifier. None of its `values` is missing. `follows` is what
    `follows_the_classes` says of it."""
    if values.dtype.kind != "f":
        if len(set(values.tolist())) > max(2, len(values) // 2):
            return "it names the rows"
    # Whole numbers that follow the classes are serial numbers, however uneven their steps.
    elif len(values) >= FEWEST_ROWS and (values % 1 == 0).all() and (follows or _counts(values)):
        return "it counts the rows"
    if heading is not None and (folded(heading) in HEADINGS or (number, heading) == (1, "")):
        return "its heading marks an identifier" if heading else "it is first, and has no heading"
    return None


def _counts(values: Array) -> bool:
    distinct = np.unique(values)
    rows, repeats = len(values), len(values) - len(distinct)
    if len(distinct) < NEARLY_ALL * rows:
        return False
    # A counter has even steps, in whatever order its rows are.
    if np.unique(np.diff(distinct), return_counts=True)[1].max() >= 0.8 * (len(distinct) - 1):
        return True
    # With rows filtered out it has gaps, but still lacks the repeats that chance would bring.
    span = distinct[-1] - distinct[0] + 1
    return bool(rows + span * math.expm1(-rows / span) >= max(TELLING_REPEATS, 5 * repeats))


def follows_the_classes(values: Array, labels: Array) -> bool:
    """Whether the values only rise or only fall, while the classes come one after another."""
    steps = np.diff(values)
    if len(values) < FEWEST_ROWS or not ((steps > 0).all() or (steps < 0).all()):
        return False
    changes = np.count_nonzero(labels[1:] != labels[:-1])
    return bool(0 < changes < min(2 * len(np.unique(labels)), len(values) / 4))
