"""Commands for data sets."""

from pathlib import Path
from typing import Annotated

import typer

from tsgd_api.cli.options import Json
from tsgd_api.cli.output import print_json
from tsgd_sweep import Client
from tsgd_sweep.connection import NoService
from tsgd_sweep.settings import load_settings

app = typer.Typer(help="Give the service data sets.", no_args_is_help=True)


@app.command()
def add(
    name: str,
    path: Annotated[Path, typer.Argument(exists=True)],
    as_json: Json = False,
) -> None:
    """Add an .npz, CIFAR's tarball, or a folder of MNIST's IDX files. No service is needed."""
    from tsgd_sweep.datasets import Datasets, check_name

    name = check_name(name)
    with Client() as client:
        try:
            dataset, place = client.add_dataset(name, path), client.url
        except NoService:
            if not client.is_local:
                raise
            home = load_settings().home
            dataset, place = Datasets(home).add(name, path), str(home)
    if as_json:
        print_json(dataset)
    else:
        typer.echo(
            f"Added {dataset.name} to {place}: {dataset.train:,} training and {dataset.test:,} "
            f"test images of {'×'.join(map(str, dataset.shape))}, in {dataset.classes} classes."
        )
