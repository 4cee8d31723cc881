"""Adds runs to a sweep with `seeds: auto` until its verdicts are settled or its budget is spent.

A decision is made only when every run of the last one has ended, so it does not depend on the
number of workers. A worker that would be idle meanwhile trains a spare run: a seed that a later
decision is likely to ask for. The answer ignores a spare run until then, and any that were never
asked for are removed at the end.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress

from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.orm import Session

from tsgd_sweep import limits
from tsgd_sweep.analysis.results import Results
from tsgd_sweep.analysis.sensitivity import needs_of, unsettled
from tsgd_sweep.contract.views import OPEN
from tsgd_sweep.errors import NotFound
from tsgd_sweep.service import enqueue, lifecycle
from tsgd_sweep.service.context import Context, Part
from tsgd_sweep.service.queries.reader import ResultReader
from tsgd_sweep.service.queue import reuse
from tsgd_sweep.service.store.tables import RunRow, SweepRow, TrialRow

SPARE_REACH = 2  # Spare runs take a trial to at most this many times the seeds that it should need.


class Settler(Part):
    def __init__(self, shared: Context, results: ResultReader) -> None:
        super().__init__(shared)
        self._results = results

    def advance_all(self) -> bool:
        """True if more decisions may be due."""
        with self._database.read() as session:
            due = session.scalars(select(SweepRow.id).where(_is_due())).all()
        advanced = False
        for sweep_id in due:
            with suppress(NotFound):
                advanced |= self.advance(sweep_id)
        return advanced

    def advance(self, sweep_id: int) -> bool:
        """Makes the sweep's next decision. False if none is due."""
        is_due = select(exists().where(SweepRow.id == sweep_id, _is_due()))
        with self._database.read() as session:
            if not session.scalar(is_due):
                return False
        results = self._results(sweep_id)
        needs, runs = needs_of(results), [run for trial in results.trials for run in trial.runs]
        room = (results.spec.max_runs or 0) - sum(run.state != "cancelled" for run in runs)
        wanted = list(itertools.islice(_next_runs(results, needs.next), max(0, room)))
        with self._database.write() as session:
            sweep = lifecycle.lock_with_unfinished_runs(session, sweep_id)
            read = Counter(run.state for run in runs)
            if not session.scalar(is_due) or (sweep.spec, _states(session, sweep)) != (
                results.spec,
                read,
            ):
                return True  # The sweep has changed since it was read.
            if wanted:
                enqueue.add_runs(session, sweep, wanted)
                sweep.runs_ahead = max(0, min(room, needs.more_runs or 0) - len(wanted))
                reuse.adopt_waiting(session, sweep, self._clock())
                return True
            names = ", ".join(map(results.labels.name, unsettled(results)))
            note = f"It used its {sweep.spec.max_runs:,} runs before {names} could be settled."
            removed = lifecycle.stop_settling(session, sweep, note if needs.next else None)
        self._files.remove_weights(removed)
        return True

    def add_spare(self, sweep_id: int) -> bool:
        """Queues the next seed of the trial that is furthest from what it is expected to need."""
        results = self._results(sweep_id)
        if not (expected := needs_of(results).expected):
            return False
        with self._database.read() as session:
            seeds = _seeds_by_trial(session, sweep_id)
        progress = {number: (len(seeds[number]) + 1) / max(1, n) for number, n in expected.items()}
        number = min(progress, key=progress.__getitem__)
        is_full = sum(map(len, seeds.values())) >= (results.spec.max_runs or 0)
        if is_full or progress[number] > SPARE_REACH or len(seeds[number]) >= limits.SEEDS:
            return False
        seed = next(seed for seed in results.spec.seed_order() if seed not in seeds[number])
        with self._database.write() as session:
            sweep = lifecycle.lock_sweep(session, sweep_id)
            if sweep.runs_ahead is None or sweep.state not in OPEN:
                return False
            enqueue.add_spare_run(session, sweep, number, seed)
        return True


def _is_due() -> ColumnElement[bool]:
    awaited = (RunRow.sweep_id == SweepRow.id) & RunRow.state.in_(OPEN) & ~RunRow.spare
    return SweepRow.runs_ahead.is_not(None) & SweepRow.state.in_(OPEN) & ~exists().where(awaited)


def _next_runs(results: Results, counts: Mapping[int, int]) -> Iterator[tuple[int, int]]:
    """Trial numbers and seeds that bring each trial to its count, a seed of each in turn."""
    queues = []
    for number, count in sorted(counts.items()):
        have = {run.seed for run in results.trials[number].runs if run.state != "cancelled"}
        fresh = itertools.filterfalse(have.__contains__, results.spec.seed_order())
        queues.append([(number, seed) for seed in itertools.islice(fresh, count - len(have))])
    return filter(None, itertools.chain.from_iterable(itertools.zip_longest(*queues)))


def _states(session: Session, sweep: SweepRow) -> Counter[str]:
    counted = select(RunRow.state, func.count()).where(RunRow.sweep_id == sweep.id, ~RunRow.spare)
    return Counter(dict(session.execute(counted.group_by(RunRow.state)).tuples().all()))


def _seeds_by_trial(session: Session, sweep_id: int) -> Mapping[int, set[int]]:
    seeds = defaultdict(set)
    runs = select(TrialRow.number, RunRow.seed).join_from(RunRow, TrialRow)
    for number, seed in session.execute(runs.where(RunRow.sweep_id == sweep_id)):
        seeds[number].add(seed)
    return seeds
