"""The watch command: a live view in the terminal."""

from typing import TYPE_CHECKING

import typer

from tsgd_api.cli.progress import exit_unless_finished, print_sweep
from tsgd_dashboards import phrases
from tsgd_sweep import Client, Sweep

if TYPE_CHECKING:
    from rich.console import RenderableType

MOST_ROWS = 12

app = typer.Typer()


@app.command()
def watch(sweep_id: int) -> None:
    """Follow a sweep until it ends. Ctrl-C leaves it running."""
    from rich.live import Live

    with Client() as client:
        sweep = client.sweep(sweep_id)
        with Live(transient=True, auto_refresh=False) as live:
            sweep.follow(lambda: live.update(_picture(client, sweep), refresh=True))
        print_sweep(sweep, as_json=False, with_answer=True)
    exit_unless_finished(sweep)


def _picture(client: Client, sweep: Sweep) -> "RenderableType":
    """The live view. Users' text goes in as `Text`, since a string would be read as markup."""
    from rich.console import Group
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    metric = sweep.metric.name
    table = Table("Run", "Seed", "Values", "Progress", box=None)
    table.add_column(Text(phrases.metric(metric)))
    for run in sweep.records(state="running")[:MOST_ROWS]:
        latest = next(
            (r[metric] for r in reversed(client.run(run.id).history) if metric in r), None
        )
        values, bar = (
            Text(sweep.labels.settings(sweep.swept, run.params)),
            ProgressBar(1, run.progress, 16),
        )
        table.add_row(str(run.id), str(run.seed), values, bar, sweep.labels.result(latest, metric))
    best = "No trial is complete yet."
    if sweep.best:
        where = sweep.labels.settings(sweep.swept, sweep.best.params)
        best = f"Best: {sweep.labels.result(sweep.best.value, metric)}  {where}"
    heading = Text(f"Sweep {sweep.id}, {sweep.name}: {sweep.state}", style="bold")
    return Group(
        heading, ProgressBar(1, sweep.progress, 60), Text(f"\n{sweep.pace}\n{best}\n"), table
    )
