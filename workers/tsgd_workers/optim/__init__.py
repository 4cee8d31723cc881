"""The paper's optimizers, as ordinary `torch.optim.Optimizer`s."""

from tsgd_workers.optim.paper import TSGD, TAdam

__all__ = ["TSGD", "TAdam"]
