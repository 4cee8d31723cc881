"""Finds the convolutions that torch gets wrong in bf16 on the CPU.

Where the input is narrower than the stride, oneDNN leaves the gradient of the weights that meet
only padding unwritten, so it is whatever the memory held. Small images come to that in deep layers.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from tsgd_workers.image.engine import Engine


def has_narrow_convolution(engine: Engine, batch: int) -> bool:
    watch = _Watch()
    with watch:
        engine.forward(torch.zeros(batch, 1, dtype=torch.long))
    return watch.found


class _Watch(TorchFunctionMode):
    found = False

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if func in (torch.conv1d, torch.conv2d, torch.conv3d):
            self.found |= _is_narrow(*args, **kwargs)
        return func(*args, **kwargs)


def _is_narrow(
    input: Tensor,
    weight: Tensor,
    bias: object = None,
    stride: int | Sequence[int] = 1,
    *_: object,
    **__: object,
) -> bool:
    across = stride if isinstance(stride, int) else stride[-1]
    return input.shape[-1] < across and weight.shape[-1] > 1
