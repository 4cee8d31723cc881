"""Draws a model's first weights where no other thread can disturb them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode


class OwnGenerator(TorchFunctionMode):
    """In this thread, `torch.nn.init` draws what the global generator would after this seed.

    The compiler and `verify` set the global generator's state, and may be running meanwhile.
    """

    def __init__(self, seed: int) -> None:
        super().__init__()
        self._generator = torch.Generator().manual_seed(seed)

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        options = dict(kwargs or {})
        if "generator" in options:
            options["generator"] = self._generator
        return func(*args, **options)
