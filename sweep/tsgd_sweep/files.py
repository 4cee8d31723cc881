"""Files that appear whole or not at all, and are known by their SHA-256."""

import hashlib
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def draft(folder: Path, mode: int = 0o600) -> Iterator[Path]:
    """A new file in `folder`, which is removed unless `publish` moved it."""
    folder.mkdir(parents=True, exist_ok=True)
    (path := folder / f"{secrets.token_hex(8)}.part").touch(mode, exist_ok=False)
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def remove_old_drafts(folder: Path) -> None:
    """Removes drafts that a killed process left. A recent draft may still be in use."""
    for path in folder.glob("*.part"):
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > 3600:
                path.unlink()


def flush(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())


def publish(source: Path, target: Path) -> None:
    """Move a finished draft into place, so that even a power cut leaves no half of it there."""
    flush(source)
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)
