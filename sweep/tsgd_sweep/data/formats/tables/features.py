"""Makes a data set of a table: gives each column its role, and encodes the features as numbers."""

from collections.abc import Sequence

import numpy as np

from tsgd_sweep.contract.datasets import ColumnView, ReadOptions, Role, Target
from tsgd_sweep.contract.parameters import parse_text
from tsgd_sweep.data.arrays import Array, Feature, Layout, Raw
from tsgd_sweep.data.formats.members import MemoryBudget
from tsgd_sweep.data.formats.tables.columns import FEW_CODES, Column
from tsgd_sweep.data.formats.tables.identifiers import follows_the_classes, why_identifier
from tsgd_sweep.data.formats.tables.numerals import CURRENCIES, NOT_A_NUMBER, written
from tsgd_sweep.data.formats.tables.reading import Table
from tsgd_sweep.data.formats.text import TEXT, categories_of, folded, printable
from tsgd_sweep.data.splits import SPLITS, assign
from tsgd_sweep.errors import InvalidInput, quoted

LABELS = ("label", "labels", "class", "target", "y")
MOST_CATEGORIES = 100
EXAMPLES, EXAMPLE_LENGTH, EXAMPLE_ROWS = 4, 30, 1_000
FEW_WORDS = 0.2  # Labels with a smaller share of words are numbers, and the words are mistakes.


class Unsettled(InvalidInput):
    """A table that needs an option before it can be added, with all that was understood of it."""

    columns: Sequence[ColumnView] = ()


def dataset_of(table: Table, splits: Sequence[str], options: ReadOptions) -> Raw:
    """`splits` says to which split each of the table's files belongs."""
    encoder = _Encoder(table, options)
    try:
        return encoder.encode(np.repeat(splits, table.sizes))
    except InvalidInput as error:
        unsettled = Unsettled(*error.args)
        unsettled.columns = encoder.described()
        raise unsettled from None


