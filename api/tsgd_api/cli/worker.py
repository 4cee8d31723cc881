"""The worker command."""

from typing import Annotated

import typer

from tsgd_api.cli.options import Plugins

app = typer.Typer()


@app.command()
def worker(
    device: Annotated[
        str, typer.Option(help="auto, cpu, cuda (every GPU) or cuda:N. auto prefers the GPUs.")
    ] = "auto",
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
    share: Annotated[tuple[int, int] | None, typer.Option(hidden=True)] = None,
) -> None:
    """Pull runs from the service at TSGD_SWEEP_URL, and train them."""
    from tsgd_workers.agent import work
    from tsgd_workers.devices import Share

    work(
        device=device,
        slots=slots,
        threads=threads,
        plugins=plugins or [],
        exit_when_idle=exit_when_idle,
        share=Share(*share) if share else None,
    )
