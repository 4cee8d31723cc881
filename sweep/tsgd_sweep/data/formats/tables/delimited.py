"""Reads the rows of a CSV file."""

import csv
import itertools
import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from tsgd_sweep.contract.datasets import TableOptions
from tsgd_sweep.data.arrays import Progress
from tsgd_sweep.data.formats.tables.sheets import SAMPLE, Row, Sheet, sheet_of, usual_width
from tsgd_sweep.data.formats.text import lines_of
from tsgd_sweep.errors import InvalidInput

DELIMITERS = ("\t", ";", "|", ",")  # On a tie the first wins: commas may be decimal marks.
LINES_BETWEEN_REPORTS = 10_000


def read_delimited(
    file: str, text: str, options: TableOptions, expected: Collection[str], progress: Progress
) -> Sheet:
    text = text.rstrip("\x1a")  # DOS's mark for the end of a file.
    delimiter = max(DELIMITERS, key=lambda each: _steady_rows(file, text, each))
    if not _steady_rows(file, text, delimiter):
        if not re.search(r"\d +-?\.?\d", text[:10_000]):
            raise InvalidInput(
                file,
                "it is neither a CSV file with two or more columns, nor a workbook, Parquet, "
                "LIBSVM's text, an .npz, or a zip of class folders.",
            )
        delimiter = " "
    rows = _rows(file, text, delimiter, progress, text.count("\n"))
    sheet = sheet_of(f"{file}, line", rows, options, expected)
    sheet.delimiter = delimiter
    return sheet


def _rows(file: str, text: str, delimiter: str, progress: Progress, total: int) -> Iterator[Row]:
    """A file's rows, without empty ones and without Excel's `sep=` line."""
    reader = csv.reader(lines_of(text), delimiter=delimiter, skipinitialspace=True)
    line, last = 1, (0, [""])
    try:
        for row in reader:
            cells = list(map(str.strip, row))
            if any(cells) and not (line == 1 and re.match(r'"?sep=.', text)):
                yield (last := (line, cells))
            if (line := reader.line_num + 1) % LINES_BETWEEN_REPORTS == 0:
                progress(f"Reading {file}", min(line, total), total)
    except csv.Error as error:
        raise InvalidInput(f"{file}, line {line}", f"{error}. Is a quote left open?") from None
    # An open quote takes all later lines into one cell, and the csv module lets it.
    if re.search(r"[\r\n]", "".join(last[1])) and text.count('"') % 2:
        raise InvalidInput(
            f"{file}, line {last[0]}", "a quote is left open. Close it, or remove it."
        )


def _steady_rows(file: str, text: str, delimiter: str) -> int:
    """How many of the first rows this delimiter parts into the same number of cells."""
    sample: list[Row] = []
    with suppress(InvalidInput):  # If this is the delimiter, reading the whole file says so.
        sample.extend(itertools.islice(_rows(file, text, delimiter, lambda *_: None, 0), SAMPLE))
    return usual_width(sample)[1]
