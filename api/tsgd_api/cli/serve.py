"""Commands that start the service."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from tsgd_api.cli.options import Overrides, Plugins
from tsgd_sweep import Client
from tsgd_sweep.settings import load_settings
from tsgd_sweep.signals import interrupt_on_signals

Host = Annotated[str, typer.Option(help="Any address but loopback requires a token.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]
Workers = Annotated[
    int,
    typer.Option(
        min=0,
        max=256,
        help="Local worker processes, which divide the machine between them. One drives every "
        "GPU, or else the CPU.",
    ),
]

app = typer.Typer()


@app.command()
def serve(
    host: Host = "127.0.0.1", port: Port = 8000, workers: Workers = 1, plugins: Plugins = None
) -> None:
    """Run the API, the pages and local workers."""
    _run(host, port, workers, plugins or [], demo_overrides=None)


@app.command()
def demo(
    host: Host = "127.0.0.1", port: Port = 8000, workers: Workers = 1, overrides: Overrides = None
) -> None:
    """Serve, and sweep γ, UR and LR on digits. It needs no download."""
    _run(host, port, workers, [], demo_overrides=overrides or [])


def _run(
    host: str, port: int, workers: int, plugins: Sequence[Path], demo_overrides: list[str] | None
) -> None:
    from tsgd_api import server

    interrupt_on_signals()
    with (
        suppress(KeyboardInterrupt),
        server.serving(load_settings(), host, port) as address,
        server.local_workers(address, workers, plugins) as processes,
    ):
        typer.echo(f"tsgd-sweep is at {address.link('/')}  (Ctrl-C stops it)")
        if demo_overrides is not None:
            with Client(address.url, address.token) as client:
                sweep = client.submit("demo", demo_overrides)
            typer.echo(f"Watch the demo sweep at {address.link(f'/sweeps/{sweep.id}')}")
        server.watch(processes)
