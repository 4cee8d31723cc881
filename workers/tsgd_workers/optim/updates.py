"""The two updates that all built-in optimizers share. They differ only in each step's numbers.

A compiled or captured step needs those numbers as tensors, or it would keep the first it saw. That
is also why torch's and pytorch-optimizer's own classes are references here, and not parts: they
keep their step counts, bounds or decay rates as Python numbers.
"""

import math
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import torch
from torch import Tensor

Scalar = TypeVar("Scalar", float, Tensor)
Buffers = Sequence[list[Tensor]]  # For each kind of state, a tensor for each parameter.


class Momentum(NamedTuple, Generic[Scalar]):
    rate: Scalar
    weight: Scalar
    momentum: Scalar
    dampening: Scalar
    weight_decay: Scalar


class Adaptive(NamedTuple, Generic[Scalar]):
    rate: Scalar
    of_momentum: Scalar  # The direction is of_momentum·m + of_gradient·g.
    of_gradient: Scalar
    beta1: Scalar
    keep: Scalar  # v becomes keep·v + add·g².
    add: Scalar
    correction: Scalar  # Each element's rate is rate / (correction·√v + eps),
    eps: Scalar
    low: Scalar  # which a bounded update keeps between low and high.
    high: Scalar
    weight_decay: Scalar


def momentum_update(
    params: list[Tensor], grads: list[Tensor], buffers: Buffers, c: Momentum[Scalar]
) -> None:
    """Update `params` and `buffers` in place. `grads` is used up as scratch space."""
    (momenta,) = buffers
    _add_scaled(grads, params, c.weight_decay)
    torch._foreach_mul_(momenta, c.momentum)
    _add_scaled(momenta, grads, 1 - c.dampening)
    torch._foreach_mul_(grads, 1 - c.weight)
    _add_scaled(grads, momenta, c.weight)
    _add_scaled(params, grads, -c.rate)


def adaptive_update(
    params: list[Tensor],
    grads: list[Tensor],
    buffers: Buffers,
    c: Adaptive[Scalar],
    bounded: bool = False,
    decoupled: bool = False,
) -> None:
    """As `momentum_update`. A third buffer keeps the largest v so far, which is then used.
    A `decoupled` decay shrinks the weights directly, as AdamW's does."""
    momenta, squares = buffers[:2]
    if decoupled:
        torch._foreach_mul_(params, 1 - c.rate * c.weight_decay)
    else:
        _add_scaled(grads, params, c.weight_decay)
    torch._foreach_mul_(momenta, c.beta1)
    _add_scaled(momenta, grads, 1 - c.beta1)
    torch._foreach_mul_(squares, c.keep)
    _add_scaled(squares, list(torch._foreach_mul(grads, grads)), c.add)
    if len(buffers) == 3:
        torch._foreach_maximum_(buffers[2], squares)
    rates = list(torch._foreach_sqrt(buffers[-1]))
    torch._foreach_mul_(rates, c.correction)
    _add_number(rates, c.eps)
    torch._foreach_reciprocal_(rates)
    torch._foreach_mul_(rates, c.rate)
    if bounded:
        torch._foreach_clamp_min_(rates, _bounds(rates, c.low))
        torch._foreach_clamp_max_(rates, _bounds(rates, c.high))
    torch._foreach_mul_(grads, c.of_gradient)
    _add_scaled(grads, momenta, c.of_momentum)
    torch._foreach_addcmul_(params, grads, rates, value=-1)


def store_gradient(params: list[Tensor], grads: list[Tensor], buffers: Buffers, _: object) -> None:
    """In place of an update, for an optimizer that steps outside the engine."""
    torch._foreach_copy_(buffers[0], grads)


def adam_numbers(
    step: int,
    rate: float,
    weight: float,
    betas: tuple[float, float],
    eps: float,
    weight_decay: float,
    bias_correction: bool,
) -> Adaptive[float]:
    """Algorithm 2. With a weight of 1 and the correction, it is Adam."""
    first, second = (1 - beta**step if bias_correction else 1.0 for beta in betas)
    return Adaptive(
        rate=rate,
        of_momentum=weight / first,
        of_gradient=1 - weight,
        beta1=betas[0],
        keep=betas[1],
        add=1 - betas[1],
        correction=1 / math.sqrt(second),
        eps=eps,
        low=0.0,
        high=math.inf,
        weight_decay=weight_decay,
    )


def _add_scaled(targets: list[Tensor], terms: list[Tensor], scale: float | Tensor) -> None:
    if isinstance(scale, Tensor):
        # `alpha=tensor` would read it back to the host.
        torch._foreach_add_(targets, torch._foreach_mul(terms, scale))
    else:
        torch._foreach_add_(targets, terms, alpha=scale)


def _add_number(targets: list[Tensor], number: float | Tensor) -> None:
    if isinstance(number, Tensor):
        # Without `alpha`, torch would read the number back to the host.
        torch._foreach_add_(targets, number, alpha=1.0)
    else:
        torch._foreach_add_(targets, number)


def _bounds(tensors: list[Tensor], bound: float | Tensor) -> list[Any]:
    """A bound for each of `tensors`. Given a tensor of another shape as the bound, a foreach clamp
    would launch one kernel for each parameter."""
    if not isinstance(bound, Tensor):
        return [bound] * len(tensors)
    filled = list(map(torch.empty_like, tensors))
    torch._foreach_zero_(filled)
    _add_number(filled, bound)
    return filled
