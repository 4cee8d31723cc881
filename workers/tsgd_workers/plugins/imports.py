"""Finds the local modules that a plugin imports only later, such as inside a function."""

import ast
import contextlib
import importlib.util
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from tsgd_workers.plugins.kept import OUR_PACKAGES, KeptCode, absolute, copies_in


def keep_imported(kept: KeptCode) -> None:
    """Keep every local module that an import statement in a kept module names. None is run."""
    waiting = list(seen := set(copies_in(kept.folders[0])))
    while waiting:
        path = waiting.pop()
        for found in set(_modules_named_in(path, kept)) - seen:
            seen.add(found)
            waiting.append(found)


def _modules_named_in(path: Path, kept: KeptCode) -> Iterator[Path]:
    try:
        tree = ast.parse(kept.source_of(path))
    except (SyntaxError, ValueError):  # A run that imports this module fails, and names the line.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _along(alias.name.split("."), None, kept)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(path.parents):
            package = [str(path.parents[node.level - 1])] if node.level else None
            start = node.module.split(".") if node.module else []
            for alias in node.names:
                yield from _along([*start, alias.name], package, kept)


def _along(names: list[str], folders: list[str] | None, kept: KeptCode) -> Iterator[Path]:
    """The files of a dotted name's packages and module. `folders` is None for an absolute name."""
    for name in names:
        if (spec := _find(name, folders)) is None:
            return
        if spec.origin and spec.origin.endswith(".py"):
            if not kept.is_local(path := absolute(spec.origin)):
                return
            yield path
        folders = list(spec.submodule_search_locations or ())


def _find(name: str, folders: list[str] | None) -> ModuleSpec | None:
    if folders is not None:
        return PathFinder.find_spec(name, folders)
    with contextlib.suppress(ValueError):  # A module that was put into sys.modules by hand.
        return None if name in OUR_PACKAGES else importlib.util.find_spec(name)
    return None
