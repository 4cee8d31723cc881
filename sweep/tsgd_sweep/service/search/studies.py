"""Keeps each sweep's Optuna study equal to our tables, so that `optuna.load_study` opens it.

Optuna commits on its own. A trial stays `unsynced` until that is done, and telling is safe to
repeat, so a crash between the two commits is fixed by the next pass.
"""

import logging
from collections.abc import Container
from contextlib import suppress

import optuna
from sqlalchemy import delete, select, true, tuple_, update

from tsgd_sweep.errors import NotFound
from tsgd_sweep.service import lifecycle
from tsgd_sweep.service.search import sampling
from tsgd_sweep.service.store.database import Database
from tsgd_sweep.service.store.tables import DiscardedRow, SweepRow, TrialRow

BATCH = 50  # Trials in one pass, so that a backlog does not keep leases from expiring.
SAMPLER = optuna.samplers.RandomSampler()  # Never asked; `search` does the sampling.
UNSYNCED = TrialRow.unsynced == true()

log = logging.getLogger(__name__)


class Studies:
    def __init__(self, database: Database) -> None:
        self._database = database
        # A Study caches its finished trials, which a cold load would read again on each pass.
        self._open: dict[int, tuple[int, optuna.Study]] = {}

    def create(self, sweep: SweepRow) -> optuna.Study:
        # Optuna would try to insert it first, and Postgres logs that as an error.
        with suppress(KeyError):
            return optuna.load_study(
                study_name=sweep.study_name, storage=self._database.optuna, sampler=SAMPLER
            )
        return optuna.create_study(
            storage=self._database.optuna,
            study_name=sweep.study_name,
            direction=sweep.spec.metric.goal,
            sampler=SAMPLER,
            load_if_exists=True,
        )

    def _current(self, sweep: SweepRow) -> optuna.Study:
        """Optuna can neither reopen a trial nor widen a list, so each generation starts afresh."""
        generation, study = self._open.get(sweep.id, (None, None))
        if study is None or generation != sweep.generation:
            study = self.create(sweep)
            if study.user_attrs.get("generation", 0) != sweep.generation:
                optuna.delete_study(study_name=sweep.study_name, storage=self._database.optuna)
                study = self.create(sweep)
                study.set_user_attr("generation", sweep.generation)
            self._open[sweep.id] = sweep.generation, study
        return study

    def remove_discarded(self) -> None:
        with self._database.read() as session:
            names = session.scalars(select(DiscardedRow.name)).all()
        for name in names:
            with self._database.exclusive("studies"), suppress(KeyError):
                optuna.delete_study(study_name=name, storage=self._database.optuna)
            with self._database.write() as session:
                session.execute(delete(DiscardedRow).where(DiscardedRow.name == name))

    def keep_only(self, sweep_ids: Container[int]) -> None:
        self._open = {key: study for key, study in list(self._open.items()) if key in sweep_ids}

    def catch_up(self) -> bool:
        """Tell Optuna what it lacks. True if there may be more."""
        with self._database.read() as session:
            sweeps = session.scalars(select(TrialRow.sweep_id).where(UNSYNCED).distinct()).all()
        if not sweeps:
            return False
        with self._database.exclusive("studies"):
            return max([self._tell_or_start_over(sweep_id) for sweep_id in sweeps]) == BATCH

    def _tell_or_start_over(self, sweep_id: int) -> int:
        try:
            return self._tell(sweep_id)
        except (KeyError, ValueError) as error:
            log.warning("Sweep %d: its study was changed from outside (%s).", sweep_id, error)
            with suppress(NotFound), self._database.write() as session:
                lifecycle.resync(session, lifecycle.lock_sweep(session, sweep_id))
            return 0

    def _tell(self, sweep_id: int) -> int:
        mine = select(TrialRow).where(TrialRow.sweep_id == sweep_id).order_by(TrialRow.number)
        with self._database.read() as session:
            if (sweep := session.get(SweepRow, sweep_id)) is None:
                return 0
            study = self._current(sweep)
            known = study.get_trials(deepcopy=False)
            unsynced = session.scalars(mine.where(UNSYNCED).limit(BATCH)).all()
            # Optuna numbers trials as they come, so none may be skipped.
            last = unsynced[-1].number if unsynced else -1
            new = session.scalars(mine.where(TrialRow.number.between(len(known), last))).all()
        if any(
            trial.number < len(known) and known[trial.number].params != trial.point
            for trial in unsynced
        ):
            raise ValueError("it has a trial that is not ours")
        space = sampling.distributions(sweep.spec)
        for trial in new:
            state, value = sampling.optuna_result(sweep.spec, trial)
            study.add_trial(
                optuna.trial.create_trial(
                    state=state, value=value, params=trial.point, distributions=space
                )
            )
        for trial in unsynced:
            state, value = sampling.optuna_result(sweep.spec, trial)
            if trial.number < len(known) and state.is_finished():
                study.tell(trial.number, value, state, skip_if_finished=True)
        with self._database.write() as session:
            locked = (
                select(SweepRow.generation)
                .where(SweepRow.id == sweep_id)
                .with_for_update(key_share=True)
            )
            if session.scalar(locked) == sweep.generation:
                told = tuple_(TrialRow.id, TrialRow.state).in_([(t.id, t.state) for t in unsynced])
                session.execute(update(TrialRow).where(told).values(unsynced=False))
        return len(unsynced)
