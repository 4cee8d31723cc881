"""What a sweep is: its file, its workloads, its queue and its results."""

from tsgd_sweep.client import Client
from tsgd_sweep.errors import SweepError
from tsgd_sweep.handle import Sweep
from tsgd_sweep.models import model
from tsgd_sweep.parameters import DatasetName, Gamma
from tsgd_sweep.workload import Diverged, Run, workload

__all__ = [
    "Client",
    "DatasetName",
    "Diverged",
    "Gamma",
    "Run",
    "Sweep",
    "SweepError",
    "model",
    "workload",
]
