"""The export command."""

import re
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from tsgd_sweep import Client, SweepError
from tsgd_sweep.files import draft, publish

SIZE = {"width": 640, "height": 440}

app = typer.Typer()


@app.command()
def export(
    sweep_id: int,
    out: Annotated[Path | None, typer.Option(file_okay=False, help="Default: sweep-ID")] = None,
    images: Annotated[
        bool, typer.Option("--images", help="Also save each figure as SVG and PNG. It needs Chrome.")
    ] = False,
) -> None:
    """Save a sweep's report, runs, curves, tables and sweep file."""
    folder = out or Path(f"sweep-{sweep_id}")
    with Client() as client:
        save_files(client, sweep_id, folder)
        if images:
            _save_images(client, sweep_id, folder / "figures")
    typer.echo(f"Saved in {folder}. Open {folder / 'report.html'}")


def _file_name(name: str) -> str:
    """A metric's name is its user's text, and may hold a slash."""
    return re.sub(r"[^\w.-]+", "_", name).lstrip(".")


def save_files(client: Client, sweep_id: int, folder: Path) -> None:
    route = f"/api/sweeps/{sweep_id}/export"
    for name in client.request("GET", route).json()["items"]:
        with draft(folder) as path:
            with client.stream("GET", f"{route}/{name}", timeout=600) as reply, path.open("wb") as file:
                file.writelines(reply.iter_bytes())
            path.chmod(0o644)
            publish(path, folder / _file_name(name))


def _save_images(client: Client, sweep_id: int, folder: Path) -> None:
    try:
        import kaleido
        from kaleido.errors import ChromeNotFoundError
    except ImportError:
        raise SweepError("--images needs an extra: pip install '.[images]' in the project.") from None
    route = f"/api/sweeps/{sweep_id}/figures"
    jobs = []
    for name in client.request("GET", route, params={"limit": 1000}).json()["items"]:
        figure = client.request("GET", f"{route}/{quote(name, safe='')}").json()
        for kind, scale in (("svg", 1), ("png", 3)):
            options = SIZE | {"format": kind, "scale": scale}
            jobs.append({"fig": figure, "path": folder / f"{_file_name(name)}.{kind}", "opts": options})
    folder.mkdir(exist_ok=True)
    try:
        # MathJax would be fetched from a CDN.
        kaleido.write_fig_from_object_sync(jobs, kopts={"mathjax": False}, cancel_on_error=True)
    except ChromeNotFoundError:
        raise SweepError("--images needs Chrome or Chromium. Install one, or set BROWSER_PATH.") from None
