"""A sweep in the terminal: its state, its progress and its answer."""

from typing import Any

import typer

from tsgd_api.cli.output import print_json
from tsgd_dashboards import answers, phrases
from tsgd_sweep import Sweep
from tsgd_sweep.contract.views import SweepView


def exit_unless_finished(sweep: SweepView) -> None:
    if sweep.state != "finished" or sweep.runs["failed"]:
        raise typer.Exit(1)


def print_or_wait(sweep: Sweep, as_json: bool, wait: bool) -> None:
    if wait:
        typer.echo(f"Waiting for {sweep.url}", err=True)
        sweep.wait()
    print_sweep(sweep, as_json, with_answer=wait)
    if wait:
        exit_unless_finished(sweep)


def print_sweep(
    sweep: Sweep, as_json: bool, with_answer: bool = False, question: dict[str, Any] | None = None
) -> None:
    found = sweep.sensitivity(**question or {}) if with_answer else None
    if as_json:
        print_json(dict(sweep) | ({"sensitivity": found} if found else {}))
        return
    typer.echo(f"Sweep {sweep.id}, {sweep.name}: {sweep.state}  {sweep.url}")
    typer.echo(f"{phrases.count(sweep.total_runs, 'run')}: {sweep.pace}")
    if sweep.runs_ahead is not None:
        typer.echo(f"Seeds are added until it is settled, up to {sweep.max_runs:,} runs in all.")
    for code in sweep.code:
        typer.echo(f"Code: {code}")
    if sweep.left_out:
        typer.echo(phrases.left_out(sweep))
    if reason := sweep.error or sweep.note:
        typer.echo(reason)
    if found is None or not found.seeds:
        return
    typer.echo(f"\n{phrases.summary(found.metric)}, over {answers.extent(found)}")
    for caution in answers.cautions(found):
        typer.echo(caution)
    for name, effect in found.parameters.items():
        typer.echo(f"{sweep.labels.name(name)}: {effect.verdict}")
        for words in filter(None, (answers.finding(found, name), answers.remarks(found, name))):
            typer.echo(f"  {words}")
    for choice in found.solvers:
        typer.echo("\n  ".join(answers.solver(found, choice)))
    typer.echo("\n".join(answers.overall(found, sweep.swept)))
    # The command would settle the sweep's own question.
    is_asked_anew = any(given not in (None, []) for given in (question or {}).values())
    if found.final and found.more_runs and not is_asked_anew:
        runs = answers.runs_to_settle(found, found.more_runs)
        typer.echo(f"To settle it, with {runs}: tsgd-sweep settle {sweep.id}")
