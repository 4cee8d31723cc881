"""Optuna's pruners: whether a trial has fallen far enough behind to stop.

A trial is judged on its first seed's run, so all are compared on the same seed. Only the records
that have the sweep's metric count. How many of those a plugin's run makes is learned from the first
run to complete. The pruner works on a study in memory, which is only a cache of our tables.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Lock

import optuna
from cachetools import LRUCache, cached
from optuna.trial import TrialState
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from tsgd_sweep.contract.metrics import Record
from tsgd_sweep.contract.parameters import Params
from tsgd_sweep.contract.views import OPEN
from tsgd_sweep.planning.spec import Spec
from tsgd_sweep.service.lifecycle import history_of
from tsgd_sweep.service.store.tables import RunRow, SweepRow, TrialRow

LOOKS = 27  # At most, in a run of the expected length. A power of Hyperband's factor of 3.


@dataclass
class _Followed:
    trial: optuna.Trial
    seen: int = 0  # Records.
    values: int = 0  # Those of them that have the metric.
    pruned_after: int | None = None
    ended: bool = False


class Judge:
    """One sweep's pruner. Feed it each trial's records in order."""

    def __init__(self, spec: Spec) -> None:
        assert spec.pruner is not None
        self._spec, self._after = spec, spec.pruner.after
        self._values_an_epoch: float | None = None
        pruners = {
            "median": optuna.pruners.MedianPruner(),
            "hyperband": optuna.pruners.HyperbandPruner(max_resource=LOOKS),
        }
        self._study = optuna.create_study(
            study_name=str(spec.sampler_seed),  # Hyperband draws its brackets from the name.
            direction=spec.metric.goal,
            sampler=optuna.samplers.RandomSampler(),
            pruner=pruners[spec.pruner.name],
        )
        self.trials: list[_Followed] = []
        self.lock = Lock()

    def follow(self, number: int) -> _Followed:
        while len(self.trials) <= number:
            self.trials.append(_Followed(self._study.ask()))
        return self.trials[number]

    @property
    def knows_length(self) -> bool:
        return bool(self._spec.hooks.record_count or self._values_an_epoch)

    def learn_length(self, params: Params, history: Sequence[Record]) -> None:
        """From a complete run."""
        values = sum(self._spec.metric.name in record for record in history)
        self._values_an_epoch = values / _epochs(params)

    def feed(
        self, number: int, params: Params, start: int, records: Sequence[Record]
    ) -> int | None:
        """How many records the trial keeps, if it is to be pruned."""
        followed, length, metric = self.follow(number), self._length(params), self._spec.metric.name
        for count, record in enumerate(records, start + 1):
            if count <= followed.seen or followed.ended or followed.pruned_after:
                continue
            followed.seen = count
            if metric not in record:
                continue
            followed.values += 1
            # Looks come at the same shares of every run, whatever its length.
            look, last = (n * LOOKS // length for n in (followed.values, followed.values - 1))
            if look == last or (value := record[metric]) is None:
                continue
            followed.trial.report(value, look)
            if followed.trial.should_prune() and self._may_stop(params, followed.values, length):
                followed.pruned_after = count
        return followed.pruned_after

    def end(self, number: int, value: float | None) -> None:
        followed = self.follow(number)
        followed.ended = True
        self._study.tell(followed.trial, value, TrialState.PRUNED if value is None else None)

    def _length(self, params: Params) -> int:
        """How many values of the metric a whole run has."""
        if record_count := self._spec.hooks.record_count:
            return record_count(params)
        return max(1, round((self._values_an_epoch or 0) * _epochs(params)))

    def _may_stop(self, params: Params, values: int, length: int) -> bool:
        """A run that has its last value has nothing left to save."""
        earliest = self._spec.hooks.earliest_pruning(params) if self._after is None else self._after
        return isinstance(earliest, float) and earliest * length <= values != length


def _epochs(params: Params) -> int:
    """A run's length is taken to be in proportion to a parameter of that name."""
    epochs = params.get("epochs")
    return epochs if type(epochs) is int and epochs > 0 else 1


@cached(LRUCache(64), key=lambda sweep: (sweep.pins.key, sweep.generation), lock=Lock())
def _judge_of(sweep: SweepRow) -> Judge:
    return Judge(sweep.spec)


def verdict(
    session: Session, sweep: SweepRow, run: RunRow, start: int, records: Sequence[Record]
) -> int | None:
    """How many records the run keeps, if these get it pruned."""
    if sweep.spec.pruner is None or run.seed != sweep.spec.seeds[0]:
        return None
    with (judge := _judge_of(sweep)).lock:
        if not judge.knows_length and not _teach_length(session, sweep, judge):
            return None
        _catch_up(session, sweep, judge)
        return judge.feed(run.trial.number, run.trial.params, start, records)


def _teach_length(session: Session, sweep: SweepRow, judge: Judge) -> bool:
    complete = (RunRow.sweep_id == sweep.id) & (RunRow.state == "complete")
    if first := session.scalar(select(RunRow).where(complete).order_by(RunRow.id).limit(1)):
        judge.learn_length(first.trial.params, history_of(session, first.id))
    return judge.knows_length


def _catch_up(session: Session, sweep: SweepRow, judge: Judge) -> None:
    """Feeds the judge the records that another service process stored, or this one earlier."""
    unended = [number for number, followed in enumerate(judge.trials) if not followed.ended]
    newest = select(RunRow.trial_id).where(RunRow.sweep_id == sweep.id, RunRow.state == "running")
    last = session.scalar(select(func.max(TrialRow.number)).where(TrialRow.id.in_(newest))) or 0
    rows = session.execute(
        select(
            TrialRow.number, TrialRow.params, RunRow.id, RunRow.state, RunRow.records, RunRow.value
        )
        .join(RunRow)
        .where(TrialRow.sweep_id == sweep.id, RunRow.seed == sweep.spec.seeds[0])
        .where(
            TrialRow.number.between(min(unended, default=len(judge.trials)), max([last, *unended]))
        )
        .order_by(TrialRow.number)
    )
    for number, params, run_id, state, records, value in rows.all():
        if (followed := judge.follow(number)).ended:
            continue
        if records > followed.seen:
            judge.feed(number, params, 0, history_of(session, run_id))
        if state not in OPEN:
            judge.end(number, value)
