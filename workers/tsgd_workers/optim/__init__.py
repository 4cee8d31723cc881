"""The paper's optimizers, as ordinary `torch.optim.Optimizer`s."""

from tsgd_workers.optim.classes import TSGD, TAdam

__all__ = ["TSGD", "TAdam"]
