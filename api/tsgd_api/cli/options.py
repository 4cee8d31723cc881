"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Device = Annotated[
    str, typer.Option(help="auto, cpu, cuda (every GPU) or cuda:N. auto prefers the GPUs.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a key or a parameter. Repeatable."),
]
Plugins = Annotated[
    list[Path] | None,
    typer.Option(
        "--plugin",
        exists=True,
        dir_okay=False,
        resolve_path=True,
        help="A Python file with @workload, @model or @optimizer. Repeatable.",
    ),
]
