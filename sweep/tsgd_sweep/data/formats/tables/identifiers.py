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


def why_identifier(heading: str | None, number: int, values: Array) -> str | None:
    """Says what makes a column an identifier. None of its `values` is missing."""
    if values.dtype.kind != "f":
        if len(set(values.tolist())) > max(2, len(values) // 2):
            return "it names the rows"
    elif len(values) >= FEWEST_ROWS and (values % 1 == 0).all() and _counts(values):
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
    """Whether many different values never fall or never rise, while the classes come one after
    another. Then the column alone tells the class."""
    steps, classes = np.diff(values), len(np.unique(labels))
    if np.count_nonzero(steps) + 1 < max(FEWEST_ROWS, 2 * classes):
        return False
    changes = np.count_nonzero(labels[1:] != labels[:-1])
    is_sorted = (steps >= 0).all() or (steps <= 0).all()
    return bool(is_sorted and 0 < changes < min(2 * classes, len(values) / 4))
