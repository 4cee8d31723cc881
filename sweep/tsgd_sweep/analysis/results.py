"""A sweep's trials and runs, as the analyses take them."""

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlalchemy import select

from tsgd_sweep.lifecycle import no_sweep
from tsgd_sweep.parameters import Params
from tsgd_sweep.spec import Spec
from tsgd_sweep.status import find_sweep
from tsgd_sweep.store.database import Database
from tsgd_sweep.store.tables import RecordRow, RunRow, SweepRow, TrialRow
from tsgd_sweep.views import RunState
from tsgd_sweep.workload import Record


@dataclass(frozen=True, slots=True)
class RunResult:
    id: int
    seed: int
    state: RunState
    value: float | None
    records: int


@dataclass(frozen=True, slots=True)
class TrialResult:
    number: int
    point: Params
    params: Params
    state: RunState
    value: float | None
    runs: Sequence[RunResult]


@dataclass(frozen=True)
class Results:
    spec: Spec
    trials: Sequence[TrialResult]
    # Curves are large, and a figure draws few of them: each is read when asked for.
    history: Callable[[RunResult], Sequence[Record]]


class ResultReader:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._at_revision = functools.lru_cache(maxsize=8)(self._load)
        self._finished_history = functools.lru_cache(maxsize=512)(self._load_history)

    def __call__(self, sweep_id: int) -> Results:
        with self._database.read() as session:
            revision = session.scalar(select(SweepRow.revision).where(SweepRow.id == sweep_id))
        if revision is None:
            raise no_sweep(sweep_id)
        return self._at_revision(sweep_id, revision)

    def _load(self, sweep_id: int, _revision: int) -> Results:
        with self._database.read() as session:
            spec = find_sweep(session, sweep_id).spec
            runs = defaultdict(list)
            for trial_id, *run in session.execute(
                select(RunRow.trial_id, *(getattr(RunRow, name) for name in RunResult.__slots__))
                .where(RunRow.sweep_id == sweep_id)
                .order_by(RunRow.id)
            ):
                runs[trial_id].append(RunResult(*run))
            columns = (TrialRow.number, TrialRow.point, TrialRow.params, TrialRow.state)
            rows = session.execute(
                select(TrialRow.id, *columns, TrialRow.value)
                .where(TrialRow.sweep_id == sweep_id)
                .order_by(TrialRow.number)
            )
            trials = [
                TrialResult(number, point, params, state, value, runs[trial_id])
                for trial_id, number, point, params, state, value in rows
            ]
        return Results(spec, trials, functools.lru_cache(maxsize=64)(self._history))

    def _history(self, run: RunResult) -> Sequence[Record]:
        if not run.records:
            return []
        load = self._finished_history if run.state == "complete" else self._load_history
        return load(run.id)

    def _load_history(self, run_id: int) -> Sequence[Record]:
        query = select(RecordRow.metrics).where(RecordRow.run_id == run_id)
        with self._database.read() as session:
            return session.scalars(query.order_by(RecordRow.position)).all()
