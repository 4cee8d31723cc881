"""Reads a CSV, Excel or Parquet file as named, typed columns. Each format's library is imported
only when a file needs it."""

import bisect
import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from tsgd_sweep.contract.datasets import Decimal, TableOptions
from tsgd_sweep.data.arrays import Array, Progress
from tsgd_sweep.data.formats.tables.columns import Column, Numerals
from tsgd_sweep.data.formats.tables.delimited import read_delimited
from tsgd_sweep.data.formats.tables.numerals import written
from tsgd_sweep.data.formats.tables.sheets import Sheet
from tsgd_sweep.data.formats.text import TEXT, decoded, find, folded, printable
from tsgd_sweep.errors import InvalidInput, quoted

PARQUET = b"PAR1"
WORKBOOKS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")  # A zip, and the container of an .xls.


@dataclass
class Table:
    """The rows of one or several files, in order."""

    sheets: Sequence[Sheet]
    columns: list[Column] = field(default_factory=list)  # All, so that 0 is the file's first.

    @property
    def notes(self) -> list[str]:
        return [note for sheet in self.sheets for note in sheet.notes]

    @property
    def sizes(self) -> list[int]:
        """How many rows each file gave."""
        return [len(sheet.lines) for sheet in self.sheets]

    def column(self, typed: str, option: str = "column") -> Column:
        """The column with this name or number. An error names the `option` that asked for it."""
        return self.columns[find(typed, [each.heading or "" for each in self.columns], option)]

    def place(self, row: int) -> str:
        """The file and line of a row, for a message."""
        starts = [0, *itertools.accumulate(self.sizes)]
        sheet = self.sheets[index := bisect.bisect_right(starts, row) - 1]
        return f"{sheet.place} {sheet.lines[row - starts[index]]}"


def is_binary_table(content: bytes) -> bool:
    return content.startswith((PARQUET, *WORKBOOKS)) and b"\0" in content


def table_of(
    files: Sequence[tuple[str, bytes]],
    options: TableOptions,
    expected: Collection[str],
    progress: Progress,
) -> Table:
    """Reads files with the same columns, each given by its name and content, as one table. A row
    that holds one of the `expected` headings is the header."""
    expected = {folded(name) for name in expected if not name.isdecimal()}
    sheets = [_sheet(*file, options, expected, progress) for file in files]
    table = Table(sheets, _joined(sheets, options.missing))
    texts = {table.column(each, "categories").number for each in options.categories}
    marked: dict[Decimal, list[str]] = {
        "point": options.decimal_point,
        "comma": options.decimal_comma,
    }
    told = {
        table.column(each, f"decimal_{mark}").number: mark
        for mark in marked
        for each in marked[mark]
    }
    exact = {index + 1 for sheet in sheets for index in sheet.exact}
    candidates = {}
    for column in table.columns:
        progress("Reading columns", column.number, len(table.columns))
        if column.number not in texts:
            candidates[column.number] = Numerals(column, table.place, column.number in exact)
    usual = _usual_mark({each.certain_mark for each in candidates.values()}, sheets[0].delimiter)
    while candidates:
        number, candidate = candidates.popitem()
        table.columns[number - 1] = candidate.typed(told.get(number), options.decimal, usual)
    return table


def _sheet(
    file: str, content: bytes, options: TableOptions, expected: Collection[str], progress: Progress
) -> Sheet:
    if not is_binary_table(content):
        return read_delimited(file, decoded(content, file), options, expected, progress)
    if content.startswith(PARQUET):
        from tsgd_sweep.data.formats.tables.parquet import read_parquet

        return read_parquet(file, content)
    from tsgd_sweep.data.formats.tables.workbook import read_workbook

    return read_workbook(file, content, options, expected)


def _usual_mark(certain: set[Decimal | None], delimiter: str) -> Decimal | None:
    """The decimal mark that nothing in the file speaks against. Where the comma is the decimal
    mark, spreadsheets part cells with semicolons."""
    if delimiter != ";":
        return None if "comma" in certain else "point"
    return "comma" if certain - {None} == {"comma"} else None


def _joined(sheets: Sequence[Sheet], missing: Sequence[str]) -> list[Column]:
    """The first file's columns, each continued by the column of that name in the other files."""
    first, *others = map(_by_name, sheets)
    for sheet, other in zip(sheets[1:], others, strict=True):
        odd = [name for name in first.keys() ^ other.keys() if _has_cells((first | other)[name])]
        if odd:
            raise InvalidInput(
                sheet.file,
                f"the columns {quoted(sorted(odd))} are not in every file. "
                "If the test file has no labels, give the training file alone.",
            )
    columns, headings = [], sheets[0].headings
    for index, (name, cells) in enumerate(first.items()):
        parts = [cells] + [
            other.get(name, np.full(len(sheet.lines), "", TEXT))
            for sheet, other in zip(sheets[1:], others, strict=True)
        ]
        if missing or len({part.dtype for part in parts}) > 1:
            parts = [p if p.dtype == TEXT else np.array(written(p), dtype=TEXT) for p in parts]
        cells = np.concatenate(parts) if others else parts[0]
        for marker in missing:
            cells[cells == marker.strip()] = ""
        heading = None if headings is None else printable(headings[index])
        columns.append(Column(index + 1, heading, cells))
    return columns


def _by_name(sheet: Sheet) -> dict[str, Array]:
    """A file's columns by their headings in lower case, or by number where they have none."""
    columns: dict[str, Array] = {}
    for index, cells in enumerate(sheet.columns):
        name = folded(sheet.headings[index] if sheet.headings else "") or f"#{index + 1}"
        if columns.setdefault(name, cells) is not cells:
            raise InvalidInput(
                sheet.file,
                f"two columns are called {quoted(name)}. Give each a name of its own.",
            )
    return columns


def _has_cells(cells: Array) -> bool:
    return cells.dtype != TEXT or bool((cells != "").any())
