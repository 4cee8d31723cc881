"""Reads a sheet of an Excel or OpenDocument workbook."""

import io
import zipfile
from collections.abc import Collection, Iterator, Sequence
from datetime import timedelta
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from tsgd_sweep.contract.datasets import TableOptions
from tsgd_sweep.data.formats.members import DAMAGE, MemoryBudget
from tsgd_sweep.data.formats.tables.sheets import BYTES_A_CELL, Row, Sheet, sheet_of
from tsgd_sweep.data.formats.text import find, normalized
from tsgd_sweep.errors import InvalidInput, quoted

SMALL_SHEET = 0.2  # Sheets below this share of the largest one's cells are covers or legends.

Merged = tuple[tuple[int, int], tuple[int, int]]  # The first and the last cell's row and column.


def read_workbook(
    file: str, content: bytes, options: TableOptions, expected: Collection[str]
) -> Sheet:
    room = MemoryBudget()
    try:
        if zipfile.is_zipfile(stream := io.BytesIO(content)):
            room.take(sum(each.file_size for each in zipfile.ZipFile(stream).infolist()))
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        wanted = shown = [
            each.name
            for each in book.sheets_metadata
            if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
        ]
        names = book.sheet_names
        if options.sheet:
            wanted = [names[find(options.sheet, names, "sheet", "sheet")]]
        pages = {name: _page(book, name) for name in wanted}
    except (CalamineError, *DAMAGE) as error:
        raise InvalidInput(file, f"it cannot be read as a workbook ({error}).") from None
    sizes = {n: p.height * p.width for n, (p, _) in pages.items() if min(p.height, p.width) > 1}
    if not sizes:
        raise InvalidInput(file, f"no table was found. Its sheets are {quoted(names)}.")
    name = next(each for each in sizes if sizes[each] >= SMALL_SHEET * max(sizes.values()))
    page, merged = pages[name]
    last_row, last_column = page.end or (0, 0)
    room.take(BYTES_A_CELL * (last_row + 1) * (last_column + 1))
    values = page.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in merged:
        for row in values[top + 1 : bottom + 1] if left <= last_column else ():
            row[left] = values[top][left]  # A cell that is merged downwards is each row's.
    exact: set[int] = set()
    sheet = sheet_of(f"{file}, row", _rows(values, exact), options, expected)
    sheet.exact = exact
    _name_by_groups(sheet.headings or [], values, merged, sheet.lines[0] - 1)
    if others := [other for other in shown if other != name]:
        sheet.notes.insert(
            0, f"The sheet is {quoted(name)}. For one of {quoted(others)}, give --sheet NAME."
        )
    return sheet


def _page(book: CalamineWorkbook, name: str) -> tuple[CalamineSheet, list[Merged]]:
    try:
        page = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # In an OpenDocument file.
        return book.get_sheet_by_name(name, load_merged_cells=False), []
    return page, page.merged_cell_ranges


def _name_by_groups(
    headings: list[str], values: Sequence[Sequence[Any]], merged: Sequence[Merged], first_row: int
) -> None:
    """A heading that stands twice is joined to the merged cell above it, as in Petal length."""
    twice = {heading for heading in headings if heading and headings.count(heading) > 1}
    for (top, left), (bottom, right) in merged:
        for column in range(left, min(right + 1, len(headings))):
            if bottom == first_row - 2 and headings[column] in twice:
                headings[column] = f"{values[top][left]} {headings[column]}"


def _rows(values: Sequence[Sequence[Any]], exact: set[int]) -> Iterator[Row]:
    """The rows as text. The columns that hold a fraction are added to `exact`."""
    for line, row in enumerate(values, 1):
        cells = []
        for column, cell in enumerate(row):
            value = cell.total_seconds() if isinstance(cell, timedelta) else cell
            if type(value) is not float:
                cells.append(normalized(str(value)).strip())
            elif value.is_integer():
                cells.append(str(int(value)))
            else:
                cells.append(repr(value))
                exact.add(column)
        if any(cells):
            yield line, cells
