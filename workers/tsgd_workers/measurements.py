"""A small file in which the workers of one home keep what they have measured."""

import contextlib
from pathlib import Path
from typing import Generic, TypeVar

from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from tsgd_sweep.files import draft, publish

Entry = TypeVar("Entry")
MOST_ENTRIES = 200


class Measurements(Generic[Entry]):
    def __init__(self, path: Path, entries: TypeAdapter[dict[str, Entry]]) -> None:
        self.path, self._entries = path, entries

    def read(self) -> dict[str, Entry]:
        """Oldest first. A file that is missing or damaged holds nothing."""
        try:
            return self._entries.validate_json(self.path.read_bytes())
        except (OSError, ValidationError):
            return {}

    def write(self, key: str, entry: Entry) -> None:
        """A home that cannot be written to only means that it is measured again."""
        with (
            contextlib.suppress(OSError),
            draft(self.path.parent) as new,
            FileLock(f"{self.path}.lock"),
        ):
            kept = [each for each in self.read().items() if each[0] != key][-MOST_ENTRIES:]
            new.write_bytes(self._entries.dump_json(dict([*kept, (key, entry)]), indent=1))
            publish(new, self.path)
