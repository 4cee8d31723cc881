"""TSGD and TAdam: Algorithms 1 and 2 of Zeng, Liu, Jiang and Xu, arXiv 2106.06753."""

from collections.abc import Callable
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.optim.optimizer import Optimizer, ParamsT

from tsgd_sweep.errors import InvalidInput
from tsgd_sweep.workloads.image import optimizers
from tsgd_sweep.workloads.image.transition import Schedule, transition_point
from tsgd_workers.optim import updates

Group = dict[str, Any]


class _Transitioning(Optimizer):
    BUFFERS: ClassVar[tuple[str, ...]]

    def add_param_group(self, param_group: Group) -> None:
        # A group's own γ or transition replaces the default given in either form.
        if param_group.keys() & {"gamma", "transition"}:
            param_group = {"gamma": None, "transition": None} | param_group
        group = self.defaults | param_group
        rules = self._rules(group) | {
            "steps ≥ 1": group["steps"] >= 1,
            "gamma ≥ 1": group["gamma"] is None or group["gamma"] >= 1,
            "0 < transition ≤ 1": group["transition"] is None or 0 < group["transition"] <= 1,
            "weight_decay ≥ 0": group["weight_decay"] >= 0,
        }
        if broken := [rule for rule, holds in rules.items() if not holds]:
            raise ValueError(f"{type(self).__name__} needs {' and '.join(broken)}")
        try:
            _gamma(group)
        except InvalidInput as error:
            raise ValueError(str(error)) from None
        super().add_param_group(param_group | {"step": 0})

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            group["step"] += 1
            params = [param for param in group["params"] if param.grad is not None]
            for param in params:
                if param.grad.is_sparse:
                    raise RuntimeError(f"{type(self).__name__} does not support sparse gradients")
                if not self.state[param]:
                    self.state[param] = {name: torch.zeros_like(param) for name in self.BUFFERS}
            if params:
                grads = list(torch._foreach_mul([param.grad for param in params], 1.0))  # A copy.
                buffers = [[self.state[param][name] for param in params] for name in self.BUFFERS]
                self._update(group, params, grads, buffers)
        return loss

    def _rules(self, group: Group) -> dict[str, bool]:
        raise NotImplementedError

    def _update(
        self, group: Group, params: list[Tensor], grads: list[Tensor], buffers: updates.Buffers
    ) -> None:
        raise NotImplementedError


def _gamma(group: Group) -> float:
    return transition_point(group["steps"], group["transition"], group["gamma"]).gamma


class TSGD(_Transitioning):
    """Momentum SGD that turns into plain SGD, while its rate falls linearly from `ur` to `lr`.

    `steps` is the length of the whole run. Give `gamma`, or `transition`: the share of `steps`
    after which momentum's weight has fallen to 0.01 (3/8 by default). `lr` is the *lower* rate,
    and the optimizer is its own scheduler.

    This class is for users' own loops. The `image` workload reaches the same update through
    `rules`.
    """

    BUFFERS = ("momentum_buffer",)

    def __init__(
        self,
        params: ParamsT,
        steps: int,
        *,
        gamma: float | None = None,
        transition: float | None = None,
        ur: float = optimizers.UR,
        lr: float = optimizers.LR,
        momentum: float = optimizers.MOMENTUM,
        dampening: float = 0.0,
        weight_decay: float = optimizers.WEIGHT_DECAY,
    ) -> None:
        shared = {"steps": steps, "gamma": gamma, "transition": transition, "lr": lr}
        own = {"ur": ur, "momentum": momentum, "dampening": dampening}
        super().__init__(params, shared | own | {"weight_decay": weight_decay})

    def _rules(self, group: Group) -> dict[str, bool]:
        return {
            "0 ≤ lr ≤ ur (lr is the lower rate)": 0 <= group["lr"] <= group["ur"],
            "0 ≤ momentum < 1": 0 <= group["momentum"] < 1,
            "0 ≤ dampening ≤ 1": 0 <= group["dampening"] <= 1,
        }

    def _update(
        self, group: Group, params: list[Tensor], grads: list[Tensor], buffers: updates.Buffers
    ) -> None:
        schedule = Schedule(_gamma(group), group["ur"], group["lr"], group["steps"])
        constants = (group["momentum"], group["dampening"], group["weight_decay"])
        numbers = updates.Momentum(
            schedule.rate(group["step"]), schedule.weight(group["step"]), *constants
        )
        updates.momentum_update(params, grads, buffers, numbers)


class TAdam(_Transitioning):
    """Adam whose momentum gives way to the plain gradient. `steps`, `gamma` and `transition` are
    as in `TSGD`.

    The paper prints it without bias correction. With `bias_correction` and γ = 1 it is Adam.
    The rate is kept in each group's "lr", where torch's schedulers look for it.
    """

    BUFFERS = ("exp_avg", "exp_avg_sq")

    def __init__(
        self,
        params: ParamsT,
        steps: int,
        *,
        gamma: float | None = None,
        transition: float | None = None,
        learning_rate: float = optimizers.ADAM_RATE,
        betas: tuple[float, float] = (optimizers.BETA1, optimizers.BETA2),
        eps: float = optimizers.EPS,
        bias_correction: bool = False,
        weight_decay: float = optimizers.WEIGHT_DECAY,
    ) -> None:
        shared = {"steps": steps, "gamma": gamma, "transition": transition, "lr": learning_rate}
        own = {"betas": betas, "eps": eps, "bias_correction": bias_correction}
        super().__init__(params, shared | own | {"weight_decay": weight_decay})

    def add_param_group(self, param_group: Group) -> None:
        names = {"learning_rate": "lr"}
        super().add_param_group({names.get(key, key): value for key, value in param_group.items()})

    def _rules(self, group: Group) -> dict[str, bool]:
        return {
            "learning_rate ≥ 0": group["lr"] >= 0,
            "0 ≤ betas < 1": all(0 <= beta < 1 for beta in group["betas"]),
            "eps > 0": group["eps"] > 0,
        }

    def _update(
        self, group: Group, params: list[Tensor], grads: list[Tensor], buffers: updates.Buffers
    ) -> None:
        step = group["step"]
        schedule = Schedule(_gamma(group), group["lr"], group["lr"], group["steps"])
        constants = [group[name] for name in ("betas", "eps", "weight_decay", "bias_correction")]
        numbers = updates.adam_numbers(step, schedule.rate(step), schedule.weight(step), *constants)
        updates.adaptive_update(params, grads, buffers, numbers)
