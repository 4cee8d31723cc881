"""A sweep in the terminal: its state, its progress and its answer."""

import typer

from tsgd_api.cli.output import print_json
from tsgd_dashboards import answers, labels
from tsgd_sweep import Client
from tsgd_sweep.views import SweepView


def wait_for(client: Client, sweep: SweepView) -> SweepView:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = (BarColumn(), TaskProgressColumn(), TextColumn("{task.description}", markup=False))
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("", total=1)
        return client.wait(
            sweep.id,
            lambda now: progress.update(task, completed=now.progress, description=labels.pace(now)),
        )


def exit_unless_finished(sweep: SweepView) -> None:
    if sweep.state != "finished" or sweep.runs["failed"]:
        raise typer.Exit(1)


def print_sweep(client: Client, sweep: SweepView, as_json: bool, with_answer: bool = False) -> None:
    found = client.sensitivity(sweep.id) if with_answer else None
    if as_json:
        print_json(dict(sweep) | ({"sensitivity": found} if found else {}))
        return
    typer.echo(f"Sweep {sweep.id}, {sweep.name}: {sweep.state}  {sweep.url}")
    typer.echo(f"{labels.count(sweep.total_runs, 'run')}: {labels.pace(sweep)}")
    if sweep.left_out:
        typer.echo(labels.left_out(sweep))
    if sweep.error:
        typer.echo(sweep.error)
    if found is None or not found.seeds:
        return
    typer.echo(f"\n{labels.summary(found.metric)}, over {labels.count(found.seeds, 'seed')}{' so far' * (not found.final)}")
    for name, effect in found.parameters.items():
        typer.echo(f"{labels.name(name)}: {effect.verdict}")
        for words in filter(None, (answers.finding(found, name), answers.remarks(found, name))):
            typer.echo(f"  {words}")
    typer.echo("\n".join(answers.overall(found, sweep.swept)))
