"""Sweep files that ship with the package."""

import functools
from importlib import resources

from tsgd_sweep.contract.views import Preset
from tsgd_sweep.errors import InvalidInput, quoted, suggest
from tsgd_sweep.planning import designs
from tsgd_sweep.planning.catalog import Catalog


@functools.cache
def _texts() -> dict[str, str]:
    files = sorted(resources.files(__name__).iterdir(), key=lambda file: file.name)
    return {
        file.name.removesuffix(".yaml"): file.read_text(encoding="utf-8")
        for file in files
        if file.name.endswith(".yaml")
    }


def preset_text(name: str) -> str:
    if name not in _texts():
        raise InvalidInput("preset", f"{quoted(name)} is unknown. {suggest(name, _texts())}")
    return _texts()[name]


@functools.cache
def preset_design(name: str) -> designs.Design:
    """A preset's trials at full size, on the standard data sets."""
    return designs.design_of(preset_text(name).encode(), (), Catalog())


def presets() -> list[Preset]:
    made = {name: preset_design(name) for name in _texts()}
    return [
        Preset(name=name, description=each.spec.description, runs=each.runs, text=_texts()[name])
        for name, each in made.items()
    ]
