"""The program of a worker's child processes, which are the only ones that import torch.

the root: has imported torch
├── a survey of the hardware
├── a trainer of built-in workloads, which stays warm from run to run
└── a template: has imported one version of one plugin
    └── a trainer for a single run of that plugin
"""

import gc
import logging
import os
import signal
import sys
from multiprocessing.connection import Connection
from pathlib import Path

from tsgd_sweep import SweepError
from tsgd_workers import survey, trainer
from tsgd_workers.messages import Ask, Load, Train
from tsgd_workers.plugins.loading import Contents, load
from tsgd_workers.processes import forkability, server


def main() -> None:
    gc.enable()
    logging.getLogger("torch.utils.cpp_extension").setLevel("ERROR")  # It warns of a missing GPU.
    # systemd and Slurm signal every process of a job. It is the worker that decides how to stop.
    signal.signal(signal.SIGTERM, lambda *_: None)
    child, loaded = server.serve(Connection(int(sys.argv[1])), Path(sys.argv[2])), None
    if isinstance(child.task, Load):
        loaded = _prepare_template(child.task, child.connections[0])
        child = server.serve(child.connections[0])
    match child.task:
        case Ask(question, arguments):
            child.connections[0].send(survey.answer(question, arguments))
        case Train():
            trainer.serve(child.task, child.connections, loaded)
    os._exit(0)


def _prepare_template(task: Load, connection: Connection) -> Contents:
    """Returns only if the plugin has loaded, and the process can still be forked."""
    files_before = forkability.open_files()
    try:
        contents = load(task)
    except SweepError as error:
        connection.send(error)
        os._exit(0)
    connection.send(contents.version)
    if contents.uses_torch:
        import torch._dynamo  # noqa: F401  # Every torch optimizer imports it, which takes a second.
    connection.send(obstacle := forkability.obstacle(files_before))
    if obstacle:
        os._exit(0)
    return contents
