"""`submit --dry-run`."""

from collections.abc import Sequence

import typer

from tsgd_api.cli.output import print_table
from tsgd_dashboards import phrases
from tsgd_sweep import Client
from tsgd_sweep.client.client import read_sweep
from tsgd_sweep.contract.parameters import Params
from tsgd_sweep.contract.views import Preview
from tsgd_sweep.settings import load_settings


def preview(client: Client, file_or_preset: str, overrides: Sequence[str]) -> Preview:
    """Asks the service. If none has been started on this machine, makes the same checks here."""
    if client.is_served():
        return client.preview(file_or_preset, overrides)
    from tsgd_sweep.data.store import Datasets
    from tsgd_sweep.planning.catalog import Catalog
    from tsgd_sweep.planning.designs import design_of
    from tsgd_sweep.planning.presets import preset_text

    found = read_sweep(file_or_preset)
    content = preset_text(found).encode() if isinstance(found, str) else found
    datasets = Datasets(load_settings().home).all()
    return design_of(content, overrides, Catalog(datasets)).preview()


def print_preview(planned: Preview) -> None:
    trials = planned.trials
    names = list(dict.fromkeys(name for params in trials for name in params))
    varying = [name for name in names if len({params.get(name) for params in trials}) > 1]
    shared = [name for name in names if name not in varying and trials[0].get(name) is not None]

    def cell(params: Params, name: str) -> str:
        return planned.labels.value(name, params[name]) if name in params else ""

    if shared:
        typer.echo(f"In every run: {', '.join(f'{n}={cell(trials[0], n)}' for n in shared)}")
    if varying:
        rows = ([number, *(cell(each, n) for n in varying)] for number, each in enumerate(trials))
        print_table(("trial", *varying), rows)
    typer.echo(
        f"{phrases.count(planned.total_runs, 'run')}: each trial with the seeds "
        f"{', '.join(map(str, planned.seeds))}.{'' if trials else ' A search picks trials.'}"
    )
    if planned.max_runs:
        typer.echo(
            f"Then seeds are added until it is settled, up to max_runs: {planned.max_runs:,}."
        )
    if planned.left_out:
        typer.echo(f"{phrases.count(planned.left_out, 'point')} cannot be trained: left out.")
    if planned.seconds is None:
        typer.echo("No estimate of time: no connected worker's device has run these models yet.")
    else:
        time = phrases.duration(planned.seconds)
        if planned.max_runs:
            time += (
                f" to {phrases.duration(planned.seconds * planned.max_runs / planned.total_runs)}"
            )
        typer.echo(f"Estimated time on the connected workers: {time}.")
