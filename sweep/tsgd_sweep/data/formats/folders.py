"""Tells from their paths which split and which class images belong to."""

from collections import defaultdict
from collections.abc import Sequence

from tsgd_sweep.data.formats.members import FILE, Member
from tsgd_sweep.data.splits import split_named
from tsgd_sweep.errors import InvalidInput, quoted

Folders = dict[str, list[Member]]
NO_CLASSES = "its images are not in two or more class folders, as in cat/1.png and dog/2.png."


def classes_by_split(pictures: Sequence[Member]) -> dict[str, list[tuple[str, Member]]]:
    """Sorts images into splits and classes, and leaves out those that have no class."""
    depth, top = _parting(pictures, 0)
    splits = {folder: split_named(folder) for folder in top}
    # With no test folder beside it, one called train is the class of railway trains.
    if "train" not in splits.values() or not {"val", "test"} & {*splits.values()}:
        return {"train": _labelled(_checked(depth, top))}
    inside: defaultdict[str, list[Member]] = defaultdict(list)
    for folder, split in splits.items():
        inside[split or ""] += top[folder]
    classes = _checked(*_parting(inside["train"], depth + 1))
    found = {"train": _labelled(classes)}
    for split in {"val", "test"} & inside.keys():
        # It may have a single class, or, as in competitions, no labels at all.
        known = [
            (label, member)
            for member in inside[split]
            for label in [part for part in member.parts[depth + 1 : -1] if part in classes][:1]
        ]
        if labelled := _labelled(_parting(inside[split], depth + 1)[1]) or known:
            found[split] = labelled
    return found


def _below(members: Sequence[Member], depth: int) -> Folders:
    folders = defaultdict(list)
    for member in members:
        if len(member.parts) > depth + 1:
            folders[member.parts[depth]].append(member)
    return folders


def _parting(members: Sequence[Member], depth: int) -> tuple[int, Folders]:
    """The first level from `depth` on that has several folders. There may be none."""
    while len(folders := _below(members, depth)) == 1:
        (members,), depth = folders.values(), depth + 1
    return depth, folders


def _checked(depth: int, folders: Folders) -> Folders:
    """Folders that repeat another's subfolders are more likely copies or splits than classes."""
    if not folders:
        raise InvalidInput(FILE, NO_CLASSES)
    seen: dict[frozenset[str], str] = {}
    for name, members in folders.items():
        inner = frozenset(_parting(members, depth + 1)[1])
        repeats = seen.setdefault(inner, name) != name or inner <= folders.keys()
        if inner and (repeats or split_named(name) == "train"):
            raise InvalidInput(
                FILE,
                f"the classes could be {quoted(sorted(folders))}, or {quoted(sorted(inner))} in "
                f"{quoted(name)}. Give the folder that holds them, or move the images into them.",
            )
    return folders


def _labelled(folders: Folders) -> list[tuple[str, Member]]:
    return [(label, member) for label, members in folders.items() for member in members]
