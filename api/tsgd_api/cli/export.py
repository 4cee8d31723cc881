"""Commands that save files."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from tsgd_api.cli import options
from tsgd_sweep import Client, Sweep, SweepError

SIZE = {"width": 640, "height": 440}

app = typer.Typer()


@app.command()
def export(
    sweep_id: int,
    out: Annotated[Path | None, typer.Option(file_okay=False, help="Default: sweep-ID")] = None,
    images: Annotated[
        bool,
        typer.Option("--images", help="Also save each figure as SVG and PNG. It needs Chrome."),
    ] = False,
    metric: options.Metric = None,
    goal: options.Goal = None,
    summary: options.Summary = None,
    tolerance: options.Tolerance = None,
    hold: options.Hold = None,
) -> None:
    """Save a sweep's report, runs, curves, tables and sweep file."""
    folder = out or Path(f"sweep-{sweep_id}")
    view = {
        "metric": metric,
        "goal": goal,
        "summary": summary,
        "tolerance": tolerance,
        "hold": hold,
    }
    with Client() as client:
        (sweep := client.sweep(sweep_id)).export(folder, **view)
        if images:
            _save_images(sweep, folder / "figures", view)
    typer.echo(f"Saved in {folder}. Open {folder / 'report.html'}")


@app.command()
def weights(
    run_id: int,
    out: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Default: run-ID.pt, or .model")
    ] = None,
) -> None:
    """Save a run's final weights, or its SVM model. Its sweep needs keep_weights: true."""
    with Client() as client:
        paths = client.save_model_files(run_id, out)
    typer.echo(f"Saved {', '.join(map(str, paths))}")


def _file_name(name: str) -> str:
    """A metric's name is its user's text, and may hold a slash."""
    return re.sub(r"[^\w.-]+", "_", name).lstrip(".")


def _save_images(sweep: Sweep, folder: Path, view: dict[str, Any]) -> None:
    try:
        import kaleido
        from kaleido.errors import ChromeNotFoundError
    except ImportError:
        raise SweepError(
            "--images needs an extra: pip install '.[images]' in the project."
        ) from None
    jobs = []
    for name in sweep.figures():
        figure = sweep.figure(name, **view)
        for kind, scale in (("svg", 1), ("png", 3)):
            size = SIZE | {"format": kind, "scale": scale}
            jobs.append(
                {"fig": figure, "path": folder / f"{_file_name(name)}.{kind}", "opts": size}
            )
    folder.mkdir(exist_ok=True)
    try:
        # MathJax would be fetched from a CDN.
        kaleido.write_fig_from_object_sync(jobs, kopts={"mathjax": False}, cancel_on_error=True)
    except ChromeNotFoundError:
        raise SweepError(
            "--images needs Chrome or Chromium. Install one, or set BROWSER_PATH."
        ) from None
