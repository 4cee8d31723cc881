"""A trainer process: the only place where torch and users' code run.

It trains the jobs that arrive on its connections, one thread to each. `host.Host` starts it.
"""

import contextlib
import ctypes
import faulthandler
import gc
import os
import platform
import random
import shutil
import signal
import sys
import threading
import traceback
from collections.abc import Mapping, Sequence
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
import torch

from tsgd_sweep import Diverged, SweepError
from tsgd_sweep.image import IMAGE
from tsgd_sweep.workload import Workload
from tsgd_workers.image.networks import FACTORIES
from tsgd_workers.image.precision import choose_precision
from tsgd_workers.image.train import image
from tsgd_workers.live_run import LiveRun, Stopped
from tsgd_workers.memory import is_out_of_memory
from tsgd_workers.messages import Ended, Gpu, Job, Launch, Survey, Update
from tsgd_workers.plugins import Plugins, load_plugins

SOFTWARE = f"torch {torch.__version__}, Python {platform.python_version()}"

_folders: set[Path] = set()  # Of the jobs under way: a worker that is killed cannot remove them.


def main() -> None:
    gc.freeze()  # Later collections need not go through what the imports made.
    gc.enable()
    lifeline: Connection = Connection(int(sys.argv[1]))
    launch: Launch = lifeline.recv()
    threading.Thread(target=_die_with_worker, args=(lifeline,), daemon=True).start()
    faulthandler.enable(launch.fault_log)
    faulthandler.register(signal.SIGUSR1, launch.fault_log)
    # systemd and Slurm signal every process of a job. It is the worker that decides how to stop.
    signal.signal(signal.SIGTERM, lambda *_: None)
    os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))

    connections: list[Connection] = [Connection(end) for end in launch.connections]
    first, *others = connections
    if launch.role == "survey":
        first.send(_survey(launch.plugins))
        return
    plugins = Plugins() if launch.role == "shared" else load_plugins(launch.plugins)
    workloads = {IMAGE.name: image} | plugins.workloads
    FACTORIES.update({name: model.factory for name, model in plugins.models.items()})
    for connection in others:
        arguments = (connection, workloads, launch.device)
        threading.Thread(target=_serve, args=arguments, daemon=True).start()
    _serve(first, workloads, launch.device)


def _die_with_worker(lifeline: Connection) -> None:
    lifeline.poll(None)
    for folder in list(_folders):
        shutil.rmtree(folder, ignore_errors=True)
    os.killpg(0, signal.SIGKILL)


def _survey(paths: Sequence[Path]) -> Survey | SweepError:
    try:
        plugins = load_plugins(paths)
    except SweepError as error:
        return error
    schemas = [workload.schema for workload in plugins.workloads.values()]
    schemas.append(IMAGE)
    models = plugins.model_schemas
    on_cpu = choose_precision("auto", "cpu")
    try:
        torch.cuda.init()
    except (RuntimeError, AssertionError) as error:  # A build without CUDA asserts.
        return Survey(schemas, models, [], " ".join(str(error).split()), on_cpu)
    gpus = []
    for index in range(torch.cuda.device_count()):
        torch.cuda.set_device(index)
        name, (free, _) = torch.cuda.get_device_name(), torch.cuda.mem_get_info()
        gpus.append(Gpu(name, free, choose_precision("auto", "cuda")))
    return Survey(schemas, models, gpus, "", on_cpu)


def _serve(connection: Connection, workloads: Mapping[str, Workload], device: str) -> None:
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            # Anything else is a request to stop a job that had ended by itself.
            if isinstance(job := connection.recv(), Job):
                connection.send(Update())  # From here on, silence counts as a hang.
                _folders.add(job.folder)
                run = LiveRun(job, device, connection)
                ended = _execute(workloads[job.claim.workload], run, job)
                run.close()
                ctypes.CDLL(None).fflush(None)  # What C has printed belongs in this run's log.
                connection.send(ended)
                _folders.discard(job.folder)


def _execute(workload: Workload, run: LiveRun, job: Job) -> Ended:
    if not job.claim.is_paper_model:  # Such a run has generators of its own.
        random.seed(run.seed)
        np.random.seed(run.seed)
        torch.manual_seed(run.seed)
    version = workload.schema.version
    run.describe(software=SOFTWARE, **({"version": version} if version else {}))
    try:
        workload(run, **job.claim.params)
    except Stopped:
        return Ended("released")
    except Diverged as error:
        return Ended("diverged", str(error))
    except SweepError as error:
        return Ended("failed", str(error))
    except BaseException as error:
        if is_out_of_memory(error):
            return Ended("failed", traceback.format_exc(), fault="memory")
        # A CUDA error spoils the context for every run in the process.
        spoiled = run.device != "cpu" and isinstance(error, RuntimeError)
        return Ended("failed", traceback.format_exc(), fault="process" if spoiled else None)
    return Ended("complete")