class _Encoder:
    """It describes every column before it asks its first question, so that a preview is whole."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self._table, self._options = table, options
        # An option that names no column is a plain error, and no question about the table.
        self._ignored = {table.column(each, "ignore").number for each in options.ignore}
        self._kept = {table.column(each, "keep").number for each in options.keep}
        self._forced = {table.column(each, "categories").number for each in options.categories}
        self._named_label = table.column(options.label, "label") if options.label else None
        self._notes = table.notes
        self._questions: list[InvalidInput] = []
        self._room = MemoryBudget()
        self._rows = np.arange(sum(table.sizes))  # Those that have a label.
        self._views = {
            column.number: _view(column, "feature")
            for column in table.columns
            if column.heading or column.type != "empty"
        }

    def described(self) -> list[ColumnView]:
        return list(self._views.values())

    def encode(self, of_files: Array) -> Raw:
        table, ignored, forced = self._table, self._ignored, self._forced
        kept = forced | self._kept
        label, y = self._label()
        others = [table.columns[n - 1] for n in self._views if not label or n != label.number]
        masks = self._split([c for c in others if c.number not in ignored | kept], of_files)
        training = masks["train"]
        blocks: list[Array] = []
        features: list[Feature] = []
        for column in others:
            view = self._views[column.number]
            if column.number in ignored:
                view.role, view.reason = "left out", "as asked"
            elif column.type == "empty":
                self._left_out(column, "it is empty")
            if view.role != "feature":
                continue
            try:
                values = column.values()
                if column.number not in kept and self._leave_out(column, values, y, training):
                    continue
                block, own = self._encoded(column, values[self._rows], column.number in forced)
            except InvalidInput as question:
                self._ask(column, question)
            else:
                blocks.append(block)
                features += own
        if self._questions:
            raise self._questions[0]
        if not blocks:
            raise InvalidInput(
                "features", "no column is left beside the label. To use one: --keep COLUMN"
            )
        x = np.column_stack(blocks)
        arrays: dict[str, Array] = {}
        self._note_gaps()
        for split, mask in masks.items():
            if (rows := mask[self._rows]).any():
                arrays |= {f"x_{split}": x[rows], f"y_{split}": y[rows]}
        if "x_train" not in arrays:
            raise InvalidInput("labels", "no training row has one.")
        is_amount = label is not None and label.unit in [*CURRENCIES, "%"]
        target: Target | None = "number" if is_amount and y.dtype.kind == "f" else None
        return Raw(arrays, self._notes, Layout(features, self.described(), target))

    def _ask(self, column: Column, question: InvalidInput) -> None:
        self._questions.append(question)
        self._views[column.number].question = str(question)

    def _label(self) -> tuple[Column | None, Array]:
        """The label's column, and the labels of the rows that have one."""
        unknown = np.arange(len(self._rows))
        if not (column := self._label_column()):
            return None, unknown
        if _are_names(column, self._options.target):
            column = column.as_text()
        view = self._views[column.number] = _view(column, "label")
        try:
            values = column.values()
        except InvalidInput as question:
            self._ask(column, question)
            return column, unknown
        self._notes.insert(0, f"The label is {_named(column)}.")
        self._rows = np.flatnonzero(present := _present(values))
        if not self._rows.size:
            raise InvalidInput("label", f"{_named(column)} is empty. Name another.")
        if view.missing:
            first = self._table.place(int(present.argmin()))
            self._notes.append(
                f"Left out for having no label: {view.missing:,} of {len(values):,} rows. "
                f"The first is {first}."
            )
        if column.numbers is not None:
            return column, values[present]
        names, places = self._categories(column, values[present])
        _, firsts, sizes = np.unique(places, return_index=True, return_counts=True)
        wheres = [self._table.place(row) for row in self._rows[firsts].tolist()]
        for name, where in zip(names, wheres, strict=True):
            parse_text(name, f"{where}, its label")
        self._notes += [
            f"The class {quoted(names[index])} has only one row: {wheres[index]}."
            for index in np.flatnonzero(sizes == 1)[:5]
        ]
        self._notes += [
            f"{quoted(name)} is taken as a class. If it marks a missing label: --missing {name}"
            for name in names
            if name in NOT_A_NUMBER and not (name == "-" and "+" in names)
        ]
        return column, np.array(names)[places]

    def _label_column(self) -> Column | None:
        table = self._table
        if self._named_label:
            return self._named_label
        names = {folded(column.heading or ""): column for column in table.columns}
        # Beside an x, y is a coordinate.
        usual = [name for name in names if name in LABELS and (name != "y" or "x" not in names)]
        if len(usual) == 1:
            return names[usual[0]]
        every = [table.columns[number - 1].heading or str(number) for number in self._views]
        shown = ", ".join(every if len(every) <= 30 else [*every[:15], "…", *every[-5:]])
        self._questions.append(
            InvalidInput(
                table.sheets[0].file,
                "say which column is the label, by name or by number: --label COLUMN. "
                f"Its columns are {shown[:1000]}. {' '.join(table.notes)}".rstrip(),
            )
        )
        return None

    def _split(self, columns: Sequence[Column], of_files: Array) -> dict[str, Array]:
        """A mask of each split's rows. A column `split` can take the place of separate files."""
        for column in columns:
            if folded(column.name) == "split":
                named = [SPLITS.get(cell.lower(), "") for cell in column.texts()]
                if all(named) and "train" in named:
                    self._views[column.number].role = "split"
                    sources = assign(set(named), self._notes)
                    return {split: np.isin(named, each) for split, each in sources.items()}
        return {split: of_files == split for split in dict.fromkeys(of_files.tolist())}

    def _leave_out(self, column: Column, values: Array, y: Array, training: Array) -> bool:
        """`values` are those of all rows, and `y` those of the rows with a label."""
        rows = training & _present(values)  # A test file may count its rows from 1 again.
        dates = "it holds dates" if column.type == "date" else None
        if reason := dates or why_identifier(column.heading, column.number, values[rows]):
            self._left_out(column, reason, f" To use it: --keep {column.option}")
            return True
        labelled = rows[self._rows]
        seen = values[self._rows[labelled]]
        if column.numbers is not None and follows_the_classes(seen, y[labelled]):
            doubt = (
                f"the rows are in order of {_named(column)} and of their class. If it is a "
                f"sample's number or time, it gives the label away: --ignore {column.option}"
            )
            if (seen % 1 == 0).all():
                self._views[column.number].role = "undecided"
                raise InvalidInput(
                    "features", f"{doubt}. If it is a measurement: --keep {column.option}"
                )
            self._notes.append(f"Caution: {doubt}")
        return False

    def _left_out(self, column: Column, reason: str, advice: str = "") -> None:
        view = self._views[column.number]
        view.role, view.reason = "left out", reason
        self._notes.append(f"Left out: {_named(column)}, since {reason}.{advice}")

    def _encoded(self, column: Column, values: Array, forced: bool) -> tuple[Array, list[Feature]]:
        """Numbers stay one feature. Two categories become 0 and 1, and more a feature each."""
        view = self._views[column.number]
        view.missing = int((~_present(values)).sum())
        if column.numbers is not None:
            return values, [Feature(column.name)]
        names, places = self._categories(column, values)
        fix = f"leave the column out: --ignore {column.option}"
        if len(names) > MOST_CATEGORIES and not forced:
            raise InvalidInput(
                f"column {column.heading or column.number}",
                f"it has {len(names):,} different texts, and each would be a feature. Allow that "
                f"with --categories {column.option}, or {fix}",
            )
        used = range(len(names))[-1:] if len(names) <= 2 else range(len(names))
        view.encoding = (
            f"{len(names):,} features" if len(used) > 1 else f"1 for {_short(names[-1])}"
        )
        self._room.take(8 * len(used) * len(values), f"Give less, or {fix}")
        block = (places[:, None] == np.array(used)).astype(np.float64)
        return block, [Feature(column.name, names[index]) for index in used]

    def _categories(self, column: Column, texts: Array) -> tuple[list[str], Array]:
        notes: list[str] = []
        found = categories_of(texts.tolist(), notes, is_exact=column.number in self._forced)
        self._notes += [f"{n} To keep them apart: --categories {column.option}" for n in notes]
        return found

    def _note_gaps(self) -> None:
        features = [view for view in self.described() if view.role == "feature" and view.missing]
        for numeric, words in (
            (True, "Missing numbers, each filled with its column's mean over the rows trained on"),
            (False, "Missing texts, which are a category of their own"),
        ):
            if counts := [view.missing for view in features if (view.type == "number") == numeric]:
                columns = f"{len(counts):,} column{'s' if counts[1:] else ''}"
                self._notes.append(f"{words}: {sum(counts):,} in {columns}.")


