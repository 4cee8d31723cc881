"""The lines of a text file, and the labels in them."""

import re
import unicodedata
from collections.abc import Callable, Iterator

import numpy as np

from tsgd_sweep.contract.parameters import parse_text
from tsgd_sweep.data.arrays import Array
from tsgd_sweep.errors import InvalidInput, quoted

MISSING = ("", "?", "-", "na", "n/a", "nan", "null", "#n/a")
Place = Callable[[int], str]  # Names the file and line of a row.


def decoded(content: bytes, file: str) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
    else:
        if "\0" not in text:
            return unicodedata.normalize("NFC", text).replace("\xa0", " ")
        line = 1
    raise InvalidInput(
        f"{file}, line {line}",
        "it is not UTF-8 text. Save the file as UTF-8 (in Excel: CSV UTF-8).",
    )


def lines_of(text: str) -> Iterator[str]:
    """A file's lines, each with its line ending, which may be that of any system."""
    return (line[0] for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))


def names_as_labels(cells: list[str], place: Place) -> Array:
    """Reads labels as class names, for a column in which some are not numbers."""
    first_rows = {cell: row for row, cell in reversed(list(enumerate(cells)))}
    spellings: dict[str, str] = {}
    for cell, row in sorted(first_rows.items(), key=lambda item: item[1]):
        if cell.lower() in MISSING:
            raise InvalidInput(place(row), "its label is missing. Fill it in, or remove the line.")
        # As classes, the letters a and A do differ.
        key = parse_text(cell, place(row)).lower().rstrip(".") if len(cell) > 1 else cell
        if (other := spellings.setdefault(key, cell)) != cell:
            raise InvalidInput(
                place(row), f"its label {quoted(cell)} is also spelled {quoted(other)}. Use one."
            )
    numbers = {cell for cell in first_rows if re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?", cell, re.I)}
    if sum(cell in numbers for cell in cells) > 0.8 * len(cells) and numbers != first_rows.keys():
        row = min(row for cell, row in first_rows.items() if cell not in numbers)
        raise InvalidInput(
            place(row), f"its label {quoted(cells[row])} is not a number, as the others are."
        )
    return np.array(cells)
