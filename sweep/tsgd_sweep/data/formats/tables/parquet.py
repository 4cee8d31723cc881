"""Reads a Parquet file."""

import numpy as np
import pyarrow
import pyarrow.parquet
from pyarrow import types

from tsgd_sweep.data.arrays import Array
from tsgd_sweep.data.formats.members import MemoryBudget
from tsgd_sweep.data.formats.tables.sheets import BYTES_A_CELL, Sheet
from tsgd_sweep.data.formats.text import TEXT, normalized
from tsgd_sweep.errors import InvalidInput, quoted


def read_parquet(file: str, content: bytes) -> Sheet:
    try:
        opened = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content))
        about, room = opened.metadata, MemoryBudget()
        room.take(BYTES_A_CELL * about.num_rows * about.num_columns)
        room.take(sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups)))
        table = opened.read()
        columns = [_cells(column) for column in table.columns]
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InvalidInput(file, f"it cannot be read as Parquet ({error}).") from None
    if not table.num_rows:
        raise InvalidInput(file, "it has no rows.")
    sheet = Sheet(f"{file}, row", table.column_names, columns, np.arange(1, table.num_rows + 1))
    if nested := [each.name for each in table.schema if types.is_nested(each.type)]:
        sheet.notes.append(f"Lists and records are not read, so these are empty: {quoted(nested)}.")
    return sheet


def _cells(column: pyarrow.ChunkedArray) -> Array:
    if types.is_nested(column.type):
        return np.full(len(column), "", TEXT)
    if types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if any(is_a(column.type) for is_a in (types.is_integer, types.is_floating, types.is_decimal)):
        return np.asarray(column.cast(pyarrow.float64(), safe=False))
    if types.is_temporal(column.type):
        column = column.cast(pyarrow.string())
    values = column.to_pylist()
    return np.array(["" if v is None else normalized(str(v)).strip() for v in values], dtype=TEXT)
