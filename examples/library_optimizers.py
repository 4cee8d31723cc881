"""Optimizers from libraries: torch's Muon, and AdamW from `pip install schedulefree`.

tsgd-sweep run examples/library_optimizers.yaml --plugin examples/library_optimizers.py
"""

import schedulefree
import torch

from tsgd_sweep import optimizer


@optimizer
def muon(params, learning_rate: float = 3e-3, momentum: float = 0.95, weight_decay: float = 0.1):
    """torch's Muon takes only matrices, so AdamW gets the biases and any convolutions."""
    shared = {"lr": learning_rate, "weight_decay": weight_decay}
    matrices = [param for param in params if param.ndim == 2]
    others = [param for param in params if param.ndim != 2]
    return [
        torch.optim.Muon(matrices, momentum=momentum, adjust_lr_fn="match_rms_adamw", **shared),
        torch.optim.AdamW(others, **shared),
    ]


@optimizer
def schedule_free(params, learning_rate: float = 0.01, beta1: float = 0.9, weight_decay=0.0):
    return schedulefree.AdamWScheduleFree(
        params, lr=learning_rate, betas=(beta1, 0.999), weight_decay=weight_decay
    )
