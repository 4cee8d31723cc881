"""TSGD: Algorithm 1 of Zeng, Liu, Jiang and Xu, arXiv 2106.06753."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import torch
from torch import Tensor
from torch.optim.optimizer import Optimizer, ParamsT

from tsgd_sweep.errors import InvalidInput
from tsgd_sweep.transition import Schedule, transition_point

Scalar = TypeVar("Scalar", float, Tensor)


class Coefficients(NamedTuple, Generic[Scalar]):
    """One step's numbers. A compiled or captured step needs them as tensors, or it would keep
    the first it saw."""

    rate: Scalar
    weight: Scalar
    momentum: Scalar
    dampening: Scalar
    weight_decay: Scalar


def momentum_update(
    params: list[Tensor], grads: list[Tensor], momenta: list[Tensor], c: Coefficients[Scalar]
) -> None:
    """Update `params` and `momenta` in place. `grads` is used up as scratch space."""
    _add_scaled(grads, params, c.weight_decay)
    torch._foreach_mul_(momenta, c.momentum)
    _add_scaled(momenta, grads, 1 - c.dampening)
    torch._foreach_mul_(grads, 1 - c.weight)
    _add_scaled(grads, momenta, c.weight)
    _add_scaled(params, grads, -c.rate)


def _add_scaled(targets: list[Tensor], terms: list[Tensor], scale: float | Tensor) -> None:
    if isinstance(scale, Tensor):
        # `alpha=tensor` would read it back to the host.
        torch._foreach_add_(targets, torch._foreach_mul(terms, scale))
    else:
        torch._foreach_add_(targets, terms, alpha=scale)


class TSGD(Optimizer):
    """Momentum SGD that turns into plain SGD, while its rate falls linearly from `ur` to `lr`.

    `steps` is the length of the whole run. Give `gamma`, or `transition`: the share of `steps`
    after which momentum's weight has fallen to 0.01 (3/8 by default). `lr` is the *lower* rate,
    and the optimizer is its own scheduler.
    """

    def __init__(
        self,
        params: ParamsT,
        steps: int,
        *,
        gamma: float | None = None,
        transition: float | None = None,
        ur: float = 0.1,
        lr: float = 0.005,
        momentum: float = 0.9,
        dampening: float = 0.0,
        weight_decay: float = 5e-4,
    ) -> None:
        defaults = {
            "steps": steps,
            "gamma": gamma,
            "transition": transition,
            "ur": ur,
            "lr": lr,
            "momentum": momentum,
            "dampening": dampening,
            "weight_decay": weight_decay,
        }
        super().__init__(params, defaults)

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        # A group's own γ or transition replaces the default given in either form.
        if param_group.keys() & {"gamma", "transition"}:
            param_group = {"gamma": None, "transition": None} | param_group
        _check(self.defaults | param_group)
        super().add_param_group(param_group | {"step": 0})

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            group["step"] += 1
            params = [param for param in group["params"] if param.grad is not None]
            if not params:
                continue
            for param in params:
                if param.grad.is_sparse:
                    raise RuntimeError("TSGD does not support sparse gradients")
                if "momentum_buffer" not in self.state[param]:
                    self.state[param]["momentum_buffer"] = torch.zeros_like(param)
            schedule = _schedule(group)
            coefficients = Coefficients(
                schedule.rate(group["step"]),
                schedule.weight(group["step"]),
                group["momentum"],
                group["dampening"],
                group["weight_decay"],
            )
            grads = list(torch._foreach_mul([param.grad for param in params], 1.0))  # A copy.
            momenta = [self.state[param]["momentum_buffer"] for param in params]
            momentum_update(params, grads, momenta, coefficients)
        return loss


def _schedule(group: dict[str, Any]) -> Schedule:
    gamma = transition_point(group["steps"], group["transition"], group["gamma"]).gamma
    return Schedule(gamma, group["ur"], group["lr"], group["steps"])


def _check(group: dict[str, Any]) -> None:
    rules = {
        "steps ≥ 1": group["steps"] >= 1,
        "gamma ≥ 1": group["gamma"] is None or group["gamma"] >= 1,
        "0 < transition ≤ 1": group["transition"] is None or 0 < group["transition"] <= 1,
        "0 ≤ lr ≤ ur (lr is the lower rate)": 0 <= group["lr"] <= group["ur"],
        "0 ≤ momentum < 1": 0 <= group["momentum"] < 1,
        "0 ≤ dampening ≤ 1": 0 <= group["dampening"] <= 1,
        "weight_decay ≥ 0": group["weight_decay"] >= 0,
    }
    if broken := [rule for rule, holds in rules.items() if not holds]:
        raise ValueError(f"TSGD needs {' and '.join(broken)}")
    try:
        _schedule(group)
    except InvalidInput as error:
        raise ValueError(str(error)) from None
