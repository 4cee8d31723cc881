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
Metric = Annotated[str | None, typer.Option(help="Judge the runs by this metric.")]
Goal = Annotated[str | None, typer.Option(help="maximize or minimize.")]
Summary = Annotated[str | None, typer.Option(help="Judge each run by its last or its best value.")]
Tolerance = Annotated[
    float | None, typer.Option(help="The smallest change that matters. Half a point is 0.005.")
]
Hold = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUE", help="Hold a grid's parameter at a value. Repeatable."),
]
Wait = Annotated[
    bool, typer.Option("--wait", help="Wait for the end; exit with 1 if any run failed.")
]
