"""Sweep files that ship with the package."""

import functools
from importlib import resources

from tsgd_sweep import designs
from tsgd_sweep.catalog import Catalog
from tsgd_sweep.errors import InvalidInput, quoted, suggest
from tsgd_sweep.views import Preset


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
    """At full size, on the standard data."""
    return designs.design_of(preset_text(name).encode(), (), Catalog())


def presets() -> list[Preset]:
    return [
        Preset(
            name=name,
            description=preset_design(name).spec.description,
            runs=preset_design(name).runs,
            text=text,
        )
        for name, text in _texts().items()
    ]
