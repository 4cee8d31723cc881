"""The paper's optimizers, as ordinary `torch.optim.Optimizer`s."""

from tsgd_workers.optim.tsgd import TSGD

__all__ = ["TSGD"]
