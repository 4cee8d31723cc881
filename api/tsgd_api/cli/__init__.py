"""The `tsgd-sweep` command. Heavy imports are made inside the commands that need them."""

import logging
import sys
from typing import Annotated

import typer

from tsgd_api.cli import control, data, doctor, export, serve, slurm, sweeps, watch, worker
from tsgd_sweep import SweepError
from tsgd_sweep.version import VERSION

app = typer.Typer(
    help="Hyperparameter sweeps of TSGD, with seeds, intervals and live dashboards.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (serve, worker, doctor, slurm, sweeps, watch, control, export):
    app.add_typer(module.app)
app.add_typer(data.app, name="data")


@app.callback(invoke_without_command=True)
def _version(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        typer.echo(VERSION)
        raise typer.Exit


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    for package in ("tsgd_api", "tsgd_sweep", "tsgd_workers"):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        app(prog_name="tsgd-sweep")
    except SweepError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error.filename or 'system'}: {error.strerror or error}")
