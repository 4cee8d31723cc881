"""Reads a data set's four arrays from an .npz, or from what CIFAR's and MNIST's sites serve.

Members are read by name and never unpacked to disk. No pickle gets to run any code.
"""

import gzip
import io
import math
import pickle
import re
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from tsgd_sweep import limits
from tsgd_sweep.errors import InvalidInput, TooLarge, quoted

Array = NDArray[Any]
ARRAYS = ("x_train", "y_train", "x_test", "y_test")
FILE = "data file"
IDX = r"(train|t10k)-(images|labels)[-.]idx[13]-ubyte(?:\.gz)?"
CIFAR_10 = {"train": [f"data_batch_{n}" for n in range(1, 6)], "test": ["test_batch"]}
CIFAR_100 = {"train": ["train"], "test": ["test"]}
KNOWN = re.compile(
    rf"[xy]_(?:train|test)\.npy|{IDX}|(?:data_batch_[1-5]|test_batch|train|test)(?:\.bin)?"
)
EXPECTED = (
    "Give CIFAR's tarball, a folder or zip of MNIST's four IDX files, or a file saved by "
    f"numpy.savez(FILE, {', '.join(f'{name}=…' for name in ARRAYS)})."
)
DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    gzip.BadGzipFile,
    zlib.error,
    struct.error,
    ValueError,
    EOFError,
    MemoryError,
    RuntimeError,  # An encrypted zip, or one of an unknown compression.
)


def read_arrays(source: Path) -> dict[str, Array]:
    try:
        members, others = _known_members(source)
        if any(name.endswith(".npy") for name in members):
            return _from_npy(members, others)
        if any("ubyte" in name for name in members):
            return _from_idx(members)
        if members:
            return _from_cifar({name.removesuffix(".bin"): item for name, item in members.items()})
    except DAMAGE as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise InvalidInput(
            FILE, f"it is damaged, or of another kind ({cause}). {EXPECTED}"
        ) from None
    raise InvalidInput(FILE, f"it holds no data set, only {quoted(others)}. {EXPECTED}")


def files_of(source: Path) -> list[Path]:
    """The files that `source` stands for, if it is a folder or one of MNIST's four files."""
    if source.is_file() and not re.fullmatch(IDX, source.name):
        return []
    folder = source if source.is_dir() else source.parent
    for depth in ("*", "*/*", "*/*/*") if source.is_dir() else ("*-ubyte*",):
        paths = [path for path in sorted(folder.glob(depth)) if KNOWN.fullmatch(path.name.lower())]
        if found := [path for path in paths if path.is_file()]:
            return found
    raise InvalidInput(FILE, f"the folder holds no data set. {EXPECTED}")


def _members(source: Path) -> Iterator[tuple[str, IO[bytes]]]:
    if files := files_of(source):
        for path in files:
            with path.open("rb") as file:
                yield str(path), file
    elif zipfile.is_zipfile(source):
        with zipfile.ZipFile(source) as archive:
            for info in archive.infolist():
                if not info.is_dir():
                    yield info.filename, archive.open(info)
    else:
        with tarfile.open(source) as tar:
            for entry in tar:
                if entry.isfile() and (stream := tar.extractfile(entry)):
                    yield entry.name, stream
            # Only at its very end does gzip compare its checksum.
            while tar.fileobj.read(2**20):
                pass


def _known_members(source: Path) -> tuple[dict[str, bytes], list[str]]:
    members: dict[str, bytes] = {}
    others, room = [], limits.UPLOAD_BYTES
    for path, stream in _members(source):
        name = PurePosixPath(path).name.lower()
        if not KNOWN.fullmatch(name):
            others.append(name)
            continue
        content = io.BytesIO()
        opened = gzip.open(stream) if name.endswith(".gz") else stream  # noqa: SIM115
        while chunk := opened.read(2**22):
            if (room := room - content.write(chunk)) < 0:
                raise TooLarge(FILE, f"it unpacks to more than {limits.UPLOAD_BYTES >> 30} GiB.")
        if members.setdefault(name.removesuffix(".gz"), content.getvalue()) != content.getvalue():
            raise InvalidInput(FILE, f"it holds two different {name}. Give one data set at a time.")
    return members, others


def _require(members: dict[str, Any], names: list[str], others: list[str]) -> None:
    if missing := [name for name in names if name not in members]:
        has = quoted([*members, *others])
        raise InvalidInput(FILE, f"it lacks {', '.join(missing)}, and has {has}. {EXPECTED}")


def _from_npy(members: dict[str, bytes], others: list[str]) -> dict[str, Array]:
    named = {name.removesuffix(".npy"): content for name, content in members.items()}
    _require(named, list(ARRAYS), others)
    return {name: np.load(io.BytesIO(named.pop(name)), allow_pickle=False) for name in ARRAYS}


def _from_idx(members: dict[str, bytes]) -> dict[str, Array]:
    matches = {re.fullmatch(IDX, name): content for name, content in members.items()}
    named = {f"{match[1]}-{match[2]}": content for match, content in matches.items() if match}
    files = ["train-images", "train-labels", "t10k-images", "t10k-labels"]
    _require(named, files, [])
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
    _require(members, [*layout["train"], *layout["test"]], [])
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
