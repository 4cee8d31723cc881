"""An optimizer of your own: Lion, of Chen et al., arXiv 2302.06675.

tsgd-sweep run examples/lion.yaml --plugin examples/lion.py
"""

import torch

from tsgd_sweep import optimizer


@optimizer
class Lion(torch.optim.Optimizer):
    """Moves each weight by the rate, in the direction of a mix of momentum and gradient."""

    def __init__(self, params, lr=3e-4, beta1=0.9, beta2=0.99, weight_decay=0.1):
        super().__init__(params, {"lr": lr, "betas": (beta1, beta2), "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            beta1, beta2 = group["betas"]
            for param in group["params"]:
                if param.grad is None:
                    continue
                if not self.state[param]:
                    self.state[param]["momentum"] = torch.zeros_like(param)
                momentum = self.state[param]["momentum"]
                direction = momentum.lerp(param.grad, 1 - beta1).sign_()
                param.mul_(1 - group["lr"] * group["weight_decay"])
                param.sub_(direction, alpha=group["lr"])
                momentum.lerp_(param.grad, 1 - beta2)
