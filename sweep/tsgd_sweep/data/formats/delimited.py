"""Reads a CSV file with a label column into a table of numbers."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from tsgd_sweep.contract.datasets import Decimal, ReadOptions
from tsgd_sweep.data.arrays import Array, Progress, Raw
from tsgd_sweep.data.formats.csv_cells import SAMPLE, Grid, read_grid
from tsgd_sweep.data.formats.members import MemoryBudget
from tsgd_sweep.data.formats.numerals import decimal_mark, is_number, numbers_of, plain_numbers
from tsgd_sweep.data.formats.text import MISSING, Place, names_as_labels
from tsgd_sweep.data.splits import SPLITS, assign
from tsgd_sweep.errors import InvalidInput, quoted, suggest

LABELS = ("label", "labels", "class", "target", "y")
ROW_NAMES = ("", "id", "unnamed: 0")  # As a feature, one could give the label away.
TOTALS = ("total", "totals", "sum", "subtotal", "grand total", "average", "mean")
MOST_CATEGORIES = 100
LOOKS_NUMERIC = re.compile(r"[^\w]*(?:[A-Z]{3} ?)?\d")  # 12%, $5, EUR 3, (4), 7 kg, or a date.


def read_delimited(
    files: Mapping[str, list[tuple[str, str]]], options: ReadOptions, progress: Progress
) -> Raw:
    """`files` has the names and texts of each split."""
    raw, places, splits = Raw({}), [], []
    parts: dict[str, list[Array]] = {}
    for split, file, text in ((split, *each) for split, named in files.items() for each in named):
        grid = read_grid(file, text, progress)
        raw.notes += [f"Left out: the lines of {file} above line {grid.lines[0]}."] * bool(
            grid.above
        )
        own, lines = _columns(file, grid, options, raw.notes)
        if parts and (odd := sorted(own.keys() ^ parts.keys())):
            raise InvalidInput(
                file,
                f"the columns {quoted(odd)} are not in every file. "
                "If the test file has no labels, give the training file alone.",
            )
        for name, cells in own.items():
            parts.setdefault(name, []).append(cells)
        places += [(file, line) for line in lines]
        splits += [split] * len(lines)

    def place(row: int) -> str:
        return "{}, line {}".format(*places[row])

    columns = {name: np.concatenate(cells) for name, cells in parts.items()}
    label = _label_column(file, [*columns], options.label)
    coded = {_find(each, [*columns], "categories") for each in options.categories}
    _drop_ignored(columns, label, options.ignore, raw.notes)
    rows = _rows_by_split(columns, label, np.array(splits), raw.notes)
    decimal = options.decimal or decimal_mark(
        {n: cells for n, cells in columns.items() if n not in coded}, grid.delimiter, place
    )
    y = _labels(columns.pop(label), decimal, place)
    if not columns:
        raise InvalidInput(file, "it has no column beside the label.")
    raw.notes.insert(0, f"The label is the column {quoted(label)}.")
    raw.notes += ["Its decimal mark is the comma."] * (decimal == "comma")
    features = []
    for done, (name, cells) in enumerate(columns.items()):
        progress("Reading columns", done, len(columns))
        numbers = None if name in coded else _quantities(name, cells, decimal, place)
        features.append(_categories(name, cells, raw.notes) if numbers is None else numbers)
    x = np.column_stack(features)
    for split, mask in rows.items():
        raw.arrays |= {f"x_{split}": x[mask], f"y_{split}": y[mask]}
    return raw


def _columns(
    file: str, grid: Grid, options: ReadOptions, notes: list[str]
) -> tuple[dict[str, Array], list[int]]:
    """Finds columns by their names in lower case or, without a header, by their numbers from 1."""
    names = [_column_name(cell) for cell in grid.cells[0].tolist()]
    has_header = (
        _has_header(grid, names, options.label) if options.header is None else options.header
    )
    if not has_header:
        names = [str(number) for number in range(1, len(names) + 1)]
        notes.append(f"Line {grid.lines[0]} of {file} is taken as data, not as a header.")
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InvalidInput(
            f"{file}, line {grid.lines[0]}",
            f"two columns are called {quoted(twice)}. Give each a name of its own.",
        )
    cells, lines = grid.cells[int(has_header) :], grid.lines[int(has_header) :]
    if not lines:
        raise InvalidInput(file, "it has a header, but no rows.")
    if has_header and (again := np.flatnonzero((cells == grid.cells[0]).all(axis=1))).size:
        raise InvalidInput(f"{file}, line {lines[again[0]]}", "it repeats the header. Remove it.")
    for column, cell in enumerate(cells[-1].tolist()):
        if cell.lower().rstrip(":") in TOTALS and (cells[:, column] == cell).sum() == 1:
            raise InvalidInput(
                f"{file}, line {lines[-1]}", f"{quoted(cell)} marks a row of totals. Remove it."
            )
    return dict(zip(names, cells.T, strict=True)), lines


def _column_name(text: str) -> str:
    return " ".join(text.lower().split())


def _has_header(grid: Grid, names: list[str], label: str | None) -> bool:
    first, rest = grid.cells[0].tolist(), grid.cells[1 : 1 + SAMPLE]
    wanted = [label.lower()] if label and not label.isdecimal() else set(LABELS) - {"y"}
    numbered = [str(number) for number in range(len(names))]  # As pandas has it, with no names.
    if any(name in wanted for name in names) or not len(rest):
        return True
    if len(names) > 2 and names in (numbered, ["", *numbered[:-1]]):
        return True
    words = [c for c, cell in enumerate(first) if not is_number(cell) and names[c] not in MISSING]
    if any(is_number(rest[0, column]) for column in words):
        return True
    recurring = sum(first[column] in rest[:, column].tolist() for column in words)
    return not any(map(is_number, first)) and recurring < len(words) / 2


def _find(typed: str, names: Sequence[str], option: str) -> str:
    if (name := _column_name(typed)) in names:
        return name
    if name.isdecimal() and len(name) < 9 and 1 <= int(name) <= len(names):
        return names[int(name) - 1]
    raise InvalidInput(option, f"there is no column {quoted(typed)}. {suggest(name, names[:50])}")


def _label_column(file: str, names: Sequence[str], typed: str | None) -> str:
    if typed:
        return _find(typed, names, "label")
    # Beside an x, y is a coordinate.
    usual = [name for name in names if name in LABELS and (name != "y" or "x" not in names)]
    if len(usual) != 1:
        shown = ", ".join(names if len(names) <= 30 else [*names[:15], "…", *names[-5:]])
        raise InvalidInput(
            file,
            "say which column is the label, by name or by number: --label COLUMN. "
            f"Its columns are {shown[:1000]}.",
        )
    return usual[0]


def _drop_ignored(
    columns: dict[str, Array], label: str, typed: Sequence[str], notes: list[str]
) -> None:
    names = [*columns]
    ignored = {_find(each, names, "ignore") for each in typed} | {*ROW_NAMES} & {names[0], "id"}
    for name in names:
        if name in ignored and name != label:
            del columns[name]
            notes.append(f"Left out: the column {quoted(name) if name else 'without a name'}.")


def _rows_by_split(
    columns: dict[str, Array], label: str, of_files: Array, notes: list[str]
) -> dict[str, Array]:
    """A column `split` can take the place of separate files."""
    if "split" in columns and label != "split":
        named = [SPLITS.get(cell.lower()) for cell in columns["split"].tolist()]
        if None not in named and "train" in named:
            del columns["split"]
            sources = assign(set(filter(None, named)), notes)
            return {split: np.isin(np.array(named), each) for split, each in sources.items()}
    return {split: of_files == split for split in dict.fromkeys(of_files.tolist())}


def _numbers(cells: Array, decimal: Decimal) -> Array:
    plain = plain_numbers(cells) if decimal == "point" else None
    return numbers_of(cells, decimal) if plain is None else plain


def _labels(cells: Array, decimal: Decimal, place: Place) -> Array:
    numbers = _numbers(cells, decimal)
    return numbers if np.isfinite(numbers).all() else names_as_labels(cells.tolist(), place)


def _quantities(name: str, cells: Array, decimal: Decimal, place: Place) -> Array | None:
    """A column's numbers, or None if it holds words."""
    numbers = _numbers(cells, decimal)
    if not (bad := np.flatnonzero(~np.isfinite(numbers))).size:
        return numbers
    fix = f"or leave the column out: --ignore {quoted(name)}"
    if gaps := [row for row in bad.tolist() if cells[row].lower() in MISSING]:
        raise InvalidInput(
            f"{place(gaps[0])}, column {name}",
            f"the value is missing ({len(gaps):,} in this column). Fill them in, {fix}",
        )
    if len(bad) < len(cells) / 2 or all(map(LOOKS_NUMERIC.match, cells[bad[:100]].tolist())):
        raise InvalidInput(
            f"{place(bad[0])}, column {name}",
            f"{quoted(cells[bad[0]])} is not a plain number with a decimal {decimal}. "
            f"Save such cells without units or formats, take them as codes (--categories "
            f"{quoted(name)}), {fix}",
        )
    return None


def _categories(name: str, cells: Array, notes: list[str]) -> Array:
    """Encodes a column of words: two words as 0 and 1, and more as a column for each."""
    words, places = np.unique(np.strings.lower(cells), return_inverse=True)
    if len(words) > min(MOST_CATEGORIES, max(2, len(cells) // 2)):
        raise InvalidInput(
            f"column {name}",
            f"it has {len(words):,} different texts, too many for categories. "
            f"Turn them into numbers, or leave the column out: --ignore {quoted(name)}",
        )
    if len(words) <= 2:
        notes.append(f"The column {quoted(name)} is 1 for {quoted(words[-1])}, and else 0.")
        return np.asarray(places == len(words) - 1, dtype=np.float64)
    counted = map("{} ({:,})".format, map(quoted, words[:12].tolist()), np.bincount(places))
    more = ", …" if len(words) > 12 else ""
    notes.append(f"The column {quoted(name)} is {len(words)} features: {', '.join(counted)}{more}.")
    MemoryBudget().take(
        8 * len(words) * len(cells), f"Leave the column out: --ignore {quoted(name)}"
    )
    return np.eye(len(words))[places]
