"""Finds the table in a CSV file: its delimiter, its header and its rows."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from tsgd_sweep.data.arrays import Array, Progress
from tsgd_sweep.data.formats.numerals import is_number
from tsgd_sweep.data.formats.text import lines_of
from tsgd_sweep.errors import InvalidInput

DELIMITERS = ("\t", ";", "|", ",")  # On a tie the first wins: commas may be decimal marks.
SAMPLE = 200
CELLS_AT_A_TIME = 200_000
TEXT = np.dtypes.StringDType()

Row = tuple[int, list[str]]  # With its line's number.


@dataclass(frozen=True)
class Grid:
    """A table's cells, from its first row of full width, which may be a header."""

    delimiter: str
    lines: list[int]
    cells: Array
    above: int  # Rows left out before it.


def read_grid(file: str, text: str, progress: Progress) -> Grid:
    delimiter = max(DELIMITERS, key=lambda each: _shape(file, text, each)[0])
    if not _shape(file, text, delimiter)[0] and re.search(r"\d +-?\.?\d", text[:10_000]):
        delimiter = " "
    steadiness, width, filled = _shape(file, text, delimiter)
    if not steadiness:
        raise InvalidInput(
            file,
            "it is neither a CSV file with two or more columns, nor LIBSVM's text, an .npz, "
            "or a zip of class folders.",
        )
    rows, titles = _rows(file, text, delimiter), []
    for line, row in rows:  # A title fills a cell or two; a header may leave one empty.
        enough = 2 if any(map(is_number, row)) else max(2, filled - 1)
        if len(row) >= filled and sum(map(bool, row)) >= enough:
            break
        titles.append((line, row))
    start = [(line, row)]
    if titles and len(titles[-1][1]) == width - 1 and any(map(is_number, row)):
        line, names = titles.pop()  # R writes no header over the names of the rows.
        start.insert(0, (line, ["", *names]))
    rows = itertools.chain(start, rows)
    lines, parts, total = [], [], text.count("\n")
    while batch := list(itertools.islice(rows, max(1, CELLS_AT_A_TIME // width))):
        for line, row in batch:
            if len(row) != width:
                if any(row[width:]) or len(row) < filled:
                    raise InvalidInput(
                        f"{file}, line {line}",
                        f"it has {len(row)} cells, and the other lines {width}. Mend it, or "
                        "remove it.",
                    )
                row[:] = (row + [""] * width)[:width]
        lines += [line for line, _ in batch]
        parts.append(np.array([row for _, row in batch], dtype=TEXT))
        progress(f"Reading {file}", min(lines[-1], total), total)
    # An open quote takes all later lines into one cell, and the csv module lets it.
    if text.count('"') % 2 and any(re.search(r"[\r\n]", cell) for cell in row):
        raise InvalidInput(f"{file}, line {line}", "a quote is left open. Close it, or remove it.")
    cells = np.concatenate(parts)
    return Grid(delimiter, lines, cells[:, (cells != "").any(axis=0)], len(titles))


def _rows(file: str, text: str, delimiter: str) -> Iterator[Row]:
    """A file's rows, without empty ones and without Excel's `sep=` line."""
    reader = csv.reader(lines_of(text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            cells = [cell.strip(" \t\r\n\x1a") for cell in row]
            if any(cells) and not (line == 1 and re.match(r'"?sep=.', text)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InvalidInput(f"{file}, line {line}", f"{error}. Is a quote left open?") from None


def _shape(file: str, text: str, delimiter: str) -> tuple[int, int, int]:
    """How many of the first rows agree on a width above 1; that width; and the most cells that
    one of those rows fills."""
    sample: list[list[str]] = []
    with suppress(InvalidInput):  # If this is the delimiter, reading the whole file says so.
        sample.extend(row for _, row in itertools.islice(_rows(file, text, delimiter), SAMPLE))
    widths = Counter(len(row) for row in sample if sum(map(bool, row)) > 1)
    if not widths:
        return 0, 0, 0
    ((width, count),) = widths.most_common(1)
    return count, width, max(sum(map(bool, row)) for row in sample if len(row) == width)
