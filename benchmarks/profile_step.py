"""Where the time of the paper's training step goes, by kernel.

python -m benchmarks.profile_step DEVICE
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from torch.profiler import profile

from benchmarks.product import WARM_UP_RUNS, is_warm
from tsgd_sweep import Run
from tsgd_sweep.workloads.image.parameters import resolve
from tsgd_workers.image.selfcheck import CIFAR, made_up_cifar
from tsgd_workers.image.train import image

IMAGES = {"cuda": CIFAR.train, "cpu": 256}


def main(device: str) -> None:
    params = dict(resolve({"epochs": 1, "ur": 0, "lr": 0, "train_size": IMAGES[device]}))
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file.name, **made_up_cifar(IMAGES[device]))
        run = Run(1, device, Path(file.name))
        run.runs_alike = 100 * WARM_UP_RUNS
        while not is_warm(run.details):
            image(run, **params)
        with profile() as profiler:
            image(run, **params)
    order = "self_device_time_total" if device == "cuda" else "self_cpu_time_total"
    print(profiler.key_averages().table(order, row_limit=30, max_name_column_width=70))
    print(f"One epoch of {params['steps']} steps, with scoring: {run.details}")


if __name__ == "__main__":
    main(sys.argv[1])
