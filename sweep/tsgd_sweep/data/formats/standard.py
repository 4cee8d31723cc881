"""Reads what CIFAR's and MNIST's sites serve. No pickle gets to run any code."""

import io
import math
import pickle
import re
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from tsgd_sweep.data.arrays import Array, Raw
from tsgd_sweep.data.formats.members import FILE, Member, MemoryBudget
from tsgd_sweep.errors import InvalidInput, quoted

ARRAYS = ("x_train", "y_train", "x_test", "y_test")
IDX = r"(train|t10k)-(images|labels)[-.]idx[13]-ubyte(?:\.gz)?"
CIFAR_10 = {"train": [f"data_batch_{n}" for n in range(1, 6)], "test": ["test_batch"]}
CIFAR_100 = {"train": ["train"], "test": ["test"]}
NAMES = re.compile(rf"{IDX}|(?:data_batch_[1-5]|test_batch|train|test)(?:\.bin)?")


def standard_members(members: Sequence[Member]) -> list[Member]:
    found = [member for member in members if NAMES.fullmatch(member.name)]
    if any(member.name not in ("train", "test") for member in found):
        return found
    for member in found:  # Those two could be anybody's text files.
        with member.open() as stream:
            return found if stream.read(1) == pickle.PROTO else []
    return []


def read_standard(members: Sequence[Member], room: MemoryBudget) -> Raw:
    contents: dict[str, bytes] = {}
    for member in members:
        name, content = re.sub(r"\.(gz|bin)$", "", member.name), member.read(room)
        if contents.setdefault(name, content) != content:
            raise InvalidInput(FILE, f"it holds two different {name}. Give one data set at a time.")
    try:
        return Raw((_from_idx if any("ubyte" in n for n in contents) else _from_cifar)(contents))
    except (ValueError, struct.error) as error:
        raise InvalidInput(FILE, f"it is damaged ({error}).") from None


def _require(members: dict[str, bytes], names: list[str]) -> None:
    if missing := [name for name in names if name not in members]:
        raise InvalidInput(FILE, f"it lacks {', '.join(missing)}, and has {quoted([*members])}.")


def _from_idx(members: dict[str, bytes]) -> dict[str, Array]:
    matches = {re.fullmatch(IDX, name): content for name, content in members.items()}
    named = {f"{match[1]}-{match[2]}": content for match, content in matches.items() if match}
    files = ["train-images", "train-labels", "t10k-images", "t10k-labels"]
    _require(named, files)
    arrays = {}
    for name, file in zip(ARRAYS, files, strict=True):
        zero, kind, rank = struct.unpack_from(">HBB", named[file])
        if (zero, kind) != (0, 8):
            raise ValueError(f"{file} is not an IDX file of bytes")
        shape = struct.unpack_from(f">{rank}I", named[file], 4)
        values = np.frombuffer(named[file], np.uint8, offset=4 + 4 * rank)
        if len(values) != math.prod(shape):
            raise ValueError(f"{file} has {len(values)} values, not the {shape} that it declares")
        arrays[name] = values.reshape(shape)
    return arrays


def _from_cifar(members: dict[str, bytes]) -> dict[str, Array]:
    layout = CIFAR_100 if members.keys() & {"train", "test"} else CIFAR_10
    _require(members, [*layout["train"], *layout["test"]])
    arrays = {}
    for split, names in layout.items():
        batches = [_cifar_batch(members[name], name, layout is CIFAR_100) for name in names]
        pixels, labels = map(np.concatenate, zip(*batches, strict=True))
        arrays[f"x_{split}"] = pixels.reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
        arrays[f"y_{split}"] = labels
    return arrays


def _cifar_batch(content: bytes, name: str, hundred: bool) -> tuple[Array, Array]:
    # The binary version has rows of a label (coarse, then fine, for CIFAR-100) and the pixels.
    # No label is as high as the byte that a pickle starts with.
    if content[:1] != pickle.PROTO:
        rows = np.frombuffer(content, np.uint8).reshape(-1, 1 + hundred + 3072)
        return rows[:, -3072:], rows[:, -3073]
    try:
        batch = _DataOnly(io.BytesIO(content), encoding="bytes").load()
        labels = np.array(batch[b"fine_labels" if hundred else b"labels"], dtype=np.int64)
        return np.frombuffer(batch[b"data"].state[-1], np.uint8).reshape(len(labels), 3072), labels
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise ValueError(f"{name} is not a CIFAR batch: {error}") from None


class _Inert:
    """Stands in for NumPy's classes, and only keeps the bytes that a pickle hands it."""

    def __init__(self, *_: object) -> None:
        self.state: Any = None

    def __setstate__(self, state: object) -> None:
        self.state = state


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] != "numpy" or name not in ("_reconstruct", "ndarray", "dtype"):
            raise pickle.UnpicklingError(f"it names the code {module}.{name}")
        return _Inert
