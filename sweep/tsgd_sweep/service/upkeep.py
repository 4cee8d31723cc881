"""What the service does unasked: expire leases, settle and close sweeps, tell Optuna, tidy up."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from tsgd_sweep.contract.views import OPEN, SweepState
from tsgd_sweep.errors import NotFound, Unavailable
from tsgd_sweep.service import lifecycle
from tsgd_sweep.service.context import Context, Part
from tsgd_sweep.service.data_supply import Supply
from tsgd_sweep.service.queue.looks import Looks
from tsgd_sweep.service.queue.roster import Roster
from tsgd_sweep.service.queue.settler import Settler
from tsgd_sweep.service.search.studies import Studies
from tsgd_sweep.service.store.tables import RunRow, SweepRow

INTERVAL_SECONDS = 0.25

log = logging.getLogger(__name__)


class Upkeep(Part):
    def __init__(
        self, shared: Context, roster: Roster, studies: Studies, looks: Looks, settler: Settler
    ) -> None:
        super().__init__(shared)
        self._roster, self._studies, self._looks = roster, studies, looks
        self._settler = settler
        self.supply = Supply(shared)
        self._reachable_since: datetime | None = None
        self._last_pass = self._clock()

    @contextmanager
    def running(self) -> Iterator[None]:
        self._roster.forget_old_workers()
        stopping = threading.Event()
        # Optuna has a thread of its own, so that its pace never delays a lease's end.
        threads = [
            threading.Thread(target=self._repeat, args=(job, stopping), daemon=True)
            for job in (self.watch_leases, self.tidy, self.supply.advance, self._looks.relay)
        ]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stopping.set()
            for thread in threads:
                thread.join(timeout=2)

    def watch_leases(self) -> bool:
        """Expire leases, but only after workers had a whole lease in which to renew them.

        While the service or its database was away nobody could, and the runs are not to blame.
        """
        now, lease = self._clock(), self._lease
        since, self._reachable_since = self._reachable_since, None
        if since is None or now - self._last_pass > lease / 2:
            since = now
        self._last_pass = now
        if now - since >= lease:
            self._roster.expire_leases()
        else:
            self._database.ping()
        self._reachable_since = since
        return False

    def tidy(self) -> bool:
        """Adds runs that settle sweeps, updates Optuna, closes ended sweeps and removes old files.
        True if more is waiting."""
        more = self._settler.advance_all()
        more |= self._studies.catch_up()
        self._close_sweeps()
        self._remove_checkpoints()
        self._studies.remove_discarded()
        return more

    def _repeat(self, job: Callable[[], bool], stopping: threading.Event) -> None:
        failing = more = False
        while not stopping.wait(0 if more else INTERVAL_SECONDS):
            try:
                more, failing = job(), False
            except Exception as error:
                if not failing:
                    log.error("%s", error, exc_info=not isinstance(error, Unavailable))
                more, failing = False, True

    def _close_sweeps(self) -> None:
        with self._database.read() as session:
            sweeps = session.scalars(select(SweepRow).where(SweepRow.state == "running")).all()
            endings = [_ending(session, sweep) for sweep in sweeps]
        self._studies.keep_only({sweep.id for sweep in sweeps})
        for sweep, ending in zip(sweeps, endings, strict=True):
            if ending:
                state, reason = ending
                with suppress(NotFound):
                    self._close(sweep.id, state, reason, sweep.generation)
                log.info("Sweep %d %s. %s", sweep.id, state, reason or "")

    def _remove_checkpoints(self) -> None:
        if stored := self._files.runs_with_checkpoints():
            with self._database.read() as session:
                unended = RunRow.id.in_(stored) & RunRow.state.in_(OPEN)
                needed = session.scalars(select(RunRow.id).where(unended)).all()
            for run_id in set(stored) - set(needed):
                self._files.remove_checkpoints(run_id)


def _ending(session: Session, sweep: SweepRow) -> tuple[SweepState, str | None] | None:
    if error := lifecycle.hopeless(session, sweep):
        return "failed", error
    if lifecycle.is_done(session, sweep):
        return "finished", sweep.note
    if sweep.is_over_budget and lifecycle.has_work(session, sweep):
        return "finished", f"It used its {sweep.spec.max_hours:g} hours of device time."
    return None
