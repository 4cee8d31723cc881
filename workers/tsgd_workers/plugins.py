"""Loads the workloads in the files that a worker's command line names."""

import importlib.util
import sys
import traceback
from collections.abc import Sequence
from importlib.machinery import SourceFileLoader
from pathlib import Path

from tsgd_sweep.errors import InvalidInput
from tsgd_sweep.image import IMAGE
from tsgd_sweep.workload import Workload


def load_plugins(paths: Sequence[Path]) -> dict[str, Workload]:
    workloads: dict[str, Workload] = {}
    for number, path in enumerate(paths):
        found = [item for item in _execute(path, number).values() if isinstance(item, Workload)]
        # A plugin may import the built-in one, to call it.
        found = [item for item in found if not item.function.__module__.startswith("tsgd_workers.")]
        if not found:
            raise InvalidInput(str(path), "it holds no workload. Mark a function with @workload.")
        for workload in found:
            name = workload.schema.name
            if name == IMAGE.name or workloads.setdefault(name, workload) is not workload:
                raise InvalidInput(str(path), f"there is a workload {name} already. Rename it.")
    return workloads


def _execute(path: Path, number: int) -> dict[str, object]:
    # A name of our own, because the file's may be that of a module in use, such as `random`.
    name = f"tsgd_plugin_{number}"
    loader = SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_loader(name, loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))  # It may import the files beside it.
    try:
        loader.exec_module(module)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        place = f"{path}, line {lines[-1]}" if lines else str(path)
        raise InvalidInput(place, f"{type(error).__name__}: {error}") from None
    return vars(module)
