"""Gives a Python process that a run starts, such as a DataLoader's, the run's kept modules.

Python imports this file at its start, because a run has this folder on its PYTHONPATH.
"""

import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

here = Path(__file__).parent
if str(here) in sys.path:
    sys.path.remove(str(here))
    # The environment's own sitecustomize, which this one hides, comes first.
    for spec in (
        PathFinder.find_spec("sitecustomize"),
        spec_from_file_location("__tsgd_child__", here.parent / "kept.py"),
    ):
        if spec and spec.loader:
            spec.loader.exec_module(module_from_spec(spec))
