"""The workloads that come with the package."""

from importlib.metadata import distributions

from tsgd_sweep.image import IMAGE
from tsgd_sweep.models import ANY_TORCHVISION, MODEL_OFFER
from tsgd_sweep.workload import exact_offer

# The module that has each, under the workload's name.
MODULES = {
    "image": "tsgd_workers.image.train",
    "liblinear": "tsgd_workers.svm.linear",
    "libsvm": "tsgd_workers.svm.kernel",
}
EXTRAS = {"liblinear": "liblinear-official", "libsvm": "libsvm-official"}


def installed() -> dict[str, list[str]]:
    """What a worker here offers without plugins, each with its exact forms."""
    extras = [name for name, needed in EXTRAS.items() if any(distributions(name=needed))]
    image = {IMAGE.name: [exact_offer(IMAGE.name, str(IMAGE.version))]}
    return image | {name: [] for name in (*extras, ANY_TORCHVISION)}


def is_model(offer: str) -> bool:
    return offer == ANY_TORCHVISION or offer.startswith(MODEL_OFFER)
