"""Gets sweeps the standard data sets that they wait for. The service downloads each once, and
workers then fetch it from the service like any added one."""

import threading
from dataclasses import dataclass

from sqlalchemy import select

from tsgd_sweep import lifecycle
from tsgd_sweep.clock import Clock
from tsgd_sweep.data.downloads import SOURCES, download
from tsgd_sweep.data.store import Datasets
from tsgd_sweep.errors import SweepError
from tsgd_sweep.settings import Settings
from tsgd_sweep.spec import Spec
from tsgd_sweep.store.database import Database
from tsgd_sweep.store.tables import SweepRow
from tsgd_sweep.views import OPEN


def missing_data(spec: Spec) -> list[str]:
    return [name for name, data in spec.datasets.items() if name in SOURCES and not data.digest]


def awaited(spec: Spec, progress: str = "starting") -> str | None:
    return next((f"the download of {name}: {progress}" for name in missing_data(spec)), None)


@dataclass
class _Download:
    progress: str = "starting"
    error: str | None = None


class Supply:
    def __init__(self, database: Database, settings: Settings, clock: Clock) -> None:
        self._database = database
        self._settings = settings
        self._clock = clock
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
        present, name = Datasets(self._settings.home).all(), missing_data(sweep.spec)[0]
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
        if error or note != sweep.awaits_data:
            with self._database.write() as session:
                if error:
                    lifecycle.close(session, sweep.id, "failed", self._clock(), error)
                elif (locked := lifecycle.touch(session, sweep.id)).spec == sweep.spec:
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
