"""Reads arrays that NumPy saved, under the names that people give them."""

import io
import math
import re
import tokenize
from collections.abc import Sequence

import numpy as np
from pydantic import ValidationError

from tsgd_sweep.contract.protocol import storable
from tsgd_sweep.data.arrays import LAYOUT, Array, Layout, Raw, Rows, stacked, with_sparse
from tsgd_sweep.data.formats.members import FILE, Member, MemoryBudget
from tsgd_sweep.data.splits import SPLITS, assign
from tsgd_sweep.errors import InvalidInput, quoted

ROLES = dict.fromkeys(("x", "images", "data", "features", "inputs"), "x") | dict.fromkeys(
    ("y", "labels", "label", "targets", "target"), "y"
)
UNNAMED = {"arr_0": "x", "arr_1": "y"}
EXPECTED = "Save it as numpy.savez(FILE, x=…, y=…), or with x_train, y_train, x_test and y_test."


def read_npz(members: Sequence[Member], room: MemoryBudget) -> Raw:
    wanted = {member.name.removesuffix(".npy"): member for member in members}
    if wanted.keys() == UNNAMED.keys():
        wanted = {UNNAMED[name]: member for name, member in wanted.items()}
    notes = _notes(wanted.pop("notes"), room) if "notes" in wanted else []
    layout = _layout(wanted.pop("layout"), room) if "layout" in wanted else None
    used = {name for name in wanted if _role(name) or re.match(r"x_(train|test)_", name)}
    try:
        arrays = with_sparse({name: _load(wanted[name], room) for name in sorted(used)})
    except (ValueError, TypeError) as error:
        raise InvalidInput(FILE, f"its sparse matrix is damaged ({error}).") from None
    parts: dict[str, dict[str, Rows]] = {"train": {}}
    for name, array in arrays.items():
        if found := _role(name):
            role, split = found
            if parts.setdefault(split, {}).setdefault(role, array) is not array:
                raise InvalidInput(name, f"another array could be {role}_{split} too. {EXPECTED}")
    has = f"It has {quoted(sorted(wanted))}. {EXPECTED}"
    for split, part in parts.items():
        if missing := [f"{role}_{split}" for role in "xy" if role not in part]:
            raise InvalidInput(FILE, f"it lacks {' and '.join(missing)}. {has}")
    if unused := sorted(wanted.keys() - used):
        notes.append(f"Left out: {quoted(unused)}.")
    raw = Raw({}, notes, layout)
    for split, sources in assign(parts, raw.notes).items():
        for role in "xy":
            first, *more = (parts[source][role] for source in sources)
            if any(other.shape[1:] != first.shape[1:] or not other.ndim for other in more):
                raise InvalidInput(f"{role}_val", f"its shape differs from {role}_train's.")
            raw.arrays[f"{role}_{split}"] = stacked(first, *more) if more else first
    return raw


def _notes(member: Member, room: MemoryBudget) -> list[str]:
    """The notes that a client added when it read the original files."""
    return [storable(str(note), 1000) for note in _load(member, room).ravel()[:1000].tolist()]


def _layout(member: Member, room: MemoryBudget) -> Layout | None:
    """What a client understood of a table's columns. None if a user's own array has that name."""
    try:
        return LAYOUT.validate_json(_load(member, room).tobytes())
    except ValidationError:
        return None


def _role(name: str) -> tuple[str, str] | None:
    """Whether an array is x or y, and its split, from a name such as x_test or test_images."""
    words = re.split(r"[_-]", name)
    roles, splits = ([known[w] for w in words if w in known] for known in (ROLES, SPLITS))
    if len(roles) != 1 or len(words) != 1 + len(splits):
        return None
    return roles[0], splits[0] if splits else "train"


def _load(member: Member, room: MemoryBudget) -> Array:
    stream, npy = io.BytesIO(content := member.read(room)), np.lib.format
    try:
        is_first = npy.read_magic(stream) == (1, 0)
        header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
        shape, by_column, kind = header(stream)
        if kind.hasobject:
            raise InvalidInput(
                str(member), "it holds Python objects. Save numbers, or names as .astype(str)."
            )
        # np.load would copy it, and believe any size that its header claims.
        values = np.frombuffer(content, kind, math.prod(shape), stream.tell())
        return values.reshape(shape, order="F" if by_column else "C")
    except (ValueError, OverflowError, SyntaxError, tokenize.TokenError) as error:
        raise InvalidInput(str(member), f"it is damaged ({error}).") from None
