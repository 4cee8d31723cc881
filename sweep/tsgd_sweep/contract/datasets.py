"""What is known of a data set without loading it."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from tsgd_sweep import limits

Target = Literal["classes", "number"]
Decimal = Literal["point", "comma"]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Dataset(BaseModel, frozen=True):
    name: str
    train: int
    test: int
    shape: tuple[int, ...] = Field(description="Height, width and channels; or a table's features")
    classes: int = Field(description="0 where the label is a quantity")
    named_classes: bool = Field(default=False, description="Its labels are names, not numbers")
    split_made: bool = Field(default=False, description="Its file had no test split")
    digest: Digest | None = Field(default=None, description="An added data set's SHA-256")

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


class DatasetView(Dataset, frozen=True):
    nonzeros: int | None = Field(default=None, description="If it is sparse")
    counts: list[ClassCount] = Field(default=[], description="In the order of the classes' numbers")
    notes: list[str] = Field(default=[], description="What was decided in reading it")


class ReadOptions(BaseModel, extra="forbid"):
    """The user's answers to what a data file leaves open."""

    label: str | None = Field(default=None, description="A CSV's label column, by name or number")
    ignore: list[str] = Field(default=[], description="A CSV's columns to leave out")
    categories: list[str] = Field(default=[], description="A CSV's columns that are not numbers")
    header: bool | None = Field(default=None, description="Whether a CSV's first row is one")
    decimal: Decimal | None = Field(default=None, description="A CSV's decimal mark")
    target: Target | None = Field(default=None, description="What a table's labels are")
    size: int | None = Field(
        default=None, ge=1, le=limits.IMAGE_SIDE, description="The side to scale images to"
    )
