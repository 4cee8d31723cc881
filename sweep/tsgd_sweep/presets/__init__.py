"""Sweep files that ship with the package."""

import functools
from importlib import resources

from tsgd_sweep import sweepfile
from tsgd_sweep.errors import InvalidInput, quoted, suggest
from tsgd_sweep.views import Preset


@functools.cache
def presets() -> dict[str, Preset]:
    found = {}
    for file in sorted(resources.files(__name__).iterdir(), key=lambda file: file.name):
        if file.name.endswith(".yaml"):
            name, content = file.name.removesuffix(".yaml"), file.read_bytes()
            description = str(sweepfile.read(content)["description"])
            found[name] = Preset(name=name, description=description, text=content.decode())
    return found


def find_preset(name: str) -> Preset:
    if name not in presets():
        raise InvalidInput("preset", f"{quoted(name)} is unknown. {suggest(name, presets())}")
    return presets()[name]
