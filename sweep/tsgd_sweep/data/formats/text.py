"""The lines of a text file, and the names and plain numbers in them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from tsgd_sweep.data.arrays import Array
from tsgd_sweep.errors import InvalidInput, quoted, suggest

TEXT = np.dtypes.StringDType()
Place = Callable[[int], str]  # Names the file and line of a row.


def spellings(*words: str) -> frozenset[str]:
    return frozenset(s for word in words for s in (word, word.lower(), word.upper(), word.title()))


MISSING = spellings("", "?", "N/A", "#N/A", "<NA>", "NaN", "NULL") - {"Nan"}


def decoded(content: bytes, file: str) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
    else:
        if "\0" not in text:
            return normalized(text)
        line = 1
    raise InvalidInput(
        f"{file}, line {line}",
        "it is not UTF-8 text. Save the file as UTF-8 (in Excel: CSV UTF-8).",
    )


def normalized(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


def lines_of(text: str) -> Iterator[str]:
    """A file's lines, each with its line ending, which may be that of any system."""
    return (line[0] for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).lower().split())


def printable(text: str) -> str:
    """The text on one line, without the control characters that a terminal would obey."""
    line = " ".join(text.split())
    return line if line.isprintable() else "".join(c if c.isprintable() else "\ufffd" for c in line)


def find(typed: str, names: Sequence[str], option: str, what: str = "column") -> int:
    """The index that a name, or a number from 1, stands for. With a # it is always a number."""
    known, name = [folded(each) for each in names], folded(typed)
    digits = name.removeprefix("#")
    is_number = digits.isdecimal() and len(digits) < 9 and 1 <= int(digits) <= len(names)
    if name and name in known and not (is_number and digits != name):
        return known.index(name)
    if is_number:
        return int(digits) - 1
    named = [each for each in known if each][:50]
    fix = suggest(name, named) if named else f"Give a number from 1 to {len(names)}."
    raise InvalidInput(option, f"there is no {what} {quoted(typed)}. {fix}")


def plain_numbers(cells: Sequence[str]) -> Array | None:
    """Reads a column quickly, if its numbers are written as Python writes them."""
    with suppress(ValueError):
        numbers = np.fromiter(map(float, cells), np.float64, len(cells))
        if np.isfinite(numbers).all() and "_" not in "".join(cells):
            return numbers
    return None


def categories_of(
    cells: Sequence[str], notes: list[str], is_exact: bool = False
) -> tuple[list[str], Array]:
    """The different names, sorted, and each cell's index among them. Unless `is_exact`, spellings
    that differ only in case, spaces or a final full stop are one name, as most cells spell it."""

    def key(cell: str) -> str:
        # The letters a and A do differ.
        return cell if is_exact or len(cell) <= 1 else folded(cell).rstrip(".") or cell

    usual: dict[str, str] = {}
    name_of = {cell: usual.setdefault(key(cell), cell) for cell, _ in Counter(cells).most_common()}
    if merged := [f"{quoted(c)} as {quoted(name)}" for c, name in name_of.items() if c != name]:
        notes.append(f"Read as one name: {', '.join(merged[:5])}{', …' if merged[5:] else '.'}")
    names = sorted(usual.values(), key=lambda name: (name.lower(), name))
    index_of = {name: index for index, name in enumerate(names)}
    return names, np.fromiter((index_of[name_of[cell]] for cell in cells), np.int64, len(cells))
