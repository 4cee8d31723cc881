"""The worker command."""

from typing import Annotated

import typer

from tsgd_api.cli.options import Device, Plugins

app = typer.Typer()


@app.command()
def worker(
    device: Device = "auto",
    slots: Annotated[
        int | None,
        typer.Option(min=1, max=256, help="Runs at a time on each device. Default: what suits it."),
    ] = None,
    threads: Annotated[
        int | None, typer.Option(min=1, help="CPU threads for each run. Default: cores ÷ slots.")
    ] = None,
    plugins: Plugins = None,
    exit_when_idle: Annotated[
        bool, typer.Option("--exit-when-idle", help="Exit once no run is waiting.")
    ] = False,
    only: Annotated[
        list[str] | None,
        typer.Option("--workload", metavar="NAME", help="Serve only this one. Repeatable."),
    ] = None,
    skipped: Annotated[
        list[str] | None,
        typer.Option("--skip-workload", metavar="NAME", help="Do not serve this one. Repeatable."),
    ] = None,
    share: Annotated[tuple[int, int] | None, typer.Option(hidden=True)] = None,
) -> None:
    """Pull runs from the service at TSGD_SWEEP_URL, and train them."""
    from tsgd_workers.agent import work
    from tsgd_workers.devices import MachinePart, Wanted
    from tsgd_workers.presence import Orders

    wanted = Wanted(device, slots, threads, MachinePart(*share or ()))
    orders = Orders(exit_when_idle, only or (), skipped or ())
    work(wanted, plugins or [], orders, follows_parent=share is not None)
