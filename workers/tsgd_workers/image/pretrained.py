"""torchvision's pretrained weights: their file, the input they expect, and a new classifier."""

from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

import torch
from torch import nn

from tsgd_sweep import SweepError
from tsgd_sweep.contract.schemas import WEIGHTS, is_published
from tsgd_sweep.errors import cause_of
from tsgd_sweep.files import digest_of
from tsgd_workers.image.data import Images
from tsgd_workers.memory import is_out_of_memory


class Pretrained:
    def __init__(self, model: str, name: str) -> None:
        from torchvision import models  # Late: it takes a second.

        self._model, self._weights = model, models.get_model_weights(model)[name]
        self._input = self._weights.transforms()
        file = Path(urlparse(self._weights.url).path).name
        self._path = Path(torch.hub.get_dir(), "checkpoints", file)  # Where torchvision looks.

    @property
    def side(self) -> int:
        """Of the images that it was evaluated on."""
        return int(self._input.crop_size[0])

    def fetch(self) -> dict[str, str]:
        """Downloads the file unless it is there. Returns the run's details on it."""
        url, path = self._weights.url, self._path
        if not path.exists():
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                digest_start = path.stem.rpartition("-")[2]
                torch.hub.download_url_to_file(url, str(path), digest_start, progress=False)
            except Exception as error:
                raise SweepError(
                    f"The weights {self._weights.name} of {self._model} could not be downloaded "
                    f"({cause_of(error)}). Save {url} as {path} on the worker's machine, and retry."
                ) from None
        details = {WEIGHTS: f"{path.name} {(digest := digest_of(path))}"}
        if not is_published(path.name, digest):
            details["warning"] = f"{path} is not the file that torchvision publishes."
        return details

    def normalized(self, images: Images) -> Images:
        """With the mean and spread that the weights were trained with, in place of the data's.
        These have three channels, so they also repeat a grey image."""
        mean, std = (images.mean.new_tensor(each) for each in (self._input.mean, self._input.std))
        return replace(images, mean=255 * mean, std=255 * std)

    def network(self, classes: int) -> nn.Module:
        """Its last layer is new, even for 1,000 classes: they would not be ImageNet's."""
        from torchvision import models

        try:
            network: Any = models.get_model(self._model, weights=self._weights)
        except Exception as error:
            if is_out_of_memory(error):
                raise
            raise SweepError(
                f"{self._path} does not hold the weights of {self._model} ({cause_of(error)}). "
                "Delete it, and retry to download it."
            ) from None
        if self._model == "inception_v3":  # It would return a second head's output too.
            network.aux_logits, network.AuxLogits = False, None
        layers = network.named_modules()
        *_, (name, last) = (each for each in layers if isinstance(each[1], nn.Linear | nn.Conv2d))
        inputs = last.weight.shape[1]
        is_linear = isinstance(last, nn.Linear)  # SqueezeNet's is a convolution.
        new = nn.Linear(inputs, classes) if is_linear else nn.Conv2d(inputs, classes, 1)
        network.set_submodule(name, new)
        trainable: nn.Module = network.train()
        return trainable
