"""The engines that can beat the plain one on a CPU."""

from collections.abc import Callable
from dataclasses import replace

from tsgd_workers.image import blocked
from tsgd_workers.image.engine import Blueprint, Engine


def candidates(blueprint: Blueprint, compiled: bool) -> dict[str, Callable[[], Engine]]:
    """By name, fastest first. Without `compiled`, none of them needs the compiler."""
    if blocked.gains(blueprint.network, "cpu", blueprint.precision):
        return {"oneDNN's layout": lambda: Engine(replace(blueprint, blocked=True))}
    return {}
