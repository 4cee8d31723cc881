"""The workloads that come with the package."""

from importlib.metadata import distributions

from tsgd_sweep.contract.schemas import ANY_TORCHVISION, PART_KINDS, exact_offer, part_offer
from tsgd_sweep.workloads.registry import BUILT_IN


def installed() -> dict[str, list[str]]:
    """What a worker here offers without plugins, each with its exact forms."""
    offers: dict[str, list[str]] = {}
    for name, hooks in BUILT_IN.items():
        if hooks.library is None or any(distributions(name=hooks.library)):
            version = hooks.schema and hooks.schema.version
            offers[name] = [exact_offer(name, version)] if version else []
    return offers | {ANY_TORCHVISION: []}


def is_part(offer: str) -> bool:
    """Whether it is a model or an optimizer, and not a workload."""
    return offer == ANY_TORCHVISION or any(offer.startswith(part_offer(k, "")) for k in PART_KINDS)
