"""Commands for data sets. On this machine, none needs a service to be running."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from tsgd_api.cli.options import Json
from tsgd_api.cli.output import print_json, print_table
from tsgd_dashboards import phrases
from tsgd_sweep import Client, limits
from tsgd_sweep.contract.datasets import DatasetView, Decimal, ReadOptions, Target
from tsgd_sweep.data.names import check_name, find_dataset
from tsgd_sweep.settings import load_settings

MOST_CLASSES = 30
QUIET_SECONDS = 2  # Between lines of progress, where there is no terminal to draw a bar in.

app = typer.Typer(help="Add, list and remove data sets.", no_args_is_help=True)


@app.command()
def add(
    name: str,
    path: Annotated[Path, typer.Argument(exists=True)],
    test: Annotated[
        Path | None, typer.Option(exists=True, help="A test split that lies elsewhere.")
    ] = None,
    label: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="A CSV's label, by name or number.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column to leave out. Repeatable.")
    ] = None,
    categories: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A column of codes, not numbers. Repeatable."),
    ] = None,
    header: Annotated[bool | None, typer.Option(help="Whether a CSV's first row is one.")] = None,
    decimal: Annotated[Decimal | None, typer.Option(help="A CSV's decimal mark.")] = None,
    target: Annotated[Target | None, typer.Option(help="What a table's labels are.")] = None,
    size: Annotated[
        int | None, typer.Option(min=1, max=limits.IMAGE_SIDE, help="The side to scale images to.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Add a folder or zip of class folders, an .npz, a CSV or LIBSVM file, or CIFAR's or MNIST's
    own files."""
    from tsgd_sweep.data.formats.reading import read
    from tsgd_sweep.data.store import Datasets

    name, home = check_name(name), load_settings().home
    options = ReadOptions(
        label=label,
        ignore=ignore or [],
        categories=categories or [],
        header=header,
        decimal=decimal,
        target=target,
        size=size,
    )
    with Client() as client, _progress() as progress:
        served = client.is_served()  # Before the reading, which can take minutes.
        raw = read(path, options, progress, test)
        if served:
            dataset = client.send_dataset(name, raw, target, progress)
        else:
            dataset = Datasets(home).add(name, raw, target)
    if not as_json:
        typer.echo(f"Added {name} to {client.url if served else home}.")
    (print_json if as_json else _print_dataset)(dataset)


@app.command("list")
def list_datasets(
    name: Annotated[str | None, typer.Argument(help="Show this one, with its classes.")] = None,
    as_json: Json = False,
) -> None:
    """List the data sets."""
    with Client() as client:
        if client.is_served():
            datasets = client.datasets()
        else:
            from tsgd_sweep.data.store import Datasets

            datasets = Datasets(load_settings().home).described()
    if name:
        by_name = {dataset.name: dataset for dataset in datasets}
        (print_json if as_json else _print_dataset)(
            by_name[find_dataset(name, by_name, "name").name]
        )
    elif as_json:
        print_json(datasets)
    else:
        about = (phrases.shape, phrases.target, phrases.origin)
        rows = (
            (d.name, f"{d.train:,}", f"{d.test:,}", *(say(d) for say in about)) for d in datasets
        )
        print_table(("NAME", "TRAIN", "TEST", "EACH ROW", "LABEL", "FROM"), rows)


@app.command()
def remove(name: str) -> None:
    """Remove an added data set. Ended sweeps keep their results."""
    with Client() as client:
        if client.is_served():
            client.remove_dataset(name)
        else:
            from tsgd_sweep.service.assembly import Service
            from tsgd_sweep.service.data_supply import remove_dataset

            service = Service(load_settings())
            remove_dataset(service.database, service.datasets, name)
    typer.echo(f"Removed {name}.")


def _print_dataset(dataset: DatasetView) -> None:
    typer.echo("\n".join(phrases.dataset(dataset)))
    if counts := dataset.counts[:MOST_CLASSES]:
        print_table(
            ("CLASS", "TRAIN", "TEST"), ((c.label, f"{c.train:,}", f"{c.test:,}") for c in counts)
        )
    if len(dataset.counts) > MOST_CLASSES:
        typer.echo(f"… and {len(dataset.counts) - MOST_CLASSES:,} more, which --json lists.")


@contextmanager
def _progress() -> Iterator[Callable[[str, int, int], None]]:
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        Progress,
        TaskProgressColumn,
        TextColumn,
        TimeRemainingColumn,
    )

    console, said = Console(stderr=True), time.monotonic()
    what = TextColumn("{task.description}", markup=False)
    columns = (what, BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Looking at the files", total=None)

        def show(doing: str, done: int, total: int) -> None:
            nonlocal said
            bar.update(task, description=doing, completed=done, total=total)
            if not console.is_terminal and time.monotonic() - said > QUIET_SECONDS:
                typer.echo(f"{doing}: {done:,} of {total:,}", err=True)
                said = time.monotonic()

        yield show