def _are_names(label: Column, target: Target | None) -> bool:
    """Whether labels that look like numbers are the names of classes, such as 4G and 5G."""
    if label.numbers is None:
        return label.odd_share > (0 if target == "classes" else FEW_WORDS)
    distinct = np.unique(label.numbers[_present(label.numbers)])
    are_whole = bool((distinct % 1 == 0).all())
    if target:
        return target == "classes" and (bool(label.unit) or not are_whole)
    return label.unit.isalpha() and are_whole and len(distinct) <= FEW_CODES


def _named(column: Column) -> str:
    return f"the column {quoted(column.heading)}" if column.heading else column.name


def _present(values: Array) -> Array:
    return np.asarray(values != "" if values.dtype == TEXT else ~np.isnan(values))


def _view(column: Column, role: Role) -> ColumnView:
    if column.numbers is None:
        texts = column.texts()
        missing = texts.count("")
        examples = list(dict.fromkeys(filter(None, texts[:EXAMPLE_ROWS])))[:EXAMPLES]
    else:
        present = column.numbers[_present(column.numbers)]
        missing = len(column.numbers) - len(present)
        examples = written(np.array([*dict.fromkeys(present[:EXAMPLE_ROWS].tolist())][:EXAMPLES]))
    return ColumnView(
        number=column.number,
        name=column.name,
        role=role,
        type=column.type,
        decimal=column.decimal,
        unit=column.unit,
        missing=missing,
        examples=[_short(text) for text in examples],
    )


def _short(text: str) -> str:
    text = printable(text[: 10 * EXAMPLE_LENGTH])
    return text if len(text) <= EXAMPLE_LENGTH else f"{text[: EXAMPLE_LENGTH - 1]}…"
