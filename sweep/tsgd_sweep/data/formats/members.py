"""The files of a folder, a zip or a tarball, or one file by itself. None is unpacked to disk."""

import bisect
import bz2
import functools
import gzip
import io
import itertools
import lzma
import os
import posixpath
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import psutil

from tsgd_sweep import limits
from tsgd_sweep.errors import InvalidInput, TooLarge, quoted

FILE = "data file"
COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7z": lzma.open,
}
# RuntimeError is an encrypted zip, or one of an unknown compression.
DAMAGE = (zipfile.BadZipFile, tarfile.TarError, lzma.LZMAError, zlib.error, EOFError, RuntimeError)
CLUTTER = ("__macosx", "thumbs.db", "desktop.ini")

MOST_LINKS = 40  # In a chain, as on Linux.
WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}

# A path, with a function that opens the file. A folder's path ends in a slash. It has no such
# function, and neither has a link that leads to nothing in its archive.
Entries = Iterator[tuple[str, Callable[[], IO[bytes]] | None]]


class MemoryBudget:
    """How much may still be unpacked. Reading takes up to three copies of it in memory."""

    def __init__(self) -> None:
        self._size = self._left = min(limits.UPLOAD_BYTES, psutil.virtual_memory().available // 3)

    def take(self, size: int, fix: str = "Give less at a time.") -> None:
        self._left -= size
        if self._left < 0:
            most = f"{self._size / 2**30:.1f} GiB"
            raise TooLarge(
                FILE, f"it unpacks to more than the {most} that there is room for. {fix}"
            )


@dataclass(frozen=True, slots=True)
class Member:
    parts: tuple[str, ...]
    opener: Callable[[], IO[bytes]]

    @property
    def name(self) -> str:
        return self.parts[-1].lower()

    def __str__(self) -> str:
        return "/".join(self.parts)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Opens the file, and decompresses it if it is gzip, bzip2 or xz."""
        try:
            with self.opener() as stream:
                unpack = COMPRESSIONS.get(stream.peek(3)[:3])  # type: ignore[attr-defined]
                yield unpack(stream) if unpack else stream
        except (*DAMAGE, OSError) as error:
            raise InvalidInput(str(self), f"it is damaged, or cannot be read ({error}).") from None

    def read(self, room: MemoryBudget) -> bytes:
        content = io.BytesIO()
        with self.open() as stream:
            while chunk := stream.read(2**20):
                room.take(content.write(chunk))
        return content.getvalue()


def members_of(source: Path, name: str, stack: ExitStack, notes: list[str]) -> list[Member]:
    """In the order in which they are quickest to read, without hidden files. They can be read
    until `stack` closes. A file that is no archive is called `name`. Empty folders and dead
    links are named in `notes`."""
    try:
        entries = list(itertools.islice(_entries(source, stack), limits.FILES + 1))
    except UnicodeDecodeError:
        raise InvalidInput(
            name, "the names in it are not UTF-8. Unpack it, and add the folder."
        ) from None
    except (*DAMAGE, gzip.BadGzipFile) as error:
        raise InvalidInput(name, f"it is damaged ({error}).") from None
    if len(entries) > limits.FILES:
        raise TooLarge(name, f"it holds more than {limits.FILES:,} files. Give fewer.")
    members, folders, links = [], set(), []
    for path, opener in entries:
        # macOS stores accents apart from their letters, and some Windows tools write backslashes.
        path = unicodedata.normalize("NFC", path.encode(errors="replace").decode())
        parts = tuple(part for part in path.replace("\\", "/").split("/") if part not in ("", "."))
        if any(part.startswith((".", "~$")) or part.lower() in CLUTTER for part in parts):
            continue
        if opener:
            members.append(Member(parts or (name,), opener))
        elif path.endswith(("/", "\\")):
            folders.add(parts)
        else:
            links.append("/".join(parts))
    parents = {member.parts[:-1] for member in members}
    folders -= {parts[:depth] for parts in parents for depth in range(len(parts) + 1)}
    empty = sorted(map("/".join, folders))
    for paths, why in ((empty, "empty folders"), (links, "links to no file in the archive")):
        if paths:
            notes.append(f"Left out, as {why} ({len(paths):,}): {quoted(paths)}.")
    return members


def _entries(source: Path, stack: ExitStack) -> Entries:
    if source.is_dir():
        yield from _walk(str(source), "", ())
        return
    with source.open("rb") as file:
        is_zip = file.read(4) in (b"PK\3\4", b"PK\5\6")
    if is_zip:
        archive = stack.enter_context(zipfile.ZipFile(source, metadata_encoding="utf-8"))
        if WORKBOOK_PARTS.intersection(archive.namelist()):
            yield "", functools.partial(_open, source)
            return
        for info in archive.infolist():
            is_folder = info.filename.endswith(("/", "\\"))
            yield info.filename, None if is_folder else functools.partial(archive.open, info)
    elif tarfile.is_tarfile(source):
        tar = stack.enter_context(tarfile.open(source))  # noqa: SIM115
        yield from _tar_entries(tar)
        # Only at its very end does gzip compare its checksum.
        while tar.fileobj.read(2**20):
            pass
    else:
        yield "", functools.partial(_open, source)


def _tar_entries(tar: tarfile.TarFile) -> Entries:
    """Lists a tarball's files. Links are followed within it, and never to this machine's files."""
    entries = {posixpath.normpath(e.name): e for e in itertools.islice(tar, limits.FILES + 1)}
    ordered = sorted(entries)

    def follow(name: str, path: str, seen: tuple[str, ...]) -> Entries:
        entry = entries.get(path)
        if path in seen or len(seen) > MOST_LINKS:
            yield name, None
        elif entry and (entry.issym() or entry.islnk()):
            start = posixpath.dirname(path) if entry.issym() else ""
            target = posixpath.normpath(posixpath.join(start, entry.linkname))
            if not path.startswith(f"{target}/"):  # A link to a folder above it is a loop.
                yield from follow(name, target, (*seen, path))
        elif entry and entry.isfile():
            yield name, functools.partial(tar.extractfile, entry)  # type: ignore[misc]
        elif not seen:
            yield f"{name}/", None
        else:  # A link has led here. In ASCII, 0 comes next after the slash.
            first, last = (bisect.bisect_left(ordered, path + end) for end in "/0")
            if first == last:
                yield name, None
            for inner in ordered[first:last]:
                if not entries[inner].isdir():
                    yield from follow(name + inner.removeprefix(path), inner, seen)

    for path in entries:
        yield from follow(path, path, ())


def _walk(folder: str, prefix: str, above: tuple[str, ...]) -> Entries:
    """Lists a folder's files. It follows symbolic links, except those that form a loop."""
    if (real := os.path.realpath(folder)) in above:
        return
    yield f"{prefix}/", None
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.is_dir():
            if not entry.name.startswith("."):
                yield from _walk(entry.path, f"{prefix}{entry.name}/", (*above, real))
        elif entry.is_file() or entry.is_symlink():  # A broken link is named when it is read.
            yield prefix + entry.name, functools.partial(_open, entry.path)


def _open(path: Path | str) -> IO[bytes]:
    return open(path, "rb")  # noqa: PTH123 (A Path for each of a million files is slow.)
