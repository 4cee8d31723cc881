"""Sweeps: their files, workloads, queue and results. docs/architecture.md has the map."""

from tsgd_sweep.authoring.decorators import model, optimizer, workload
from tsgd_sweep.authoring.run import Diverged, Run
from tsgd_sweep.client.client import Client
from tsgd_sweep.client.handle import Sweep
from tsgd_sweep.contract.parameters import DatasetName, Gamma
from tsgd_sweep.errors import SweepError

__all__ = [
    "Client",
    "DatasetName",
    "Diverged",
    "Gamma",
    "Run",
    "Sweep",
    "SweepError",
    "model",
    "optimizer",
    "workload",
]
