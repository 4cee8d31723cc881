"""Commands that start the service."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tsgd_api.cli.options import Overrides, Plugins
from tsgd_api.cli.progress import exit_unless_finished, print_sweep
from tsgd_sweep import Client, Sweep, SweepError
from tsgd_sweep.settings import load_settings
from tsgd_sweep.signals import interrupt_on_signals

if TYPE_CHECKING:
    from tsgd_api.server import Address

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
    _serve(host, port, workers, plugins or [], lambda _: None)


@app.command()
def demo(
    host: Host = "127.0.0.1", port: Port = 8000, workers: Workers = 1, overrides: Overrides = None
) -> None:
    """Serve, and sweep γ, UR and LR on digits. It needs no download."""

    def submit(address: "Address") -> None:
        with Client(address.url, address.token) as client:
            sweep = client.submit("demo", overrides or [])
        typer.echo(f"Watch the demo sweep at {address.link(f'/sweeps/{sweep.id}')}")

    _serve(host, port, workers, [], submit)


@app.command()
def run(
    file_or_preset: str,
    overrides: Overrides = None,
    out: Annotated[Path | None, typer.Option(file_okay=False, help="Default: sweep-ID")] = None,
    plugins: Plugins = None,
) -> None:
    """Carry out one sweep and save its report. No service needs to be running."""
    from tsgd_api import server
    from tsgd_sweep.workloads.registry import hooks_of

    interrupt_on_signals()
    with (
        server.serving(load_settings(), "127.0.0.1", 0) as address,
        Client(address.url, address.token) as client,
        ExitStack() as stack,
    ):
        sweep: Sweep | None = None
        try:
            # The file is checked first, unless only a worker may know what it names.
            if not server.has_plugins(plugins or []):
                client.preview(file_or_preset, overrides or [])
            (worker,) = stack.enter_context(server.local_workers(address, 1, plugins or []))

            def check_worker() -> None:
                if worker.poll() is not None:
                    raise SweepError("The worker ended; the cause is above.")

            offers = server.offers_of(address, worker)
            check_worker()
            sweep = client.submit(file_or_preset, overrides or [])
            if missing := sorted(set(sweep.needs) - set(offers or ())):
                sweep.delete()
                extra = hooks_of(missing[0]).extra
                fix = f"Install the extra [{extra}]" if extra else "Add --plugin FILE"
                raise SweepError(f"Nothing here offers {' or '.join(missing)}. {fix}.")
            typer.echo(f"Watch it at {address.link(f'/sweeps/{sweep.id}')}", err=True)
            sweep.wait(check=check_worker)
        except KeyboardInterrupt:
            if sweep and not sweep.refresh().finished_at:
                sweep.pause()
                typer.echo(
                    f"Paused. To go on: tsgd-sweep serve, then tsgd-sweep resume {sweep.id}",
                    err=True,
                )
            raise
        sweep.export(folder := out or Path(f"sweep-{sweep.id}"))
        print_sweep(sweep, as_json=False, with_answer=True)
    typer.echo(f"The report is {folder / 'report.html'}")
    exit_unless_finished(sweep)


def _serve(
    host: str,
    port: int,
    workers: int,
    plugins: Sequence[Path],
    once_up: Callable[["Address"], None],
) -> None:
    from tsgd_api import server

    interrupt_on_signals()
    loading = workers > 0 and server.has_plugins(plugins)
    with (
        suppress(KeyboardInterrupt),
        server.serving(load_settings(), host, port, ready=not loading) as address,
        server.local_workers(address, workers, plugins) as processes,
    ):
        typer.echo(f"tsgd-sweep is at {address.link('/')}  (Ctrl-C stops it)")
        if loading:
            server.offers_of(address, processes[0])
            address.ready.set()
        once_up(address)
        server.watch(processes)
