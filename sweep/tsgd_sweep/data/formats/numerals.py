"""Numbers as a spreadsheet writes them: with a decimal point or comma, and grouped thousands."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

import numpy as np

from tsgd_sweep.contract.datasets import Decimal
from tsgd_sweep.data.arrays import Array
from tsgd_sweep.data.formats.text import Place
from tsgd_sweep.errors import InvalidInput, quoted


def _pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{grouping} '’\u202f]\d{{3}})+|\d+"
    return re.compile(rf"[-+−]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")


PATTERNS: dict[Decimal, re.Pattern[str]] = {
    "point": _pattern(".", ","),
    "comma": _pattern(",", "."),
}
_PLAIN = {"−": "-"} | dict.fromkeys(" '’\u202f", "")
TO_PLAIN = {
    "point": str.maketrans(_PLAIN | {",": ""}),
    "comma": str.maketrans(_PLAIN | {".": "", ",": "."}),
}


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in PATTERNS.values())


def plain_numbers(cells: Array) -> Array | None:
    """Reads a column quickly, if its numbers are written as Python writes them."""
    with suppress(ValueError):
        numbers = cells.astype(np.float64)
        if np.isfinite(numbers).all() and not (np.strings.find(cells, "_") >= 0).any():
            return numbers
    return None


def numbers_of(cells: Array, decimal: Decimal) -> Array:
    """A column's numbers, with NaN for each cell that is not a number."""
    pattern, table = PATTERNS[decimal], TO_PLAIN[decimal]
    texts = [c.translate(table) if pattern.fullmatch(c) else "nan" for c in cells.tolist()]
    return np.array(texts, dtype=np.float64)


def decimal_mark(columns: Mapping[str, Array], delimiter: str, place: Place) -> Decimal:
    """The decimal mark that fits all of the file's numbers. 1,234 alone could have either."""
    unclear: tuple[str, int, str] | None = None
    for name, cells in columns.items():
        for row, cell in _marked(cells):
            fitting = [mark for mark, pattern in PATTERNS.items() if pattern.fullmatch(cell)]
            if len(fitting) == 1:
                return fitting[0]
            # Where the comma is the decimal mark, spreadsheets part cells with semicolons.
            if fitting and ("," in cell or delimiter == ";"):
                unclear = unclear or (name, row, cell)
    if unclear:
        name, row, cell = unclear
        raise InvalidInput(
            f"{place(row)}, column {name}",
            f"{quoted(cell)} could have decimals or thousands. Say which mark the file uses for "
            "decimals: --decimal point, or --decimal comma.",
        )
    return "point"


def _marked(cells: Array) -> Iterable[tuple[int, str]]:
    rows = np.flatnonzero((np.strings.find(cells, ",") >= 0) | (np.strings.find(cells, ".") >= 0))
    return zip(rows.tolist(), cells[rows].tolist(), strict=True)
