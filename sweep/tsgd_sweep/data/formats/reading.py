"""Tells what kind of data a path holds, and has it read."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from tsgd_sweep.contract.datasets import ReadOptions
from tsgd_sweep.data.arrays import Progress, Raw
from tsgd_sweep.data.formats.members import FILE, Member, MemoryBudget, members_of
from tsgd_sweep.data.formats.npz import read_npz
from tsgd_sweep.data.formats.pictures import is_picture, read_pictures
from tsgd_sweep.data.formats.sparse_text import is_sparse_text, read_sparse_text
from tsgd_sweep.data.formats.standard import IDX, read_standard, standard_members
from tsgd_sweep.data.formats.tables.features import LABELS, dataset_of
from tsgd_sweep.data.formats.tables.reading import is_binary_table, table_of
from tsgd_sweep.data.formats.text import decoded
from tsgd_sweep.data.splits import assign, split_named
from tsgd_sweep.errors import InvalidInput, quoted

EXPECTED = (
    "Give a folder or zip of class folders, an .npz, a CSV, Excel, Parquet or LIBSVM file, "
    "CIFAR's tarball, or MNIST's four IDX files."
)
PROSE = re.compile(r"(readme|licen[cs]e).*|.*\.(md|pdf|html|names|json|ya?ml|py|ipynb)")
FEW_PICTURES = 3  # Beside arrays or a table, this many are only illustrations.


def read(
    source: Path,
    options: ReadOptions | None = None,
    progress: Progress = lambda *_: None,
    test: Path | None = None,
    name: str | None = None,
) -> Raw:
    """`test` is a test split that lies elsewhere. `name` is what messages call `source`."""
    options, room = options or ReadOptions(), MemoryBudget()
    skipped: list[str] = []
    with ExitStack() as stack:
        members = _members(source, name or source.name, stack, skipped)
        if test:
            both = {"train": members, "test": _members(test, test.name, stack, skipped)}
            members = [member for item in both.items() for member in _under(*item)]
        if standard := standard_members(members):
            return read_standard(standard, room)
        pictures = sum(map(is_picture, members))
        others = [m for m in members if not is_picture(m) and not PROSE.fullmatch(m.name)]
        if pictures > (FEW_PICTURES if others else 0):
            raw = read_pictures(members, options.size, room, progress)
            return Raw(raw.arrays, raw.notes + skipped)
        if arrays := [member for member in others if member.name.endswith(".npy")]:
            if test:
                raise InvalidInput(
                    "test", "an .npz holds its own test split, as x_test and y_test."
                )
            return read_npz(arrays, room)
        if not others:
            raise InvalidInput(FILE, f"it holds no data set. {EXPECTED}")
        return _read_rows(others, options, room, progress)


def _members(source: Path, name: str, stack: ExitStack, notes: list[str]) -> list[Member]:
    if source.is_file() and re.fullmatch(IDX, source.name):  # It stands for all four.
        beside = sorted(source.parent.glob("*-ubyte*"))
        files = filter(Path.is_file, beside)
        return [member for path in files for member in members_of(path, path.name, stack, notes)]
    return members_of(source, name, stack, notes)


def _under(split: str, members: Sequence[Member]) -> list[Member]:
    """Moves files into a folder named for the split, in place of any folder that they share."""
    depth = 0
    while members and all(
        len(member.parts) > depth + 2 and member.parts[depth] == members[0].parts[depth]
        for member in members
    ):
        depth += 1
    return [Member((split, *member.parts[depth:]), member.opener) for member in members]


def _read_rows(
    members: Sequence[Member], options: ReadOptions, room: MemoryBudget, progress: Progress
) -> Raw:
    by_split = {_split_of(member) if len(members) > 1 else "train": member for member in members}
    if len(by_split) < len(members) or "train" not in by_split:
        raise InvalidInput(
            FILE,
            f"it is not clear which of {quoted([*map(str, members)])} is the data. Give one file, "
            f"or call them train and test. {EXPECTED}",
        )
    notes: list[str] = []
    parts = [(split, by_split[s]) for split, own in assign(by_split, notes).items() for s in own]
    splits = [split for split, _ in parts]
    files = [(str(member), member.read(room)) for _, member in parts]
    if not is_binary_table(files[0][1]) and is_sparse_text(decoded(files[0][1], files[0][0])):
        texts: dict[str, list[tuple[str, str]]] = {}
        for split, (file, content) in zip(splits, files, strict=True):
            texts.setdefault(split, []).append((file, decoded(content, file)))
        raw = read_sparse_text(texts, progress)
    else:
        expected = [options.label] if options.label else set(LABELS) - {"y"}
        raw = dataset_of(table_of(files, options, expected, progress), splits, options)
    raw.notes += notes
    return raw


def _split_of(member: Member) -> str:
    """The split that a file's name stands for. LIBSVM's collection calls a test file NAME.t."""
    if member.parts[0] in ("train", "test"):
        return member.parts[0]
    if re.search(r"\.t(\.(bz2|gz|xz))?$", member.name):
        return "test"
    return split_named(str(member)) or "train"
