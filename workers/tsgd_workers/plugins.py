"""Loads workloads and models: the built-in ones, those of installed packages, and those in the
files that a worker's command line names."""

import functools
import importlib
import importlib.metadata
import importlib.util
import sys
import sysconfig
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

import tsgd_sweep
from tsgd_sweep.catalog import BUILT_IN
from tsgd_sweep.errors import InvalidInput
from tsgd_sweep.models import PAPER_MODELS, Model, ModelSchema, model_of
from tsgd_sweep.spec import RESERVED
from tsgd_sweep.workload import PLUGIN_GROUP, Workload

# The modules of the extra `svm`, by the distribution that each needs.
EXTRAS = {
    "liblinear-official": "tsgd_workers.svm.linear",
    "libsvm-official": "tsgd_workers.svm.kernel",
}


@dataclass
class Plugins:
    workloads: dict[str, Workload] = field(default_factory=dict)
    models: dict[str, Model] = field(default_factory=dict)

    def add(self, source: str, load: Callable[[], object], built_in: bool = False) -> None:
        """`load` gives a module, or one workload or model."""
        try:
            loaded = load()
        except (Exception, SystemExit) as error:
            raise _explained(source, error) from None
        items = list(vars(loaded).values()) if isinstance(loaded, ModuleType) else [loaded]
        workloads = [
            item
            for item in items
            # A plugin may import a built-in one, to call it.
            if isinstance(item, Workload)
            and (built_in or not item.function.__module__.startswith("tsgd_workers."))
        ]
        models = list(filter(None, map(model_of, items)))
        if not workloads and not models:
            raise InvalidInput(source, "it holds nothing marked with @workload or @model.")
        for workload in workloads:
            name = workload.schema.name
            reserved = name in BUILT_IN and not built_in
            if reserved or self.workloads.setdefault(name, workload) is not workload:
                raise InvalidInput(source, f"there is a workload {name} already. Rename it.")
        for model in models:
            name = model.schema.name
            if name in PAPER_MODELS or self.models.setdefault(name, model) is not model:
                raise InvalidInput(source, f"there is a model {name} already. Rename it.")
            for argument, parameter in model.schema.parameters.items():
                if parameter.required and argument in RESERVED:
                    raise InvalidInput(
                        source,
                        f"{name}({argument}): training has a parameter of that name. Rename it.",
                    )

    @property
    def model_schemas(self) -> list[ModelSchema]:
        """An argument named like one of training's, such as momentum, keeps its default."""
        return [
            ModelSchema(
                name=name,
                parameters={k: v for k, v in model.schema.parameters.items() if k not in RESERVED},
            )
            for name, model in self.models.items()
        ]


def load_plugins(paths: Sequence[Path]) -> Plugins:
    plugins = Plugins()
    for distribution, module in EXTRAS.items():
        if any(importlib.metadata.distributions(name=distribution)):
            plugins.add(distribution, functools.partial(importlib.import_module, module), True)
    for point in importlib.metadata.entry_points(group=PLUGIN_GROUP):
        plugins.add(f"the entry point {point.name}", point.load)
    for number, path in enumerate(paths):
        plugins.add(str(path), functools.partial(_execute, path, number))
    return plugins


def _execute(path: Path, number: int) -> ModuleType:
    sys.path.append(str(path.parent))  # It may import the files beside it.
    # Under its own name, a spawned process or a pickle can find its classes again.
    found = (
        path.stem.isidentifier() and path.stem != "__main__" and importlib.util.find_spec(path.stem)
    )
    if found and found.origin == str(path.absolute()):
        return importlib.import_module(path.stem)
    # That name is another module's, such as `random`.
    name = f"tsgd_plugin_{number}"
    loader = SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_loader(name, loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def _explained(source: str, error: BaseException) -> InvalidInput:
    """At the deepest line of the user's own code, or else at the plugin's first."""
    if isinstance(error, SyntaxError) and error.filename:
        return InvalidInput(f"{error.filename}, line {error.lineno}", f"SyntaxError: {error.msg}")
    ours = ("<", *tsgd_sweep.__path__, __file__)
    frames = [
        f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(ours)
    ]
    libraries = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"))
    own = [frame for frame in frames if not frame.filename.startswith(libraries)]
    modules = [frame for frame in frames if frame.name == "<module>"]
    frame = next(iter(own[-1:] + modules), None)
    place = f"{frame.filename}, line {frame.lineno}" if frame else source
    return InvalidInput(place, f"{type(error).__name__}: {error}")
