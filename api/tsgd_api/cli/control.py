"""Commands that act on a sweep."""

from typing import Annotated, Any

import typer

from tsgd_api.cli import options
from tsgd_api.cli.options import Json
from tsgd_api.cli.progress import print_or_wait, print_sweep
from tsgd_sweep import Client, Sweep

app = typer.Typer()


def _add(action: str, help_text: str) -> None:
    @app.command(action, help=help_text)
    def command(sweep_id: int, as_json: Json = False) -> None:
        with Client() as client:
            sweep: Sweep = getattr(client.sweep(sweep_id), action)()
        print_sweep(sweep, as_json)


_add("pause", "Have a sweep's runs checkpoint and give their devices up.")
_add("resume", "Go on with a paused sweep.")
_add("cancel", "End a sweep. Its finished runs are kept.")
_add("retry", "Queue a sweep's failed and cancelled runs again.")
_add("rerun", "Queue a new sweep with the same settings, on the code as it is now.")


@app.command()
def extend(
    sweep_id: int,
    seeds: Annotated[
        str | None, typer.Option(help="How many more, or a list such as [7, 8].")
    ] = None,
    trials: Annotated[int | None, typer.Option(help="How many more.")] = None,
    values: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NAME=VALUES", help="New values, as in ur=[0.3, 0.4]. Repeatable."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Add seeds, trials or values to a sweep. No run is repeated."""
    from tsgd_sweep.planning import sweepfile

    counts = [f"{key}={given}" for key, given in (("seeds", seeds), ("trials", trials)) if given]
    more: dict[str, Any] = {}
    for section, name, value in sweepfile.override(more, [*counts, *(values or [])]):
        more.setdefault(section, {})[name] = value
    with Client() as client:
        print_sweep(client.sweep(sweep_id).extend(**more), as_json)


@app.command()
def settle(
    sweep_id: int,
    max_runs: Annotated[
        int | None, typer.Option(help="The most runs in all. Default: 50 more for each trial.")
    ] = None,
    wait: options.Wait = False,
    as_json: Json = False,
) -> None:
    """Add seeds where they decide a verdict, until every parameter is settled."""
    with Client() as client:
        print_or_wait(client.sweep(sweep_id).settle(max_runs), as_json, wait)


@app.command()
def adjust(
    sweep_id: int,
    priority: Annotated[
        int | None, typer.Option(help="Higher goes first. Sweeps start at 0.")
    ] = None,
    max_hours: Annotated[float | None, typer.Option(help="Its budget of device time.")] = None,
    metric: options.Metric = None,
    goal: options.Goal = None,
    summary: options.Summary = None,
    tolerance: options.Tolerance = None,
    as_json: Json = False,
) -> None:
    """Change a sweep's priority, its budget, or what it is judged by."""
    changes: dict[str, float | str | None] = {"priority": priority, "max_hours": max_hours}
    changes |= {"metric": metric, "goal": goal, "summary": summary, "tolerance": tolerance}
    with Client() as client:
        given = {name: value for name, value in changes.items() if value is not None}
        print_sweep(client.sweep(sweep_id).adjust(**given), as_json)


@app.command()
def delete(
    sweep_id: int, yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False
) -> None:
    """Remove a sweep, with its runs, its study and its files."""
    with Client() as client:
        sweep = client.sweep(sweep_id)
        if yes or typer.confirm(f"Delete {sweep.name} ({sweep.tally})?", abort=True):
            sweep.delete()
    typer.echo(f"Deleted sweep {sweep_id}.")
