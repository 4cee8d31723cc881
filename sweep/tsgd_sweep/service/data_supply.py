"""Gets sweeps the standard data sets that they wait for. The service downloads each once, and
workers then fetch it from the service like any added one. A data set stays while it is needed."""

import threading
from dataclasses import dataclass

from sqlalchemy import select

from tsgd_sweep.contract.views import OPEN
from tsgd_sweep.data.downloads import SOURCES, download
from tsgd_sweep.data.names import check_name
from tsgd_sweep.data.store import Datasets
from tsgd_sweep.errors import Conflict, SweepError
from tsgd_sweep.planning.spec import Spec
from tsgd_sweep.service import lifecycle
from tsgd_sweep.service.context import Context, Part
from tsgd_sweep.service.store.database import Database
from tsgd_sweep.service.store.tables import SweepRow


def missing_data(spec: Spec) -> list[str]:
    return [name for name, data in spec.datasets.items() if name in SOURCES and not data.digest]


def awaited(spec: Spec, progress: str = "starting") -> str | None:
    return next((f"the download of {name}: {progress}" for name in missing_data(spec)), None)


@dataclass
class _Download:
    progress: str = "starting"
    error: str | None = None


class Supply(Part):
    def __init__(self, shared: Context) -> None:
        super().__init__(shared)
        self._downloads: dict[str, _Download] = {}

    def advance(self) -> bool:
        waiting = SweepRow.state.in_(OPEN) & SweepRow.awaits_data.is_not(None)
        with self._database.read() as session:
            sweeps = session.scalars(select(SweepRow).where(waiting)).all()
        # Taken once, so that all sweeps learn of a failure, and the next one tries again.
        failed = {name: job.error for name, job in self._downloads.items() if job.error}
        for sweep in sweeps:
            self._advance(sweep, failed)
        for name in failed:
            del self._downloads[name]
        return False

    def _advance(self, sweep: SweepRow, failed: dict[str, str]) -> None:
        present, name = self._datasets.all(), missing_data(sweep.spec)[0]
        spec, error = sweep.spec, None
        if not present[name].digest:
            error = failed.get(name)
            note = awaited(spec, self._download(name).progress)
        elif present[name].is_sized_like(spec.datasets[name]):
            spec = spec.model_copy(update={"datasets": spec.datasets | {name: present[name]}})
            note = awaited(spec)
        else:
            note, error = (
                None,
                f"The {name} that was added differs in size. Submit the sweep again.",
            )
        if error:
            self._close(sweep.id, "failed", error)
        elif note != sweep.awaits_data:
            with self._database.write() as session:
                if (locked := lifecycle.lock_sweep(session, sweep.id)).spec == sweep.spec:
                    locked.spec, locked.awaits_data = spec, note

    def _download(self, name: str) -> _Download:
        def fetch(job: _Download) -> None:
            try:
                download(name, self._settings, lambda text: setattr(job, "progress", text))
            except (SweepError, OSError) as error:
                job.error = str(error)

        if name not in self._downloads:
            self._downloads[name] = _Download()
            threading.Thread(target=fetch, args=(self._downloads[name],), daemon=True).start()
        return self._downloads[name]


def remove_dataset(database: Database, datasets: Datasets, name: str) -> None:
    """Also removes the data set's replaced files. Ended sweeps keep their results."""
    name = check_name(name)
    with database.read() as session:
        sweeps = session.execute(select(SweepRow.id, SweepRow.spec, SweepRow.finished_at)).all()
    for sweep_id, spec, finished_at in sweeps:
        if name in spec.datasets and not finished_at:
            raise Conflict(f"Sweep {sweep_id} uses {name}. Let it finish, or cancel it.")
    datasets.remove(name, [each for sweep in sweeps for each in sweep.spec.datasets.values()])
