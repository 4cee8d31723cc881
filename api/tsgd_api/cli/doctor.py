"""The doctor command."""

import itertools
import shutil
import tempfile
from collections.abc import Iterator
from typing import TYPE_CHECKING

import typer

from tsgd_api.cli.options import Device
from tsgd_dashboards import phrases
from tsgd_sweep import Client, SweepError
from tsgd_sweep.settings import PREFIX, Settings, load_settings

if TYPE_CHECKING:
    from tsgd_workers.doctor import Finding

LEAST_FREE_GIB = 5  # For CIFAR-10, and for the checkpoints of several runs.

app = typer.Typer()


@app.command()
def doctor(device: Device = "auto") -> None:
    """Check this machine, and time the paper's run on it. Exits with 0 if it can train."""
    from tsgd_workers.devices import Wanted
    from tsgd_workers.doctor import examine

    findings = []
    for finding in itertools.chain(_storage(load_settings()), examine(Wanted(device))):
        typer.echo(f"{finding.state:<8}{finding.subject}: {finding.text}")
        findings.append(finding)
    if any(finding.state == "failed" for finding in findings):
        typer.echo("\nThis machine cannot train until the failures above are fixed.")
        raise typer.Exit(1)
    runs, epochs = _size_of_gamma_sweep()
    seconds = epochs / sum(finding.epochs_a_second for finding in findings)
    typer.echo(
        f"\nThis machine can train. At that pace, the paper's γ sweep ({runs} runs, {epochs:,} "
        f"epochs in all) would take {phrases.duration(seconds)}."
    )


def _storage(settings: Settings) -> Iterator["Finding"]:
    from tsgd_sweep.service.store.database import probe
    from tsgd_workers.doctor import Finding

    try:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=settings.home).close()
    except OSError as error:
        fix = f"Set {PREFIX}HOME to a folder that you can write to."
        yield Finding("Disk", "failed", f"{settings.home}: {error.strerror}. {fix}")
        return
    free = shutil.disk_usage(settings.home).free / 2**30
    text = f"{free:,.1f} GiB are free in {settings.home}."
    if free < LEAST_FREE_GIB:
        yield Finding("Disk", "warning", f"{text} Free some space, or move {PREFIX}HOME.")
    else:
        yield Finding("Disk", "ok", text)
    with Client() as client:
        # A worker's machine has no database. It needs the service, which has one.
        subject, setting = ("Database", "DATABASE_URL") if client.is_local else ("Service", "URL")
        try:
            if client.is_local:
                yield Finding(subject, "ok", f"{probe(settings.database)} answers.")
            else:
                client.workers()
                yield Finding(subject, "ok", f"{client.url} answers.")
        except SweepError as error:
            fix = f"Check that it is running, and check {PREFIX}{setting}."
            yield Finding(subject, "failed", f"{error} {fix}")


def _size_of_gamma_sweep() -> tuple[int, int]:
    """Its runs, and their epochs together."""
    from tsgd_sweep.planning.catalog import Catalog
    from tsgd_sweep.planning.designs import design_of
    from tsgd_sweep.planning.presets import preset_text

    design = design_of(preset_text("gamma").encode(), (), Catalog())
    epochs = sum(int(each.params["epochs"] or 0) for each in design.configurations)
    return design.runs, epochs * len(design.spec.seeds)
