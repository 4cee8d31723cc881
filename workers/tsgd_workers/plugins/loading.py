"""Imports one version of one plugin into this process, as `python train.py` would."""

import contextlib
import importlib
import importlib.util
import os
import pkgutil
import random
import sys
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch

import tsgd_sweep
from tsgd_sweep.authoring.decorators import Part, Workload, part_of
from tsgd_sweep.errors import InvalidInput, cause_of
from tsgd_sweep.files import digest_of
from tsgd_sweep.workloads.image.parts import OWN_PARTS
from tsgd_sweep.workloads.registry import BUILT_IN
from tsgd_workers.messages import Load, Source
from tsgd_workers.plugins import versions
from tsgd_workers.plugins.imports import keep_imported
from tsgd_workers.plugins.kept import OUR_PACKAGES, KeptCode, absolute
from tsgd_workers.plugins.parts import offered, settled
from tsgd_workers.plugins.versions import MODULES, Version

STARTUP = Path(__file__).with_name("startup")


@dataclass(frozen=True)
class Contents:
    workloads: dict[str, Workload]
    parts: list[Part]
    version: Version
    kept: KeptCode

    @property
    def uses_torch(self) -> bool:
        return any(b"torch" in self.kept.source_of(path) for path in self.version.modules)


def load(task: Load) -> Contents:
    """This changes the process for good: its import system, `sys.path` and `sys.argv`."""
    source, place = task.source, _place_of(task.source)
    kept = KeptCode([str(root := _root_of(source))], [str(task.folder / MODULES)])
    kept.install()
    paths = [str(STARTUP), *filter(None, [os.environ.get("PYTHONPATH")])]
    os.environ["PYTHONPATH"] = os.pathsep.join(paths)
    with _files_read(kept) as inputs:
        loaded = _import(source, kept)
    workloads, parts = _marked_in(loaded, place)
    if task.is_draft:
        keep_imported(kept)
    functions = {name: each.function for name, each in workloads.items()}
    functions |= {each.schema.offer: each.factory for each in parts}
    version = Version(
        root=root,
        modules=versions.digests_in(kept.folders[0]),
        inputs={path: digest_of(path) for path in inputs},
        workloads=[each.schema for each in workloads.values()],
        parts=[offered(each.schema) for each in parts],
        defined_in={
            offer: str(getattr(sys.modules.get(function.__module__), "__file__", place))
            for offer, function in functions.items()
        },
    )
    if task.is_draft:
        kept.use([versions.store(version, task.folder) / MODULES])
    return Contents(workloads, parts, version, kept)


def load_beside(kept: KeptCode, task: Load) -> list[Part]:
    """Imports a second plugin into a run whose model and optimizer come from two."""
    kept.include(_root_of(task.source), task.folder / MODULES)
    return _marked_in(_import(task.source, kept), _place_of(task.source))[1]


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)


def _place_of(source: Source) -> str:
    return source.place if source.is_file else f"the entry point {source.name}"


def _root_of(source: Source) -> Path:
    if source.is_file:
        return Path(source.place).parent
    package = source.entry_point.module.partition(".")[0]
    if (spec := importlib.util.find_spec(package)) is None:
        raise InvalidInput(_place_of(source), f"there is no module {package}.")
    return absolute(next(iter(spec.submodule_search_locations or ()), spec.origin or ""))


def _import(source: Source, kept: KeptCode) -> object:
    sys.argv = [source.place]
    seed_globals(0)  # What it draws while it is imported is then the same in every process.
    try:
        if source.is_file:
            return _execute(Path(source.place), is_second=len(kept.roots) > 1)
        return source.entry_point.load()
    except BaseException as error:
        raise _explained(_place_of(source), error, kept) from None


def _execute(path: Path, is_second: bool) -> ModuleType:
    sys.path.insert(0, str(path.parent))
    # A module beside the plugin also wins over one that torch or the worker has imported.
    beside = {each.name for each in pkgutil.iter_modules([str(path.parent)])}
    beside -= {path.stem, "__main__", *OUR_PACKAGES, *sys.builtin_module_names}
    # It stays if a run's first plugin has imported it from here, so that the two share it.
    for name in [name for name in sys.modules if name.partition(".")[0] in beside]:
        file = getattr(sys.modules[name], "__file__", None) or ""
        if not (is_second and file.startswith(str(path.with_name(name.partition(".")[0])))):
            del sys.modules[name]
    # Under its own name, a spawned process or a pickle can find its classes again.
    is_free = path.stem.isidentifier() and path.stem not in sys.modules
    name = path.stem if is_free else "tsgd_plugin"
    spec = importlib.util.spec_from_loader(name, loader := SourceFileLoader(name, str(path)))
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


@contextlib.contextmanager
def _files_read(kept: KeptCode) -> Iterator[list[Path]]:
    """Afterwards the list has the files that were only read, in the plugin's folder or by a
    relative name."""
    is_read_only: dict[Path, bool] = {}
    found: list[Path] = []
    watching = True

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if watching and event == "open" and not isinstance(arguments[0], int):
            name, _, flags = arguments
            path = absolute(name := os.fsdecode(name))
            if path.is_relative_to(kept.roots[0]) or not name.startswith("/"):
                is_read_only[path] = is_read_only.get(path, True) and not flags & os.O_ACCMODE

    sys.addaudithook(note)  # It cannot be removed again.
    yield found
    watching = False
    found += [
        path
        for path, only_read in is_read_only.items()
        if only_read and path.suffix not in (".py", ".pyc") and kept.is_local(path)
        if path.is_file() and not path.is_relative_to(kept.folders[0])
    ]


def _marked_in(loaded: object, place: str) -> tuple[dict[str, Workload], list[Part]]:
    """`loaded` is a module, or one workload, model or optimizer."""
    items = list(vars(loaded).values()) if isinstance(loaded, ModuleType) else [loaded]
    workloads: dict[str, Workload] = {}
    parts: dict[str, Part] = {}
    for item in items:
        # A plugin may import a built-in workload, to call it.
        if isinstance(item, Workload) and not item.function.__module__.startswith("tsgd_workers."):
            name = item.schema.name
            if name in BUILT_IN or workloads.setdefault(name, item) is not item:
                raise InvalidInput(place, f"there is a workload {name} already. Rename it.")
        elif part := part_of(item):
            kind, name = part.schema.kind, part.schema.name
            if name in OWN_PARTS[kind] or parts.setdefault(part.schema.key, part) is not part:
                raise InvalidInput(place, f"the {kind} {name} exists already. Rename it.")
    if not workloads and not parts:
        raise InvalidInput(place, "it holds nothing marked with @workload, @model or @optimizer.")
    return workloads, [settled(part, place) for part in parts.values()]


def _explained(place: str, error: BaseException, kept: KeptCode) -> InvalidInput:
    """At the deepest line of the user's own code."""
    if isinstance(error, SyntaxError) and error.filename:
        return InvalidInput(f"{error.filename}, line {error.lineno}", f"SyntaxError: {error.msg}")
    ours = ("<", *tsgd_sweep.__path__, str(Path(__file__).parent))
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not frame.filename.startswith(ours) and kept.is_local(absolute(frame.filename)):
            return InvalidInput(f"{frame.filename}, line {frame.lineno}", cause_of(error))
    return InvalidInput(place, cause_of(error))
