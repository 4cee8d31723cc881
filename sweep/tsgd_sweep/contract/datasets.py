"""What is known of a data set without loading it."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from tsgd_sweep import limits

Target = Literal["classes", "number"]
Decimal = Literal["point", "comma"]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
ColumnType = Literal["number", "text", "date", "empty"]
Role = Literal["label", "feature", "split", "left out", "undecided"]


class Dataset(BaseModel, frozen=True):
    name: str
    train: int
    test: int
    shape: tuple[int, ...] = Field(description="Height, width and channels; or a table's features")
    classes: int = Field(description="0 where the label is a quantity")
    named_classes: bool = Field(default=False, description="Its labels are names, not numbers")
    split_made: bool = Field(default=False, description="Its file had no test split")
    digest: Digest | None = Field(default=None, description="An added data set's SHA-256")
    from_columns: bool = Field(default=False, description="It was read from CSV, Excel or Parquet")
    is_misnamed: bool = Field(default=False, description="It has a standard name, but other data")
    majority: float | None = Field(
        default=None, description="The largest class's share of the file's training rows"
    )
    test_majority: float | None = Field(default=None, description="That class's of the test rows")

    @property
    def given_rows(self) -> int:
        """How many training rows its file had, before any test split was made from them."""
        return self.train + self.test * self.split_made

    def is_sized_like(self, other: "Dataset") -> bool:
        sizes = {"train", "test", "shape", "classes"}
        return self.model_dump(include=sizes) == other.model_dump(include=sizes)


class ClassCount(BaseModel):
    label: str
    train: int
    test: int


class ColumnView(BaseModel):
    """How one column of a table was understood."""

    number: int = Field(description="Its place in the file, from 1")
    name: str
    role: Role
    type: ColumnType = Field(description="As a feature, text stands for categories")
    decimal: Decimal | None = Field(default=None, description="If its numbers have a mark")
    unit: str = Field(default="", description="What was taken off each number, such as % or $")
    missing: int = Field(default=0, description="How many of its cells are missing")
    examples: list[str] = Field(default=[], description="Its first different values, as read")
    encoding: str = Field(default="", description="Which features its categories became")
    reason: str = Field(default="", description="Why it was left out")
    question: str | None = Field(default=None, description="What an option must settle")


class DatasetView(Dataset, frozen=True):
    nonzeros: int | None = Field(default=None, description="If it is sparse")
    bare_digest: Digest | None = Field(
        default=None, description="A table's SHA-256 without its features' names, as in 0.1.0"
    )
    counts: list[ClassCount] = Field(default=[], description="In the order of the classes' numbers")
    notes: list[str] = Field(default=[], description="What was decided in reading it")
    columns: list[ColumnView] = Field(default=[], description="Of a CSV, Excel or Parquet file")


class DatasetPreview(BaseModel):
    """What adding a file would do. It has either a data set or a question."""

    columns: list[ColumnView]
    dataset: DatasetView | None = None
    question: str | None = Field(default=None, description="The first thing left to settle")


def _columns(description: str) -> list[str]:
    return Field(default=[], description=description)


class TableOptions(BaseModel, extra="forbid"):
    """How to read a table's cells. A column is given by its name or its number, and #3 is the
    third column even if another is called 3."""

    sheet: str | None = Field(default=None, description="A workbook's sheet, by name or number")
    start: int | None = Field(default=None, ge=1, description="The line at which the table starts")
    header: bool | None = Field(default=None, description="Whether the first row names the columns")
    categories: list[str] = _columns("Columns that are not numbers, though they look so")
    missing: list[str] = Field(default=[], description="More values that mark a missing cell")
    decimal: Decimal | None = Field(default=None, description="For columns that fit both marks")
    decimal_point: list[str] = _columns("Columns whose decimal mark is the point")
    decimal_comma: list[str] = _columns("Columns whose decimal mark is the comma")


class ReadOptions(TableOptions, extra="forbid"):
    """The user's answers to what a data file leaves open."""

    label: str | None = Field(default=None, description="The column that holds the labels")
    ignore: list[str] = _columns("Columns to leave out")
    keep: list[str] = _columns("Columns that are features, though they look like identifiers")
    target: Target | None = Field(default=None, description="What a table's labels are")
    size: int | None = Field(
        default=None, ge=1, le=limits.IMAGE_SIDE, description="The side to scale images to"
    )
