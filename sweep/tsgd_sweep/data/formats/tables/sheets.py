"""Finds the table among the rows of a CSV file or a worksheet: its header, and where it ends."""

import itertools
import statistics
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from tsgd_sweep.contract.datasets import TableOptions
from tsgd_sweep.data.arrays import Array
from tsgd_sweep.data.formats.tables.numerals import NOT_A_NUMBER, is_number
from tsgd_sweep.data.formats.text import TEXT, folded
from tsgd_sweep.errors import InvalidInput, quoted

SAMPLE = 200
BYTES_A_CELL = 16
CELLS_AT_A_TIME = 10_000  # Few enough to stay in the cache, and out of the garbage collector's way.
MOST_MARGIN_ROWS = 12  # Of titles that look like data, and of a footer.
SUMMARIES = {"total", "totals", "sum", "subtotal", "grand total", "average", "mean", "median"}
# These could be somebody's name or state, so they count only beside one of the above.
OTHER_SUMMARIES = {"sd", "std", "stdev", "se", "sem", "variance", "min", "max", "count", "n"}

Row = tuple[int, list[str]]  # With its line's number. No row is empty.


@dataclass
class Sheet:
    """One file's table, before its columns have types."""

    place: str  # Names a row, given its number: "wine.csv, line".
    headings: list[str] | None
    columns: list[Array]  # All of the file's, as text, or as float64 where the file says so.
    lines: Array
    delimiter: str = ""
    # The columns, from 0, in which the file stores fractions as numbers and not as text.
    exact: Collection[int] = ()
    notes: list[str] = field(default_factory=list)

    @property
    def file(self) -> str:
        return self.place.rpartition(",")[0]


def usual_width(rows: Sequence[Row]) -> tuple[int, int]:
    """The width that most of the rows with several values have, and how many have it."""
    widths = Counter(len(row) for _, row in rows if _filled(row) > 1)
    return widths.most_common(1)[0] if widths else (0, 0)


def sheet_of(
    place: str, rows: Iterator[Row], options: TableOptions, expected: Collection[str]
) -> Sheet:
    """A row that holds one of the `expected` names is a header."""
    rows = itertools.dropwhile(lambda row: row[0] < (options.start or 0), rows)
    sample = list(itertools.islice(rows, SAMPLE))
    if not (width := usual_width(sample)[0]):
        raise InvalidInput(f"{place} {options.start or 1}", "no table starts here or below.")
    full = [row for _, row in sample if len(row) == width]
    reach = max(n + 1 for row in full for n, cell in enumerate(row) if cell)
    usual = statistics.median_high(map(_filled, full))
    top = next(n for n, (_, row) in enumerate(sample) if _is_in_table(row, reach, usual))
    if top and len(sample[top - 1][1]) == width - 1 and any(map(is_number, sample[top][1])):
        sample[top := top - 1][1].insert(0, "")  # R writes no heading over the names of the rows.
    if (named := _named_header(sample, expected, reach, usual)) is not None:
        top = named
    top = 0 if options.start else top
    cells, lines, lengths = _rectangle(place, itertools.chain(sample[top:], rows), width)
    notes = [f"Left out: all above {place} {lines[0]}."] if top else []
    if (end := _end(cells)) < len(cells):
        first = next(filter(None, cells[end].tolist()))
        notes.append(f"Left out as a footer: {place} {lines[end]} ({quoted(first)}) and below.")
    if (short := np.flatnonzero(lengths[:end] < reach)).size:
        raise _ragged(f"{place} {lines[short[0]]}", lengths[short[0]], width)
    cells, lines = cells[:end], lines[:end]
    if not (_has_header(cells, expected) if options.header is None else options.header):
        notes.append(f"Taken as data, not as a header: {place} {lines[0]}.")
        return Sheet(place, None, list(cells.T), lines, notes=notes)
    if len(cells) == 1:
        raise InvalidInput(f"{place} {lines[0]}", "there is a header, but no rows.")
    for row in np.flatnonzero(cells[:, reach - 1] == cells[0, reach - 1])[1:]:
        if (cells[row] == cells[0]).all():
            raise InvalidInput(f"{place} {lines[row]}", "it repeats the header. Remove it.")
    return Sheet(place, cells[0].tolist(), list(cells[1:].T), lines[1:], notes=notes)


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _is_in_table(row: list[str], reach: int, usual: int) -> bool:
    """A title fills a cell or two. A header may leave one empty, and a row of data several."""
    enough = usual / 2 if any(map(is_number, row)) else usual - 1
    return len(row) >= reach and _filled(row) >= max(2, enough)


