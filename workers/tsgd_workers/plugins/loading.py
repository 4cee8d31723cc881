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
from tsgd_sweep.authoring.decorators import Model, Workload, model_of
from tsgd_sweep.contract.schemas import ModelSchema
from tsgd_sweep.errors import InvalidInput, cause_of
from tsgd_sweep.files import digest_of
from tsgd_sweep.workloads.image.hooks import RESERVED
from tsgd_sweep.workloads.image.models import PAPER_MODELS
from tsgd_sweep.workloads.registry import BUILT_IN
from tsgd_workers.messages import Load, Source
from tsgd_workers.plugins import versions
from tsgd_workers.plugins.imports import keep_imported
from tsgd_workers.plugins.kept import OUR_PACKAGES, KeptCode, absolute
from tsgd_workers.plugins.versions import MODULES, Version

STARTUP = Path(__file__).with_name("startup")


@dataclass(frozen=True)
class Contents:
    workloads: dict[str, Workload]
    models: dict[str, Model]
    version: Version
    kept: KeptCode

    @property
    def uses_torch(self) -> bool:
        return any(b"torch" in self.kept.source_of(path) for path in self.version.modules)


def load(task: Load) -> Contents:
    """This changes the process for good: its import system, `sys.path` and `sys.argv`."""
    source = task.source
    place = source.place if source.is_file else f"the entry point {source.name}"
    kept = KeptCode(str(_root_of(source, place)), [str(task.folder / MODULES)])
    kept.install()
    paths = [str(STARTUP), *filter(None, [os.environ.get("PYTHONPATH")])]
    os.environ["PYTHONPATH"] = os.pathsep.join(paths)
    sys.argv = [source.place]
    seed_globals(0)  # What it draws while it is imported is then the same in every process.
    try:
        with _files_read(kept) as inputs:
            loaded = _execute(Path(source.place)) if source.is_file else source.entry_point.load()
    except BaseException as error:
        raise _explained(place, error, kept) from None
    workloads, models = _marked_in(loaded, place)
    if task.is_draft:
        keep_imported(kept)
    functions = {name: each.function for name, each in workloads.items()}
    functions |= {each.schema.offer: each.factory for each in models.values()}
    version = Version(
        root=kept.root,
        modules=versions.digests_in(kept.folders[0]),
        inputs={path: digest_of(path) for path in inputs},
        workloads=[each.schema for each in workloads.values()],
        models=[_sweepable(each.schema) for each in models.values()],
        defined_in={
            offer: str(getattr(sys.modules.get(function.__module__), "__file__", place))
            for offer, function in functions.items()
        },
    )
    if task.is_draft:
        kept.use([versions.store(version, task.folder) / MODULES])
    return Contents(workloads, models, version, kept)


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)


def _root_of(source: Source, place: str) -> Path:
    if source.is_file:
        return Path(source.place).parent
    package = source.entry_point.module.partition(".")[0]
    if (spec := importlib.util.find_spec(package)) is None:
        raise InvalidInput(place, f"there is no module {package}.")
    return absolute(next(iter(spec.submodule_search_locations or ()), spec.origin or ""))


def _execute(path: Path) -> ModuleType:
    sys.path.insert(0, str(path.parent))
    # A module beside the plugin also wins over one that torch or the worker has imported.
    beside = {each.name for each in pkgutil.iter_modules([str(path.parent)])}
    beside -= {path.stem, "__main__", *OUR_PACKAGES, *sys.builtin_module_names}
    for name in [name for name in sys.modules if name.partition(".")[0] in beside]:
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
            if path.is_relative_to(kept.root) or not name.startswith("/"):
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


def _marked_in(loaded: object, place: str) -> tuple[dict[str, Workload], dict[str, Model]]:
    """`loaded` is a module, or one workload or model."""
    items = list(vars(loaded).values()) if isinstance(loaded, ModuleType) else [loaded]
    workloads: dict[str, Workload] = {}
    models: dict[str, Model] = {}
    for item in items:
        # A plugin may import a built-in workload, to call it.
        if isinstance(item, Workload) and not item.function.__module__.startswith("tsgd_workers."):
            name = item.schema.name
            if name in BUILT_IN or workloads.setdefault(name, item) is not item:
                raise InvalidInput(place, f"there is a workload {name} already. Rename it.")
        elif model := model_of(item):
            name = model.schema.name
            if name in PAPER_MODELS or models.setdefault(name, model) is not model:
                raise InvalidInput(place, f"there is a model {name} already. Rename it.")
            for argument, parameter in model.schema.parameters.items():
                if parameter.required and argument in RESERVED:
                    raise InvalidInput(
                        place,
                        f"{name}({argument}): training has a parameter of that name. Rename it.",
                    )
    if not workloads and not models:
        raise InvalidInput(place, "it holds nothing marked with @workload or @model.")
    return workloads, models


def _sweepable(model: ModelSchema) -> ModelSchema:
    """An argument named like one of training's, such as momentum, keeps its default."""
    own = {name: each for name, each in model.parameters.items() if name not in RESERVED}
    return model.model_copy(update={"parameters": own})


def _explained(place: str, error: BaseException, kept: KeptCode) -> InvalidInput:
    """At the deepest line of the user's own code."""
    if isinstance(error, SyntaxError) and error.filename:
        return InvalidInput(f"{error.filename}, line {error.lineno}", f"SyntaxError: {error.msg}")
    ours = ("<", *tsgd_sweep.__path__, str(Path(__file__).parent))
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not frame.filename.startswith(ours) and kept.is_local(absolute(frame.filename)):
            return InvalidInput(f"{frame.filename}, line {frame.lineno}", cause_of(error))
    return InvalidInput(place, cause_of(error))
