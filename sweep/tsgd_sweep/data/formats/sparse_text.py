"""Reads LIBSVM's sparse text format: a label, then index:value pairs."""

import io
import itertools
import re
from collections.abc import Mapping

import numpy as np

from tsgd_sweep import limits
from tsgd_sweep.data.arrays import Array, Progress, Raw, Rows, stacked
from tsgd_sweep.data.formats.text import MISSING, Place, categories_of, lines_of, plain_numbers
from tsgd_sweep.errors import InvalidInput, quoted

AT_A_TIME = 5_000
SIGN = re.compile(
    r'"?[^\s,;]+(,\d+)*[\s,;]+"?(qid:\d+\s+)?\d+:[^\s:]+([\s,;"]+\d+:[^\s:]+|[\s,;"]*(#|$))'
)


def is_sparse_text(text: str) -> bool:
    """Whether it is LIBSVM text. A CSV's line may look so by chance, but its header does not."""
    lines = (line.strip() for line in itertools.islice(lines_of(text), 200))
    telling = (line for line in lines if re.search(r"[\s,;]", line) and not line.startswith("#"))
    first, second, *_ = *itertools.islice(telling, 2), "", ""
    return bool(SIGN.match(first) or re.match(r"\S+(\s+\d+:[^\s:]+){2}", second))


def read_sparse_text(files: Mapping[str, list[tuple[str, str]]], progress: Progress) -> Raw:
    """`files` has the names and texts of each split."""
    raw = Raw({})
    read = {
        split: [_read(*file, progress, raw.notes) for file in each] for split, each in files.items()
    }
    matrices = [x for parts in read.values() for x, _ in parts]
    from_zero = any((x.indices == 0).any() for x in matrices)
    raw.notes += ["Its indices start at 0, so in a model each is one higher."] * from_zero
    _widen(matrices, least=2)
    for split, parts in read.items():
        x = stacked(*(x for x, _ in parts))
        raw.arrays[f"x_{split}"] = x if from_zero else x[:, 1:]
        raw.arrays[f"y_{split}"] = np.concatenate([y for _, y in parts])
    return raw


def _read(file: str, text: str, progress: Progress, notes: list[str]) -> tuple[Rows, Array]:
    numbers, labels, rows = [], [], []
    for number, line in enumerate(lines_of(text), 1):
        if words := line.partition("#")[0].replace("−", "-").strip(" \t\r\n\x1a").split(None, 1):
            numbers.append(number)
            labels.append(words[0])
            rows.append("".join(words[1:]))

    def place(row: int) -> str:
        return f"{file}, line {numbers[row]}"

    for row, label in enumerate(labels):
        if re.search(r'[:,;"]', label):
            raise InvalidInput(
                place(row),
                f"it starts with {quoted(label)}. Expected one label, then index:value pairs, "
                "with spaces or tabs between them and no commas, semicolons or quotes.",
            )
    parts = []
    for start in range(0, len(rows), AT_A_TIME):
        progress(f"Reading {file}", start, len(rows))
        try:
            parts.append(_parse(rows[start : start + AT_A_TIME]))
        except (ValueError, OverflowError):
            raise _first_fault(rows, start, place) from None
    if not parts:
        raise InvalidInput(file, "it has no rows.")
    _widen(parts)
    y = plain_numbers(labels)
    return stacked(*parts), _names(labels, place, notes) if y is None else y


def _names(labels: list[str], place: Place, notes: list[str]) -> Array:
    """Reads labels as the names of classes, unless one is missing or is a mistyped number."""
    words = [row for row, label in enumerate(labels) if plain_numbers([label]) is None]
    for row in words:
        if labels[row] in MISSING or len(words) < len(labels) / 5:
            problem = "is missing" if labels[row] in MISSING else "is not a number, as most are"
            raise InvalidInput(
                place(row), f"its label {quoted(labels[row])} {problem}. Mend or remove the line."
            )
    names, places = categories_of(labels, notes)
    return np.array(names)[places]


def _widen(matrices: list[Rows], least: int = 0) -> None:
    """Gives each matrix as many columns as the widest has."""
    width = max(least, *(x.shape[1] for x in matrices))
    for x in matrices:
        x.resize(x.shape[0], width)


def _parse(rows: list[str]) -> Rows:
    from sklearn.datasets import load_svmlight_file  # Late: it takes most of a second.

    content = "".join(f"0 {row}\n" for row in rows).encode()
    x = load_svmlight_file(io.BytesIO(content), zero_based=True)[0]
    if not np.isfinite(x.data).all():
        raise ValueError("a value is not finite")
    if x.shape[1] > limits.FEATURES:
        raise ValueError(f"an index is above {limits.FEATURES:,}")
    return x


def _first_fault(rows: list[str], start: int, place: Place) -> InvalidInput:
    for row in range(start, len(rows)):
        try:
            _parse([rows[row]])
        except (ValueError, OverflowError) as error:
            pairs = rows[row].split()
            odd = [
                p for p in pairs if not re.fullmatch(r"(\d+|qid):[-+]?[\d.]+(e[-+]?\d+)?", p, re.I)
            ]
            cause = f"{quoted(odd[0])} is not index:value" if odd else str(error).rstrip(".")
            return InvalidInput(
                place(row), f"{cause}. Write it like 1:0.5 7:-2, with rising indices."
            )
    raise AssertionError("rows that fail together each passed alone")
