"""Makes `import` read a user's modules from kept copies, so that an edit changes no sweep.

A module keeps its own path as `__file__`, so it still finds the files beside it. A module of which
there is no copy yet is copied first and then loaded from the copy, so what ran is what is kept.

Python processes that a run starts use this file too, by way of startup/sitecustomize.py. They may
belong to another environment, so it needs only the standard library.
"""

from __future__ import annotations

import contextlib
import json
import linecache
import os
import sys
import sysconfig
import tempfile
import time
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from importlib.util import decode_source, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType

VARIABLE = "TSGD_KEPT_CODE"
OUR_PACKAGES = ("tsgd_api", "tsgd_dashboards", "tsgd_sweep", "tsgd_workers")
LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


def copy_in(folder: Path, path: Path) -> Path:
    """Where a folder of copies holds that of an absolute path."""
    return folder / path.relative_to(path.anchor)


def copies_in(folder: Path) -> dict[Path, Path]:
    """By the paths of their originals."""
    return {Path("/", copy.relative_to(folder)): copy for copy in sorted(folder.rglob("*.py"))}


def absolute(path: str) -> Path:
    """Without `..`, and with symbolic links left as they are."""
    return Path(os.path.abspath(path))  # noqa: PTH100


class KeptCode:
    """`roots` are the plugins' folders or packages. A copy is looked for in each of `folders`, and
    a new one goes into the last."""

    def __init__(self, roots: list[str], folders: list[str], since: float | None = None) -> None:
        self.roots = [Path(root) for root in roots]
        self._standard_library = Path(sysconfig.get_path("stdlib"))
        self._temporary = Path(tempfile.gettempdir())
        self.use([Path(folder) for folder in folders], since)

    def use(self, folders: list[Path], since: float | None = None) -> None:
        """A module that is written after the time `since` is the run's own product, not code."""
        self.folders, self._since = folders, since
        os.environ[VARIABLE] = json.dumps([[*map(str, self.roots)], [*map(str, folders)], since])

    def start_run(self, later_imports: Path) -> None:
        self.use([self.folders[0], later_imports], time.time())

    def include(self, root: Path, folder: Path) -> None:
        """Adds a second plugin to a run that has started."""
        self.roots.append(root)
        self.use([*self.folders[:-1], folder, self.folders[-1]], self._since)

    def is_local(self, path: Path) -> bool:
        """False for libraries, and for the code that they generate in caches."""
        return any(self._is_local_to(root, path) for root in self.roots)

    def _is_local_to(self, root: Path, path: Path) -> bool:
        if path.is_relative_to(self._standard_library) and not path.is_relative_to(root):
            return False
        if path.is_relative_to(root):
            parts = path.relative_to(root).parts
        elif path.is_relative_to(self._temporary) and not root.is_relative_to(self._temporary):
            return False
        else:
            parts = path.relative_to(os.path.commonpath([path, root])).parts
        return not any(part in LIBRARY_FOLDERS or part.startswith(".") for part in parts)

    def source_of(self, path: Path) -> bytes:
        """The kept text of a local module."""
        if copy := self._find(path):
            return copy.read_bytes()
        text = path.read_bytes()
        if self._since is not None and path.stat().st_mtime >= self._since - 0.02:
            return text
        (copy := copy_in(self.folders[-1], path)).parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=copy.parent) as draft:
            draft.write(text)
            draft.flush()
            with contextlib.suppress(FileExistsError):  # Another run was first, and its copy holds.
                os.link(draft.name, copy)
        return copy.read_bytes()

    def install(self) -> None:
        """The loader itself is changed, since editable installs and `spec_from_file_location`
        reach it without asking any finder that could be added."""
        get_code, find_spec = SourceFileLoader.get_code, FileFinder.find_spec

        def get_kept_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            path = absolute(loader.path)
            if (name or "").partition(".")[0] in OUR_PACKAGES or not self.is_local(path):
                return get_code(loader, name)
            code = loader.source_to_code(source := self.source_of(path), loader.path)
            # Tracebacks and `inspect` then show the lines that ran. No time means never stale.
            lines = decode_source(source).splitlines(keepends=True)
            linecache.cache[loader.path] = (len(source), None, lines, loader.path)
            return code

        def find_kept_spec(
            finder: FileFinder, name: str, target: ModuleType | None = None
        ) -> ModuleSpec | None:
            """Also finds a module that has been renamed or deleted since it was kept."""
            place = absolute(finder.path) / name.rpartition(".")[2]
            if not self._find(place.parent):
                return find_spec(finder, name, target)
            for path in (place / "__init__.py", place.with_name(f"{place.name}.py")):
                if self._find(path):
                    return spec_from_file_location(name, path)
            if (spec := find_spec(finder, name, target)) is None and self._find(place):
                spec = ModuleSpec(name, None)
                spec.submodule_search_locations = [str(place)]
            return spec

        def finder_of_deleted_folder(folder: str) -> FileFinder:
            if not self._find(absolute(folder)):
                raise ImportError(folder)
            return FileFinder(folder)

        SourceFileLoader.get_code = get_kept_code  # type: ignore[assignment,method-assign]
        FileFinder.find_spec = find_kept_spec  # type: ignore[assignment,method-assign]
        sys.path_hooks.append(finder_of_deleted_folder)

    def _find(self, path: Path) -> Path | None:
        copies = (copy_in(folder, path) for folder in self.folders)
        return next((copy for copy in copies if copy.exists()), None)


if __name__ == "__tsgd_child__" and VARIABLE in os.environ:
    KeptCode(*json.loads(os.environ[VARIABLE])).install()
