"""A trainer: a process that carries out the jobs that arrive on its connections."""

import atexit
import contextlib
import functools
import importlib
import os
import platform
import signal
import threading
import traceback
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection

import torch

from tsgd_sweep import Diverged, SweepError
from tsgd_sweep.authoring.decorators import Workload
from tsgd_sweep.contract.schemas import SEED
from tsgd_sweep.errors import cause_of
from tsgd_sweep.workloads.registry import BUILT_IN
from tsgd_workers.image import train  # noqa: F401  # So that no trainer has to import it.
from tsgd_workers.image.networks import FACTORIES
from tsgd_workers.image.plugin_optimizer import OPTIMIZERS
from tsgd_workers.live_run import LiveRun, Stopped
from tsgd_workers.memory import is_out_of_memory
from tsgd_workers.messages import Ended, Job, Load, Sent, Train, Update
from tsgd_workers.plugins.loading import Contents, load, load_beside, seed_globals
from tsgd_workers.plugins.versions import LATER
from tsgd_workers.processes.server import flush_output

SOFTWARE = f"torch {torch.__version__}, Python {platform.python_version()}"


def serve(task: Train, connections: Sequence[Connection], loaded: Contents | None) -> None:
    """`loaded` is the first plugin, if this process was forked from one that had imported it."""
    os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
    first, *others = connections
    if task.plugins:
        atexit._clear()  # Those handlers are for the processes that registered them.
        _carry_out(first, task.device, functools.partial(_from_plugin, task.plugins, loaded))
        return

    def keep_training(connection: Connection) -> None:
        while True:
            _carry_out(connection, task.device, _built_in)

    for connection in others:
        threading.Thread(target=keep_training, args=(connection,), daemon=True).start()
    keep_training(first)


def _built_in(job: Job) -> Workload:
    name = job.claim.workload
    workload: Workload = getattr(importlib.import_module(BUILT_IN[name].module), name)
    return workload


def _from_plugin(tasks: Sequence[Load], loaded: Contents | None, job: Job) -> Workload:
    first, *others = tasks
    contents, claim = loaded or load(first), job.claim
    contents.kept.start_run(first.folder / LATER / claim.imports_key)
    beside = [part for task in others for part in load_beside(contents.kept, task)]
    for part in (*contents.parts, *beside):
        if part.schema.kind == "optimizer":
            OPTIMIZERS[part.schema.name] = part
        else:
            given = {SEED: claim.seed} if SEED in part.receives else {}
            FACTORIES[part.schema.name] = functools.partial(part.factory, **given)
    workload = contents.workloads.get(claim.workload) or _built_in(job)
    if workload.schema.version != claim.version:
        raise SweepError(
            f"{claim.workload} declares the version {workload.schema.version} now, and this "
            f"sweep started with {claim.version}. Restart the worker, and submit the sweep again."
        )
    return workload


def _carry_out(connection: Connection, device: str, find: Callable[[Job], Workload]) -> None:
    """Wait for a job, and train it. The process ends if the worker has gone."""
    try:
        # Anything else is a request to stop a job that had ended by itself.
        while not isinstance(job := connection.recv(), Job):
            pass
        version = {"version": job.claim.version} if job.claim.version else {}
        # From this message on, silence counts as a hang.
        connection.send(Sent(job.claim.token, Update(details={"software": SOFTWARE, **version})))
        run = LiveRun(job, device, connection)
        ended = _execute(find, run, job)
        run.close()
        if job.claim.code:
            atexit._run_exitfuncs()  # Loggers such as TensorBoard's write their last lines there.
        flush_output()
        run.send_outcome(ended)
    except (EOFError, ConnectionError):
        os._exit(0)


def _execute(find: Callable[[Job], Workload], run: LiveRun, job: Job) -> Ended:
    pid, problem = os.getpid(), None
    try:
        workload = find(job)
        if not job.claim.is_paper_model:  # Such a run has generators of its own.
            seed_globals(run.seed)
        workload(run, **job.claim.params)
    except BaseException as error:
        problem = error
    if os.getpid() != pid:
        _end_forked_child(problem)
    return _outcome(problem, run.device)


def _outcome(error: BaseException | None, device: str) -> Ended:
    match error:
        case None | SystemExit(code=None | 0):
            return Ended("complete")
        case Stopped():
            return Ended("released")
        case Diverged():
            return Ended("diverged", str(error))
        case SweepError():
            return Ended("failed", str(error))
    cause, trace = cause_of(error), "".join(traceback.format_exception(error))
    if is_out_of_memory(error):
        return Ended("failed", cause, trace, fault="memory")
    # A CUDA error spoils the context for every run in the process.
    spoiled = device != "cpu" and isinstance(error, RuntimeError | torch.cuda.DeferredCudaCallError)
    return Ended("failed", cause, trace, fault="process" if spoiled else None)


def _end_forked_child(error: BaseException | None) -> None:
    """A process that the workload forked has left the workload. It ends as a script would."""
    status = error.code if isinstance(error, SystemExit) else error
    if not isinstance(status, int | None):
        with contextlib.suppress(Exception):
            traceback.print_exception(error)
    flush_output()
    os._exit(status or 0 if isinstance(status, int | None) else 1)
