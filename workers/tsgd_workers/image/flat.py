"""An engine for the CPU whose weights lie end to end in one tensor, as does each kind of moment.

The update is then a few long operations, instead of a few for each parameter.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from tsgd_workers.image.engine import Blueprint, Engine
from tsgd_workers.optim.rules import Rule


class FlatEngine(Engine):
    """For the paper's models in fp32 or bf16, where every parameter has a gradient at each step."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.flat_params = self._flatten(self.params)
        self.flat_moments = [self._flatten(moment) for moment in self.moments]
        self.flat_grads = torch.zeros_like(self.flat_params)
        self._grads = self.parts(self.flat_grads)

    def parts(self, flat: Tensor) -> list[Tensor]:
        """Views of `flat` with the shapes and layouts of the parameters."""
        pieces = flat.split([param.numel() for param in self.params])
        return [
            piece.as_strided(param.shape, param.stride())
            for piece, param in zip(pieces, self.params, strict=True)
        ]

    @torch.no_grad()
    def update(self, found: Sequence[Tensor | None], numbers: Tensor) -> None:
        torch._foreach_copy_(self._grads, [grad for grad in found if grad is not None])
        flat = self.flat_params, self.flat_grads, self.flat_moments
        update_flat(self.blueprint.rule, *flat, numbers.tolist())

    def _flatten(self, tensors: list[Tensor]) -> Tensor:
        """Move `tensors` into one new tensor, of which they become views."""
        flat = torch.empty(sum(tensor.numel() for tensor in tensors))
        for tensor, part in zip(tensors, self.parts(flat), strict=True):
            tensor.data = part.copy_(tensor.detach())
        return flat


def update_flat(
    rule: Rule,
    params: Tensor,
    grads: Tensor,
    moments: list[Tensor],
    numbers: Sequence[float | Tensor],
) -> None:
    rule.update([params], [grads], [[moment] for moment in moments], rule.numbers(*numbers))
