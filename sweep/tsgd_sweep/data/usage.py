"""Removes a data set, unless a sweep is still to train on it."""

from sqlalchemy import select

from tsgd_sweep.data.names import check_name
from tsgd_sweep.data.store import Datasets
from tsgd_sweep.errors import Conflict
from tsgd_sweep.store.database import Database
from tsgd_sweep.store.tables import SweepRow


def remove_dataset(database: Database, datasets: Datasets, name: str) -> None:
    """With the files that it had before it was replaced. Ended sweeps keep their results."""
    name = check_name(name)
    with database.read() as session:
        sweeps = session.execute(select(SweepRow.id, SweepRow.spec, SweepRow.finished_at)).all()
    for sweep_id, spec, finished_at in sweeps:
        if name in spec.datasets and not finished_at:
            raise Conflict(f"Sweep {sweep_id} uses {name}. Let it finish, or cancel it.")
    datasets.remove(name, [each for sweep in sweeps for each in sweep.spec.datasets.values()])
