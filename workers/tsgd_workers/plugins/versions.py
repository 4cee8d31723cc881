"""The versions of a plugin that a worker keeps in its home.

code/SOURCE/HASH/version.json     what it offers, and the digests of its files
code/SOURCE/HASH/modules/…        a copy of each of its modules, under that module's full path
code/SOURCE/HASH/later/KEY/…      one sweep's copies of modules imported by a computed name
"""

import contextlib
import functools
import hashlib
import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from importlib.metadata import entry_points
from pathlib import Path

from pydantic import BaseModel, ValidationError

from tsgd_sweep.authoring.decorators import PLUGIN_GROUP
from tsgd_sweep.contract.schemas import PartSchema, WorkloadSchema
from tsgd_sweep.files import digest_of, draft, publish
from tsgd_workers.messages import Source
from tsgd_workers.plugins.kept import copies_in, copy_in

MODULES, LATER, MANIFEST = "modules", "later", "version.json"
MOST_OFFERED = 1_000  # The newest versions of each plugin. Older ones stay on disk.
LARGE_BYTES = 2**20


def sources_of(files: Sequence[Path]) -> list[Source]:
    installed = [Source(each.name, each.value, False) for each in entry_points(group=PLUGIN_GROUP)]
    return installed + [Source(file.name, str(file), True) for file in dict.fromkeys(files)]


class Version(BaseModel, frozen=True):
    root: Path  # The plugin's folder or package.
    modules: dict[Path, str]  # The digest of each.
    # The same for other local files that it read while it was imported, such as its settings.
    # They may be large or secret, so they are not kept.
    inputs: dict[Path, str]
    workloads: list[WorkloadSchema]
    parts: list[PartSchema] = []
    defined_in: dict[str, str]  # The file behind each offer. One plugin may import another's.

    @functools.cached_property
    def hash(self) -> str:
        """The same wherever the plugin's folder lies."""
        named = sorted(by_name(self.modules, self.root).items())
        return hashlib.sha256(repr([named, sorted(self.inputs.values())]).encode()).hexdigest()[:12]

    def is_on_disk(self) -> bool:
        """Whether the user's own files are still this version."""
        return _are_as(self.modules | self.inputs)

    def inputs_are_unchanged(self) -> bool:
        return _are_as(self.inputs)

    def can_be_loaded_from(self, folder: Path) -> bool:
        copies = {copy_in(folder / MODULES, path): each for path, each in self.modules.items()}
        return _are_as(copies | self.inputs)

    def saved_at(self) -> float:
        return max(map(_modified, self.modules | self.inputs), default=0)

    def commit(self) -> str | None:
        """The git commit that its files are at now, if they are in a checkout."""
        folder = self.root if self.root.is_dir() else self.root.parent
        git = ["git", "--no-optional-locks", "--literal-pathspecs", "-C", str(folder)]

        def ask(*words: str) -> list[str]:
            done = subprocess.run([*git, *words], capture_output=True, check=True, timeout=10)
            return os.fsdecode(done.stdout).splitlines()

        try:
            top, commit = ask("rev-parse", "--show-toplevel", "HEAD")
            inside = [str(path) for path in self.modules if path.resolve().is_relative_to(top)]
            changes = ask("status", "--porcelain", "--ignored", "--", *inside)
        except (OSError, subprocess.SubprocessError):
            return None
        if not inside or any(line.startswith("!!") for line in changes):
            return None  # Such as a package in a checkout's ignored .venv.
        return commit[:12] + (" with changes" if changes else "")


def digests_in(folder: Path) -> dict[Path, str]:
    """Of the copies in a folder, by the paths of their originals."""
    return {path: digest_of(copy) for path, copy in copies_in(folder).items()}


def by_name(digests: Mapping[Path, str], root: Path) -> dict[str, str]:
    return {os.path.relpath(path, root): digest for path, digest in digests.items()}


def is_outdated(draft_folder: Path) -> bool:
    """Whether a module that has been copied there has been edited since."""
    return not _are_as(digests_in(draft_folder / MODULES))


def store(version: Version, draft_folder: Path) -> Path:
    """Give a draft its place, unless the same version is there already."""
    folder = draft_folder.with_name(version.hash)
    for path, copy in copies_in(draft_folder / MODULES).items():
        publish(copy, copy_in(folder / MODULES, path))
    with draft(folder) as file:
        file.write_text(version.model_dump_json(), encoding="utf-8")
        publish(file, folder / MANIFEST)
    shutil.rmtree(draft_folder)
    return folder


def stored_in(source_folder: Path) -> list[Version]:
    """The most recently loaded first."""
    manifests = sorted(source_folder.glob(f"*/{MANIFEST}"), key=_modified, reverse=True)
    versions = []
    for manifest in manifests[:MOST_OFFERED]:
        with contextlib.suppress(OSError, ValidationError):
            versions.append(_read(manifest, _modified(manifest)))
    return versions


@functools.lru_cache(maxsize=8 * MOST_OFFERED)
def _read(manifest: Path, _modified_at: float) -> Version:
    return Version.model_validate_json(manifest.read_bytes())


def _are_as(digests: Mapping[Path, str]) -> bool:
    try:
        return all(_digest(path) == digest for path, digest in digests.items())
    except OSError:
        return False


def _digest(path: Path) -> str:
    """A small file is read again, since two saves can fall within one tick of its clock."""
    status = path.stat()
    if status.st_size < LARGE_BYTES:
        return digest_of(path)
    return _digest_of_large(path, status.st_size, status.st_ctime_ns)


@functools.lru_cache(maxsize=1024)
def _digest_of_large(path: Path, _size: int, _changed_at: int) -> str:
    return digest_of(path)


def _modified(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0
