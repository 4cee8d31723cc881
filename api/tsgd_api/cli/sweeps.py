"""Commands that submit and read sweeps."""

from typing import Annotated

import typer

from tsgd_api.cli import options
from tsgd_api.cli.dry_run import preview, print_preview
from tsgd_api.cli.options import Json, Overrides
from tsgd_api.cli.output import print_json, print_table
from tsgd_api.cli.progress import print_or_wait, print_sweep
from tsgd_dashboards import phrases
from tsgd_sweep import Client
from tsgd_sweep.contract.labels import gamma_text, share_text
from tsgd_sweep.workloads.image.transition import PAPER_STEPS, transition_table

app = typer.Typer()


@app.command()
def submit(
    file_or_preset: str,
    overrides: Overrides = None,
    wait: options.Wait = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the runs and their time, and queue nothing.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Queue a sweep file or a preset."""
    with Client() as client:
        if dry_run:
            planned = preview(client, file_or_preset, overrides or [])
            (print_json if as_json else print_preview)(planned)
            return
        print_or_wait(client.submit(file_or_preset, overrides or []), as_json, wait)


@app.command("list")
def list_sweeps(as_json: Json = False) -> None:
    """List the sweeps, newest first."""
    with Client() as client:
        sweeps = client.sweeps()
    if as_json:
        print_json(sweeps)
        return
    rows = []
    for each in sweeps:
        best = each.labels.result(each.best.value if each.best else None, each.metric.name)
        rows.append((each.id, each.name, each.state, phrases.runs_done(each), best))
    print_table(("ID", "NAME", "STATE", "RUNS", "BEST"), rows)


@app.command()
def show(
    sweep_id: int,
    metric: options.Metric = None,
    goal: options.Goal = None,
    summary: options.Summary = None,
    tolerance: options.Tolerance = None,
    hold: options.Hold = None,
    as_json: Json = False,
) -> None:
    """Show a sweep's state, and how much each parameter matters."""
    question = {
        "metric": metric,
        "goal": goal,
        "summary": summary,
        "tolerance": tolerance,
        "hold": hold,
    }
    with Client() as client:
        print_sweep(client.sweep(sweep_id), as_json, with_answer=True, question=question)


@app.command()
def log(run_id: int) -> None:
    """Print what a run has printed."""
    with Client() as client:
        typer.echo(client.log(run_id), nl=False)


@app.command()
def workers(as_json: Json = False) -> None:
    """List the workers that are connected."""
    with Client() as client:
        connected = client.workers()
    if as_json:
        print_json(connected)
        return
    print_table(
        ("WORKER", "DEVICE", "BUSY", "OFFERS"),
        ((w.name, w.device, f"{len(w.runs)}/{w.slots}", ", ".join(w.workloads)) for w in connected),
    )


@app.command("presets")
def list_presets(
    name: Annotated[str | None, typer.Argument(help="Print this one's sweep file.")] = None,
    as_json: Json = False,
) -> None:
    """List the presets, or print one to start your own sweep file from."""
    from tsgd_sweep.planning.presets import preset_text, presets

    if name:
        typer.echo(preset_text(name), nl=False)
    elif as_json:
        print_json(presets())
    else:
        print_table(
            ("NAME", "RUNS", "SWEEPS"), ((p.name, p.runs, p.description) for p in presets())
        )


@app.command()
def gamma(
    steps: Annotated[
        int, typer.Option(min=1, max=10**12, help="epochs × ceil(images ÷ batch size)")
    ] = PAPER_STEPS,
    transition: Annotated[str | None, typer.Option(help="A share of the run, such as 3/8.")] = None,
    gamma: Annotated[str | None, typer.Option(help="A γ to find the transition of.")] = None,
    as_json: Json = False,
) -> None:
    """Convert between the transition and γ. Given neither, print Table 6."""
    from tsgd_sweep.workloads.image.parameters import convert

    points = [convert(steps, transition, gamma)] if transition or gamma else transition_table(steps)
    if as_json:
        print_json(points)
        return
    rows = ((share_text(p.transition), str(p.step).lower(), gamma_text(p.gamma)) for p in points)
    print_table(("TRANSITION", "STEP", "GAMMA"), rows)
