"""Names the training code by its content, so that no edit can leave a stale result in use."""

import hashlib
import inspect
from importlib.metadata import distributions
from pathlib import Path

import torch

from tsgd_sweep import Run, image, optimizers, transition
from tsgd_sweep.data import arrays


def training_version() -> str:
    workers = Path(__file__).parents[1]
    files = sorted([*workers.glob("image/*.py"), *workers.glob("optim/*.py")])
    files += [Path(inspect.getfile(part)) for part in (arrays, image, optimizers, transition, Run)]
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files))
    digest.update(
        repr([torch.__version__, *(d.version for d in distributions(name="torchvision"))]).encode()
    )
    return digest.hexdigest()[:12]
