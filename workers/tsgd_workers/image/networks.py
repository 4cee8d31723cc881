"""Makes any model that a sweep can name."""

import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from tsgd_sweep import SweepError
from tsgd_sweep.contract.parameters import Value
from tsgd_sweep.contract.schemas import TORCHVISION
from tsgd_sweep.workloads.image.models import PAPER_MODELS, TRANSFORMERS
from tsgd_sweep.workloads.image.parameters import RESERVED, ImageRun
from tsgd_workers.image.models import Shape, fcnn, resnet18
from tsgd_workers.image.pretrained import Pretrained

# A trainer adds its plugins' models.
FACTORIES: dict[str, Callable[..., nn.Module]] = {"resnet18": resnet18, "fcnn": fcnn}
FIXED_SIDE = 224  # Of the transformers, whose position embeddings allow no other.

_seeding = threading.Lock()  # Layers draw their first weights from the one global generator.


@dataclass(frozen=True)
class Network:
    name: str
    arguments: tuple[tuple[str, Value], ...]
    # Another model than the paper's may keep state outside its tensors, so each run has its own.
    run: object = None
    seed: int = 0

    @classmethod
    def of(cls, params: ImageRun, seed: int, others: Collection[str] = ()) -> "Network":
        """`others` are the arguments of a plugin's optimizer."""
        own = () if params.model in PAPER_MODELS else (object(), seed)
        skipped = {*RESERVED, *others}
        arguments = (each for each in params.arguments.items() if each[0] not in skipped)
        return cls(params.model, tuple(arguments), *own)

    @property
    def is_paper_model(self) -> bool:
        return self.name in PAPER_MODELS

    @property
    def pretrained(self) -> Pretrained | None:
        weights = self.name.startswith(TORCHVISION) and dict(self.arguments).get("weights")
        return Pretrained(self.name.removeprefix(TORCHVISION), str(weights)) if weights else None

    def make(self, shape: Shape, classes: int, seed: int) -> nn.Module:
        arguments: dict[str, Any] = dict(self.arguments)
        with _seeding, torch.random.fork_rng(devices=[]), torch.no_grad():
            torch.default_generator.manual_seed(seed)
            if self.name.startswith(TORCHVISION):
                size = arguments["input_size"]
                return _Torchvision(self.name, shape, classes, size, self.pretrained)
            model = FACTORIES[self.name](shape, classes, **arguments)
            if not isinstance(model, nn.Module):
                raise SweepError(
                    f"{self.name} must return an nn.Module, not {type(model).__name__}."
                )
            if any(map(nn.parameter.is_lazy, model.state_dict(keep_vars=True).values())):
                model.eval()(torch.zeros(2, *shape))
            return model.train()


class _Torchvision(nn.Module):
    """Fitted to images that are grey or smaller than it takes."""

    def __init__(
        self,
        full_name: str,
        shape: Shape,
        classes: int,
        input_size: int | None,
        pretrained: Pretrained | None,
    ) -> None:
        from torchvision import models  # Late: it takes a second.

        super().__init__()
        name = full_name.removeprefix(TORCHVISION)
        channels, *sides = shape
        if channels not in (1, 3):
            raise SweepError(f"{name} takes images of 1 or 3 channels, not {channels}.")
        least = models.get_model_weights(name).DEFAULT.meta["min_size"]
        if input_size or pretrained or full_name.startswith(TRANSFORMERS):
            least = sides = [input_size or (pretrained.side if pretrained else FIXED_SIDE)] * 2
        self._size = tuple(map(max, sides, least))
        if pretrained:
            self.network = pretrained.network(classes)
            return
        options: dict[str, Any] = {"image_size": self._size[0]} if name.startswith("vit_") else {}
        if name == "maxvit_t":
            options = {"input_size": self._size}
        if name in ("googlenet", "inception_v3"):  # They would return a second head's output too.
            options = {"aux_logits": False, "init_weights": True}
        self.network = models.get_model(name, weights=None, num_classes=classes, **options)

    def forward(self, images: Tensor) -> Tensor:
        if images.shape[2:] != self._size:
            images = nn.functional.interpolate(images, self._size, mode="bilinear")
        logits: Tensor = self.network(images.expand(-1, 3, -1, -1))
        return logits

    def state_dict(self, *arguments: Any, **options: Any) -> Any:
        """Uses torchvision's own names, so that kept weights load into torchvision's model."""
        return self.network.state_dict(*arguments, **options)
