"""Gives a column its type: numbers, text or dates. Each column is judged by its own cells."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from tsgd_sweep.contract.datasets import ColumnType, Decimal
from tsgd_sweep.data.arrays import Array
from tsgd_sweep.data.formats.tables import numerals
from tsgd_sweep.data.formats.text import MISSING, TEXT, Place
from tsgd_sweep.errors import InvalidInput, quoted

DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?([-/.])(\d\d?|[A-Za-z]{3})\2(\d\d){1,2})([ T].*)?"
)
FEW_CODES = 20  # This many texts such as 1st and 2nd are categories. More are measurements.


@dataclass(frozen=True)
class Column:
    number: int  # Its place in the file, from 1.
    heading: str | None  # None in a file without a header.
    cells: Array  # As the file has them: text, or float64.
    type: ColumnType = "text"
    numbers: Array | None = None
    decimal: Decimal | None = None
    unit: str = ""
    doubt: InvalidInput | None = None  # Why its values cannot be told without an option.
    odd_share: float = 0.0  # Of the cells in a doubtful column, those that are not numbers.

    @property
    def name(self) -> str:
        return self.heading or f"column {self.number}"

    @property
    def option(self) -> str:
        """What to type after an option to name it."""
        if self.heading is None:
            return str(self.number)
        is_word = re.fullmatch(r"[^\W\d][\w.-]{0,40}", self.heading)
        return self.heading if is_word else f"'#{self.number}'"

    def values(self) -> Array:
        """Numbers as float64, with NaN where one is missing. Any other type as text, which is
        empty where it is missing. Raises if the column is in doubt."""
        if self.doubt:
            raise self.doubt
        return np.array(self.texts(), dtype=TEXT) if self.numbers is None else self.numbers

    def texts(self) -> list[str]:
        """Its cells as text, whatever its type."""
        if self.cells.dtype != TEXT:
            return numerals.written(self.cells)
        return ["" if cell in MISSING else cell for cell in self.cells.tolist()]

    def as_text(self) -> "Column":
        return Column(self.number, self.heading, self.cells)


class Numerals:
    """What a column's cells allow, before the other columns have had their say."""

    def __init__(self, column: Column, place: Place, is_exact: bool) -> None:
        """`is_exact` says that the file stores some of its fractions as numbers, not as text."""
        self._column, self._place, self._is_exact = column, place, is_exact
        self._unit = ""
        if column.cells.dtype != TEXT:
            self._rows = np.flatnonzero(~np.isnan(column.cells))
            numbers = column.cells[self._rows]
            fits = np.isfinite(numbers).all()
            self._cells = [] if fits else numerals.written(numbers)
            self._readings: dict[Decimal | None, Array] = {None: numbers} if fits else {}
            return
        cells = column.cells.tolist()
        gaps = np.fromiter(map(numerals.NOT_A_NUMBER.__contains__, cells), bool, len(cells))
        self._rows = np.flatnonzero(~gaps)
        self._cells = column.cells[self._rows].tolist() if gaps.any() else cells
        self._readings = numerals.readings(self._cells) if self._cells else {}
        if not self._readings and (bare := numerals.without_unit(self._cells)):
            self._cells, self._unit = bare
            self._readings = numerals.readings(self._cells)
        if self._unit in ("$", "£") and "point" in self._readings:
            self._readings.pop("comma", None)

    @property
    def certain_mark(self) -> Decimal | None:
        return next(iter(self._readings)) if len(self._readings) == 1 else None

    def typed(self, told: Decimal | None, if_both: Decimal | None, usual: Decimal | None) -> Column:
        """The column with its type. Its mark is `told`, or else the only one that fits, or else
        `if_both`. Failing that, 1.234 has decimals if the point is the file's `usual` mark, and
        likewise 1,234. Thousands are never guessed."""
        column = self._column
        if not self._rows.size:
            return replace(column, type="text" if any(column.texts()) else "empty")
        if self._is_exact and self._readings and not told:
            commas = (n for n, cell in enumerate(self._cells) if "," in cell)
            if (row := next(commas, None)) is not None:
                fix = f"If its comma parts thousands: --decimal-point {column.option}"
                return self._in_doubt(row, f"is text among numbers. Make it a number. {fix}")
            told = "point"
        fitting = [mark for mark in self._readings if not told or mark in (told, None)]
        if not fitting:
            return self._not_numbers(told)
        mark = fitting[0] if len(fitting) == 1 else if_both
        if len(fitting) == 2 and not mark:
            row = next(n for n, cell in enumerate(self._cells) if "." in cell or "," in cell)
            signs = {sign for sign in ".," if any(sign in cell for cell in self._cells)}
            if not usual or signs != {"." if usual == "point" else ","}:
                return self._in_doubt(
                    row,
                    "could have decimals or thousands. Say which mark is the decimal one: "
                    f"--decimal-point {column.option} or --decimal-comma {column.option}. For all "
                    "such columns, give --decimal point or --decimal comma.",
                )
            mark = usual
        numbers = np.full(len(column.cells), np.nan)
        numbers[self._rows] = self._readings[mark]
        return replace(column, type="number", numbers=numbers, decimal=mark, unit=self._unit)

    def _not_numbers(self, told: Decimal | None) -> Column:
        """Text, or else numbers among which some cell is at fault."""
        counts, option = Counter(self._cells), self._column.option
        if all(map(DATE.fullmatch, counts)):
            return replace(self._column, type="date")
        odd = sum(count for cell, count in counts.items() if not numerals.is_number(cell))
        amounts = sum(bool(numerals.WITH_UNIT.fullmatch(c.strip("()<>≤≥~ "))) for c in counts)
        if odd >= len(self._cells) / 2 and amounts <= max(FEW_CODES, len(counts) * 2 / 3):
            return self._column
        misfits = {
            mark: [n for n, cell in enumerate(self._cells) if not numerals.fits(cell, mark)]
            for mark in numerals.PATTERNS
        }
        mark = told or min(misfits, key=lambda each: len(misfits[each]))
        row = misfits[mark][0]
        fault = f" with a decimal {mark}" if numerals.is_number(self._cells[row]) else ""
        doubtful = self._in_doubt(
            row,
            f"is not a plain number{fault}. Mend it, say that it marks a "
            f"missing value (--missing VALUE), take the column as categories (--categories "
            f"{option}), or leave it out (--ignore {option}).",
        )
        return replace(doubtful, odd_share=odd / len(self._cells))

    def _in_doubt(self, index: int, problem: str) -> Column:
        column = self._column
        where = f"{self._place(self._rows[index])}, column {column.heading or column.number}"
        doubt = InvalidInput(where, f"{quoted(self._cells[index])} {problem}")
        return replace(column, type="number", doubt=doubt)
