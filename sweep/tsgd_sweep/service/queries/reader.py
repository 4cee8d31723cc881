"""Reads `Results` from the database. A new record costs the same however many runs have ended."""

import functools
import json
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from cachetools import LRUCache
from pydantic_core import from_json
from sqlalchemy import Text, bindparam, cast, exists, select
from sqlalchemy.orm import Session

from tsgd_sweep.analysis.results import Results, RunResult, TrialResult
from tsgd_sweep.contract.metrics import Metric, Record
from tsgd_sweep.contract.parameters import Params
from tsgd_sweep.planning.spec import Judgement, Spec
from tsgd_sweep.service.lifecycle import find_sweep, history_of, no_sweep
from tsgd_sweep.service.store.database import Database
from tsgd_sweep.service.store.tables import RecordRow, RunRow, SweepRow, TrialRow

RUN_RESULT = [getattr(RunRow, name) for name in RunResult.__slots__]
Configurations = dict[int, tuple[int, Params, Params]]  # Number, point and params, by trial id.


class ResultReader:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._loading = threading.Lock()
        self._latest = LRUCache[int, tuple[Configurations, dict[int, Results]]](12)
        self._judging = threading.Lock()
        self._judged = LRUCache[tuple[int, Metric], dict[int, Judgement | None]](24)
        self._complete_history = functools.lru_cache(maxsize=256)(self._history)

    def __call__(self, sweep_id: int) -> Results:
        with self._database.read() as session:
            changes = session.scalar(select(SweepRow.state_changes).where(SweepRow.id == sweep_id))
        if changes is None:
            raise no_sweep(sweep_id)
        with self._loading:
            configurations, latest = self._latest.setdefault(sweep_id, ({}, {}))
            if max(latest, default=-1) < changes:
                latest.clear()
                latest[changes] = self._load(sweep_id, configurations)
            return next(iter(latest.values()))

    def how_trained(self, sweep_id: int) -> list[dict[str, str]]:
        """The different details that its runs have."""
        with self._database.read() as session:
            kinds = select(cast(RunRow.details, Text)).where(RunRow.sweep_id == sweep_id).distinct()
            return [json.loads(details) for details in session.scalars(kinds)]

    def records_as_text(self, run_ids: Iterable[int]) -> Iterator[list[dict[str, str | None]]]:
        """Each run's records, with their numbers left as they are written."""
        with self._database.read() as session:
            for text in _histories_as_json(session, run_ids):
                yield json.loads(text, parse_float=str, parse_int=str)

    def _load(self, sweep_id: int, configurations: Configurations) -> Results:
        with self._database.read() as session:
            sweep = find_sweep(session, sweep_id)
            # Trials' parameters change only while none has a result. After that, only those of
            # new trials are read.
            ended = (RunRow.sweep_id == sweep_id) & RunRow.has_result() & ~RunRow.spare
            if not session.scalar(select(exists().where(ended))):
                configurations = {}
            new = select(TrialRow.id, TrialRow.number, TrialRow.point, TrialRow.params).where(
                TrialRow.sweep_id == sweep_id, TrialRow.number >= len(configurations)
            )
            for trial_id, number, point, params in session.execute(new.order_by(TrialRow.number)):
                configurations[trial_id] = number, point, params
            runs = defaultdict(list)
            mine = select(RunRow.trial_id, *RUN_RESULT).where(RunRow.sweep_id == sweep_id)
            for trial_id, *run in session.execute(mine.where(~RunRow.spare).order_by(RunRow.id)):
                runs[trial_id].append(RunResult(*run))
        trials = [TrialResult(*known, runs[trial_id]) for trial_id, known in configurations.items()]
        final = sweep.finished_at is not None
        judgements = functools.partial(self._judgements, sweep_id, sweep.spec)
        return Results(sweep.spec, trials, self._history_of, final, sweep.pins, judgements)

    def _judgements(self, sweep_id: int, spec: Spec, metric: Metric) -> dict[int, Judgement]:
        """Each complete run's records are read only once for a metric."""
        mine = select(RunRow.id).where(RunRow.sweep_id == sweep_id, RunRow.state == "complete")
        with self._judging, self._database.read() as session:
            known = self._judged.setdefault((sweep_id, metric), {})
            new = [run_id for run_id in session.scalars(mine) if run_id not in known]
            for run_id, text in zip(new, _histories_as_json(session, new), strict=True):
                known[run_id] = spec.judge(from_json(text), metric)
            return {run_id: judgement for run_id, judgement in known.items() if judgement}

    def _history_of(self, run: RunResult) -> Sequence[Record]:
        return (self._complete_history if run.state == "complete" else self._history)(run.id)

    def _history(self, run_id: int) -> Sequence[Record]:
        with self._database.read() as session:
            return history_of(session, run_id)


def _histories_as_json(session: Session, run_ids: Iterable[int]) -> Iterator[str]:
    """Parsing a run's records at once is several times as fast as parsing each."""
    stored = select(cast(RecordRow.metrics, Text)).order_by(RecordRow.position)
    query = stored.where(RecordRow.run_id == bindparam("run"))
    for run_id in run_ids:
        yield f"[{','.join(session.connection().scalars(query, {'run': run_id}).all())}]"
