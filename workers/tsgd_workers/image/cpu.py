"""The engines that can beat the plain one on a CPU."""

import os
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from tsgd_workers.image import blocked, tiny
from tsgd_workers.image.engine import Blueprint, Engine
from tsgd_workers.image.perceptron import FusedPerceptronEngine, PerceptronEngine
from tsgd_workers.optim.rules import GRADIENT

# With fewer weights, the update takes so little time that a compiled one saves next to nothing.
FUSE_FROM_WEIGHTS = 100_000


def candidates(blueprint: Blueprint, compiled: bool) -> dict[str, Callable[[], Engine]]:
    """By name, fastest first. Without `compiled`, none of them needs the compiler."""
    found: dict[str, Callable[[], Engine]] = {}
    if blueprint.precision == "fp16":  # Only the plain engine scales the loss.
        return found
    if blueprint.network.name == "fcnn":
        if compiled and _fusing_gains(blueprint):
            found["The compiled update"] = partial(FusedPerceptronEngine, blueprint)
        found["The direct step"] = partial(PerceptronEngine, blueprint)
    is_tiny = tiny.gains(blueprint)
    if blocked.gains(blueprint.network, "cpu", blueprint.precision):
        kind = tiny.TinyImageEngine if is_tiny else Engine
        found["oneDNN's layout"] = partial(kind, replace(blueprint, blocked=True))
    if is_tiny:
        found["The step for tiny images"] = partial(tiny.TinyImageEngine, blueprint)
    return found


def _fusing_gains(blueprint: Blueprint) -> bool:
    if blueprint.rule is GRADIENT:  # There is no update to fuse with.
        return False
    # torch looks for the same compiler, but only after seconds of imports and tracing.
    if blueprint.precision != "bf16" or not shutil.which(os.environ.get("CXX", "g++")):
        return False
    weights = sum(param.numel() for param in blueprint.new_model(0).parameters())
    return weights >= FUSE_FROM_WEIGHTS
