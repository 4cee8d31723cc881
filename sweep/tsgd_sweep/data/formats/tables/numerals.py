"""Numbers as a spreadsheet writes them: with a decimal point or comma, grouped thousands, and
perhaps a currency or another unit."""

import math
import re
from collections.abc import Sequence

from tsgd_sweep.contract.datasets import Decimal
from tsgd_sweep.data.arrays import Array
from tsgd_sweep.data.formats.text import MISSING, plain_numbers, spellings

# Among numbers, these also mark a missing value. Among words, NA may be a region and - a class.
NOT_A_NUMBER = MISSING | spellings("NA", "n.a.", "None", "-", "--", "–", "—", ".", "#DIV/0!")
CURRENCIES = "$£€¥₹"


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
WITH_UNIT = re.compile(
    rf"(?P<sign>[-+−]?)(?P<before>[{CURRENCIES}]|USD|EUR|GBP|CHF|)\s?"
    rf"(?P<digits>[-+−]?[.,]?\d(?:[\d.,'’\s]*\d)?)\s?(?P<after>[%{CURRENCIES}]|°?[^\W\d_]{{0,4}})"
)


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in PATTERNS.values())


def fits(cell: str, mark: Decimal) -> bool:
    """Whether it is a finite number with this decimal mark."""
    return _numbers([cell], cell, mark) is not None


def readings(cells: Sequence[str]) -> dict[Decimal | None, Array]:
    """The numbers under each decimal mark that fits every cell, or under None if no cell has a
    mark. Cells such as 1,234 fit both."""
    text = "\0".join(cells)
    marks: list[Decimal | None] = [*PATTERNS] if "." in text or "," in text else [None]
    found = {mark: _numbers(cells, text, mark or "point") for mark in marks}
    return {mark: numbers for mark, numbers in found.items() if numbers is not None}


def _numbers(cells: Sequence[str], text: str, mark: Decimal) -> Array | None:
    if ("," if mark == "point" else ".") not in text:  # No thousands: Python can read them as is.
        plain = plain_numbers(cells if mark == "point" else text.replace(",", ".").split("\0"))
        if plain is not None:
            return plain
    if not all(map(PATTERNS[mark].fullmatch, cells)):
        return None
    return plain_numbers(text.translate(TO_PLAIN[mark]).split("\0"))


def without_unit(cells: Sequence[str]) -> tuple[list[str], str] | None:
    """The cells' digits and their unit, if all have the same."""
    digits, units = [], set()
    for cell in cells:
        if not (parts := WITH_UNIT.fullmatch(cell)):
            return None
        digits.append(parts["sign"] + parts["digits"])
        units.add(f"{parts['before']} {parts['after']}".strip())
    return (digits, units.pop()) if len(units) == 1 else None


def written(numbers: Array) -> list[str]:
    """Numbers as text: whole ones without a fraction, and missing ones as empty text."""
    return ["" if math.isnan(n) else repr(n).removesuffix(".0") for n in numbers.tolist()]
