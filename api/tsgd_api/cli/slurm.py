"""The slurm command: workers as a job array."""

import shlex
import shutil
import socket
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import httpx
import typer

from tsgd_api.cli.options import Plugins
from tsgd_api.launching import worker_command, worker_environment
from tsgd_dashboards import phrases
from tsgd_sweep import Client, SweepError
from tsgd_sweep.settings import PREFIX

# Slurm may send it up to a minute early. A worker needs 10 seconds to hand its runs back.
WARNING_SECONDS = 30

SCRIPT = """\
#!/bin/bash
#SBATCH --job-name=tsgd-sweep
#SBATCH --array=1-{workers}
#SBATCH --nodes=1
#SBATCH --cpus-per-task={cpus}
{gpus}#SBATCH --requeue
#SBATCH --signal=B:USR1@{warning}
#SBATCH --output=tsgd-sweep-%A_%a.log
#SBATCH --open-mode=append

# The worker checkpoints on SIGTERM. If this shell ended first, Slurm would kill it at once.
trap 'kill -TERM $worker' TERM
trap 'out_of_time=1; kill -TERM $worker' USR1
{command} &
worker=$!
while wait $worker; status=$?; kill -0 $worker 2>/dev/null; do :; done

# Slurm queues a pre-empted job again by itself, but not one that ran out of time.
if [ -n "$out_of_time" ]; then
  exec scontrol requeue "${{SLURM_ARRAY_JOB_ID}}_${{SLURM_ARRAY_TASK_ID}}"
fi
exit $status
"""

app = typer.Typer()


@app.command()
def slurm(
    sbatch_options: Annotated[
        list[str] | None, typer.Argument(help="After --, as in: -- --partition=gpu --time=4:00:00")
    ] = None,
    workers: Annotated[int, typer.Option(min=1, max=10_000, help="Jobs in the array.")] = 1,
    gpus: Annotated[int, typer.Option(min=0, help="For each job. 0 trains on the CPU.")] = 1,
    cpus: Annotated[int, typer.Option(min=1, help="For each job.")] = 4,
    plugins: Plugins = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the batch script, and submit nothing.")
    ] = False,
) -> None:
    """Start workers as a Slurm job array. They leave when the queue is empty."""
    script = batch_script(workers, gpus, cpus, plugins or [])
    if dry_run:
        typer.echo(script, nl=False)
        return
    if not shutil.which("sbatch"):
        raise SweepError("sbatch is not on the PATH. Run this on a login node of the cluster.")
    with Client() as client:
        if all(sweep.finished_at or sweep.state == "paused" for sweep in client.sweeps()):
            raise SweepError("No run is waiting, so the workers would leave at once. Submit first.")
        env = worker_environment(url := _reachable(client), client.token)
    command = ["sbatch", "--parsable", "--export=ALL", *(sbatch_options or [])]
    done = subprocess.run(command, input=script, text=True, env=env, stdout=subprocess.PIPE)
    if done.returncode:
        raise SweepError("sbatch refused the job; the cause is above.")
    job = done.stdout.strip().partition(";")[0]
    started = phrases.count(workers, "worker")
    typer.echo(f"Job {job}: {started} for {url}. To stop it: scancel {job}")


def batch_script(workers: int, gpus: int, cpus: int, plugins: Sequence[Path]) -> str:
    command = worker_command(plugins, "--exit-when-idle", f"--device={'cuda' if gpus else 'cpu'}")
    asked = f"#SBATCH --gres=gpu:{gpus}\n" if gpus else ""
    sizes = {"workers": workers, "cpus": cpus, "gpus": asked, "warning": WARNING_SECONDS}
    return SCRIPT.format(**sizes, command=shlex.join(command))


def _reachable(client: Client) -> str:
    """The service's address as a compute node sees it. There, loopback is the node itself."""
    if not client.is_local:
        return client.url
    url = str(httpx.URL(client.url).copy_with(host=socket.gethostname()))
    try:
        # Where that name is only another for loopback, a service without a token refuses it.
        with Client(url, client.token) as named:
            named.workers()
    except SweepError:
        raise SweepError(
            f"Compute nodes cannot reach the service: it does not answer at {url}. Start it with "
            f"--host 0.0.0.0, or set {PREFIX}URL to the address that they know it by."
        ) from None
    return url