def _named_header(
    sample: Sequence[Row], expected: Collection[str], reach: int, usual: int
) -> int | None:
    """The row of words that holds an expected name. A name that recurs lower down may be a value,
    but one in adjacent rows is a merged cell, and then the fullest row has the headings."""
    named = [n for n, (_, row) in enumerate(sample) if any(folded(c) in expected for c in row)]
    if not named or named[-1] > min(MOST_MARGIN_ROWS, named[0] + len(named) - 1):
        return None
    row = sample[top := max(named, key=lambda n: _filled(sample[n][1]))][1]
    is_wide = len(row) >= reach and _filled(row) >= max(2, usual / 2)
    return top if is_wide and not any(map(is_number, row)) else None


def _rectangle(place: str, rows: Iterator[Row], width: int) -> tuple[Array, Array, Array]:
    """The cells, with each row's line and its length before it was padded."""
    parts, lines, lengths = [], [], []
    while batch := list(itertools.islice(rows, max(1, CELLS_AT_A_TIME // width))):
        for line, row in batch:
            lines.append(line)
            lengths.append(len(row))
            if len(row) != width:
                if any(row[width:]):
                    raise _ragged(f"{place} {line}", len(row), width)
                row[:] = (row + [""] * width)[:width]
        parts.append(np.array([row for _, row in batch], dtype=TEXT))
    cells = np.empty((len(lines), width), TEXT, order="F")  # It is read column by column.
    return np.concatenate(parts, out=cells), np.array(lines), np.array(lengths)


def _ragged(where: str, length: int, width: int) -> InvalidInput:
    return InvalidInput(
        where, f"it has {length} cells, and the other lines {width}. Mend it, or remove it."
    )


def _end(cells: Array) -> int:
    """How many rows come before any footer of totals, statistics or remarks."""
    end, is_footer = len(cells), False
    for index in range(len(cells) - 1, max(1, len(cells) - 1 - MOST_MARGIN_ROWS), -1):
        row = cells[index].tolist()
        word = [cell for cell in row if cell and not is_number(cell)][:2]
        marks = {folded(cell).rstrip(":") for cell in word if _is_alone(cells, row, cell)}
        is_remark = bool(marks) and _filled(row) == 1
        if not (is_remark or marks & (SUMMARIES | OTHER_SUMMARIES)):
            break
        is_footer |= bool(marks & SUMMARIES)
        if is_footer or (is_remark and end == index + 1):
            end = index
    return end


def _is_alone(cells: Array, row: list[str], cell: str) -> bool:
    return bool((cells[:, row.index(cell)] == cell).sum() == 1)


def _has_header(cells: Array, expected: Collection[str]) -> bool:
    first, rest = cells[0].tolist(), cells[1 : 1 + SAMPLE]
    if any(folded(cell) in expected for cell in first) or not len(rest):
        return True
    numbered = [str(number) for number in range(len(first))]  # As pandas has it, with no names.
    if len(first) > 2 and first in (numbered, ["", *numbered[:-1]]):
        return True
    words = [c for c, cell in enumerate(first) if not is_number(cell) and cell not in NOT_A_NUMBER]
    if any(is_number(rest[0, column]) for column in words):
        return True
    recurring = sum(first[column] in rest[:, column].tolist() for column in words)
    return not any(map(is_number, first)) and recurring < len(words) / 2
