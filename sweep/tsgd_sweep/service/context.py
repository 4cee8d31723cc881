"""What all parts of the service share."""

import logging
from collections.abc import Callable
from datetime import datetime, timedelta

from tsgd_sweep.contract.protocol import storable
from tsgd_sweep.contract.views import SweepState
from tsgd_sweep.data.store import Datasets
from tsgd_sweep.service import lifecycle
from tsgd_sweep.service.monitoring import Monitoring
from tsgd_sweep.service.store.database import Database
from tsgd_sweep.service.store.run_files import RunFiles
from tsgd_sweep.settings import Settings

Clock = Callable[[], datetime]  # Only the service's own clock counts. Tests hand it another.

log = logging.getLogger(__name__)


class Context:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.settings, self.clock = settings, clock
        self.lease = timedelta(seconds=settings.lease_seconds)
        self.database = Database(settings.database)
        self.datasets = Datasets(settings.home)
        self.files = RunFiles(settings.home, self.database.store_id)
        self.monitoring = Monitoring(self.database, clock)


class Part:
    """A part of the service."""

    def __init__(self, shared: Context) -> None:
        self._settings, self._clock, self._lease = shared.settings, shared.clock, shared.lease
        self._database, self._datasets = shared.database, shared.datasets
        self._files, self._monitoring = shared.files, shared.monitoring

    def _close(
        self,
        sweep_id: int,
        state: SweepState,
        reason: str | None = None,
        generation: int | None = None,
    ) -> None:
        """`lifecycle.close`, in a transaction of its own."""
        with self._database.write() as session:
            removed = lifecycle.close(session, sweep_id, state, self._clock(), reason, generation)
        self._files.remove_weights(removed)

    def _fail(self, sweep_id: int, what: str, error: Exception) -> None:
        """Ends a sweep whose sampler or analysis has raised."""
        log.error("Sweep %d: its %s failed.", sweep_id, what, exc_info=error)
        cause = storable(f"The {what} failed. {type(error).__name__}: {error}")
        self._close(sweep_id, "failed", cause)
