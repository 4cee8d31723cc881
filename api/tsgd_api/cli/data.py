"""Commands for data sets. On this machine, none needs a service to be running."""

import shlex
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tsgd_api.cli.options import Json
from tsgd_api.cli.output import print_json, print_table
from tsgd_dashboards import phrases
from tsgd_sweep import Client, SweepError, limits
from tsgd_sweep.contract.datasets import (
    ColumnView,
    DatasetPreview,
    DatasetView,
    Decimal,
    ReadOptions,
    Target,
)
from tsgd_sweep.data.names import check_name, dataset_name, find_dataset
from tsgd_sweep.settings import load_settings

if TYPE_CHECKING:
    from tsgd_sweep.data.arrays import Raw

MOST_CLASSES = 30
MOST_COLUMNS = 40
OPPOSITES = {"ignore": "keep", "decimal_point": "decimal_comma"}
OPPOSITES |= {second: first for first, second in OPPOSITES.items()}
QUIET_SECONDS = 2  # Between lines of progress, where there is no terminal to draw a bar in.

app = typer.Typer(help="Add, list and remove data sets.", no_args_is_help=True)


def _columns(help_text: str) -> Any:
    return typer.Option(metavar="COLUMN", help=f"{help_text} Repeatable.")


@app.command()
def add(
    context: typer.Context,
    name: str,
    path: Annotated[Path, typer.Argument(exists=True)],
    test: Annotated[
        Path | None, typer.Option(exists=True, help="A test split that lies elsewhere.")
    ] = None,
    label: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="A table's label, by name or number.")
    ] = None,
    ignore: Annotated[list[str] | None, _columns("A column to leave out.")] = None,
    keep: Annotated[list[str] | None, _columns("A feature that looks like an identifier.")] = None,
    categories: Annotated[list[str] | None, _columns("A column of codes, not numbers.")] = None,
    missing: Annotated[
        list[str] | None,
        typer.Option(metavar="VALUE", help="One more mark for a missing cell. Repeatable."),
    ] = None,
    decimal: Annotated[
        Decimal | None, typer.Option(help="The decimal mark of columns that fit both.")
    ] = None,
    decimal_point: Annotated[list[str] | None, _columns("A column with decimal points.")] = None,
    decimal_comma: Annotated[list[str] | None, _columns("A column with decimal commas.")] = None,
    header: Annotated[bool | None, typer.Option(help="Whether the first row is one.")] = None,
    start: Annotated[
        int | None, typer.Option(min=1, metavar="LINE", help="Where the table starts.")
    ] = None,
    sheet: Annotated[
        str | None, typer.Option(help="A workbook's sheet, by name or number.")
    ] = None,
    target: Annotated[Target | None, typer.Option(help="What a table's labels are.")] = None,
    size: Annotated[
        int | None, typer.Option(min=1, max=limits.IMAGE_SIDE, help="The side to scale images to.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace other data of this name.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what is understood, and store nothing.")
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="In a terminal, add a table without asking.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Add a folder or zip of class folders, an .npz, a CSV, Excel, Parquet or LIBSVM file, or
    CIFAR's or MNIST's own files."""
    from tsgd_sweep.data.store import Datasets

    name, home = check_name(name), load_settings().home
    options = _with_options(ReadOptions(), context.params)
    asks = sys.stdin.isatty() and sys.stdout.isatty() and not (yes or dry_run or as_json)
    with Client() as client:
        served = not dry_run and client.is_served()  # Before the reading, which can take minutes.
        seen, raw = _look(path, test, options, as_json)
        while asks and seen.columns and (words := _ask(name, seen)):
            try:
                changed = _with_options(options, _parsed(context, words))
                (seen, raw), options = _look(path, test, changed, as_json), changed
            except SweepError as error:
                typer.echo(f"error: {error}")
        if dry_run and as_json:
            print_json(seen)
        if raw is None:
            raise SweepError(seen.question)
        if dry_run:
            typer.echo("Nothing was stored.", err=as_json)
            return
        if served:
            with _progress() as progress:
                dataset = client.send_dataset(name, raw, options.target, progress, replace)
        else:
            dataset = Datasets(home).admit(name, raw, options.target, replace)
    if as_json:
        print_json(dataset)
    else:
        typer.echo(f"Added {name} to {client.url if served else home}.")


def _look(
    path: Path, test: Path | None, options: ReadOptions, quiet: bool
) -> tuple[DatasetPreview, "Raw | None"]:
    """Reads the files, and prints what was understood."""
    from tsgd_sweep.data.formats.reading import read
    from tsgd_sweep.data.preview import preview

    with _progress() as progress:
        seen, raw = preview(lambda: read(path, options, progress, test), options.target)
    if not quiet and seen.dataset:
        _print_dataset(seen.dataset)
    elif not quiet:
        _print_columns(seen.columns)
    return seen, raw


def _ask(name: str, seen: DatasetPreview) -> str:
    """Returns more options, or nothing if the table is to be added as it is."""
    if seen.question:
        typer.echo(seen.question)
        return str(typer.prompt("Type an option (Ctrl-C stops)"))
    question = f"Press Enter to add it as {name}, or type options such as --ignore 2 (Ctrl-C stops)"
    return str(typer.prompt(question, default="", show_default=False)).strip()


def _parsed(context: typer.Context, words: str) -> dict[str, Any]:
    """Reads options that were typed at the prompt as the command itself would."""
    try:
        arguments = [*shlex.split(words), "--", context.params["name"], str(context.params["path"])]
        params = context.command.make_context("add", arguments, help_option_names=[]).params
    except Exception as error:  # Typer does not export the class of its usage errors.
        raise SweepError(getattr(error, "format_message", error.__str__)()) from None
    if any(params[key] for key in ("test", "replace", "dry_run", "as_json")):
        raise SweepError("--test, --replace, --dry-run and --json go on the command line.")
    return params


def _with_options(options: ReadOptions, params: Mapping[str, Any]) -> ReadOptions:
    """Lists grow, and a column that is named anew leaves the list of the opposite option."""
    merged = dict(options)
    for key in ReadOptions.model_fields:
        if isinstance(merged[key], list):
            undone = params[OPPOSITES[key]] or () if key in OPPOSITES else ()
            merged[key] = [each for each in merged[key] if each not in undone]
            merged[key] += params[key] or ()
        elif params[key] is not None:
            merged[key] = params[key]
    return ReadOptions.model_validate(merged)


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
        if dataset_name(name) not in by_name:
            find_dataset(name, by_name, "name")  # It raises, and suggests a name.
        (print_json if as_json else _print_dataset)(by_name[dataset_name(name)])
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


def _print_columns(columns: Sequence[ColumnView]) -> None:
    if shown := phrases.notable_columns(columns, MOST_COLUMNS):
        rows = (
            (c.number, c.name, c.role, phrases.column_type(c), c.missing or "", _examples(c))
            for c in shown
        )
        print_table(("#", "COLUMN", "ROLE", "TYPE", "MISSING", "FIRST VALUES"), rows)
        rest = len(columns) - len(shown)
        typer.echo(f"… and {rest:,} more columns, which --json lists.\n" if rest else "")


def _examples(column: ColumnView) -> str:
    return " | ".join(column.examples)


def _print_dataset(dataset: DatasetView) -> None:
    _print_columns(dataset.columns)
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
