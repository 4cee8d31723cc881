"""How commands print."""

from collections.abc import Iterable, Sequence

import typer
from pydantic_core import to_json


def print_json(value: object) -> None:
    typer.echo(to_json(value, indent=2).decode())


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Plain columns that are never cut short, so they can be piped."""
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        typer.echo("  ".join(map(str.ljust, line, widths)).rstrip())
