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
from tsgd_sweep.errors import NotFound, Unavailable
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
        states = Counter(run.state for trial in results.trials for run in trial.runs)
        if any(states[state] for state in OPEN):
            return True  # Runs have been added since, as by another thread's decision.
        try:
            needs = needs_of(results)
        except Unavailable:
            raise
        except Exception as error:  # It would fail again, and hold up every claim and all upkeep.
            self._fail(sweep_id, "analysis", error)
            return False
        room = max(0, (results.spec.max_runs or 0) - (states.total() - states["cancelled"]))
        wanted = list(itertools.islice(_next_runs(results, needs.next), room))
        with self._database.write() as session:
            sweep = lifecycle.lock_with_unfinished_runs(session, sweep_id)
            is_as_read = sweep.spec == results.spec and _states(session, sweep) == states
            if not is_as_read or not session.scalar(is_due):
                return True
            if wanted:
                enqueue.add_runs(session, sweep, wanted)
                sweep.runs_ahead = max(0, min(room, needs.more_runs or 0) - len(wanted))
                reuse.adopt_waiting(session, sweep, self._clock())
                return True
            removed = lifecycle.stop_settling(session, sweep, _ending(results, states["failed"]))
        self._files.remove_weights(removed)
        return True

    def queue_spare(self, sweep_id: int) -> bool:
        """Whether the sweep has a spare run waiting. If none is, it queues the next seed of the
        trial that is furthest from what it is expected to need."""
        mine = RunRow.sweep_id == sweep_id
        with self._database.read() as session:
            if session.scalar(select(exists().where(mine, RunRow.state == "queued", RunRow.spare))):
                return True
        results, expected = self._results(sweep_id), {}
        with suppress(Exception):  # If the analysis fails for the next decision too, that says why.
            expected = dict(needs_of(results).expected)
        if not expected:
            return False
        with self._database.read() as session:
            seeds = _seeds_by_trial(session, sweep_id)
        progress = {number: (len(seeds[number]) + 1) / max(1, n) for number, n in expected.items()}
        number, runs = min(progress, key=progress.__getitem__), sum(map(len, seeds.values()))
        is_full = runs >= (results.spec.max_runs or 0) or len(seeds[number]) >= limits.SEEDS
        if is_full or progress[number] > SPARE_REACH:
            return False
        seed = next(seed for seed in results.spec.seed_order() if seed not in seeds[number])
        with self._database.write() as session:
            sweep = lifecycle.lock_sweep(session, sweep_id)
            if sweep.runs_ahead is None or sweep.state not in OPEN:
                return False
            # Other claims may have added runs since they were counted.
            if (session.scalar(select(func.count()).where(mine)) or 0) >= (
                sweep.spec.max_runs or 0
            ):
                return False
            enqueue.add_spare_run(session, sweep, number, seed)
        return True


def _ending(results: Results, failed: int) -> str | None:
    """Why settling ends with a parameter open, if it does."""
    if not (names := ", ".join(map(results.labels.name, unsettled(results)))):
        return None
    if needs_of(results).next:
        return f"It used its {results.spec.max_runs:,} runs before {names} could be settled."
    if failed:
        return f"Too many runs failed for {names} to be settled. Fix the cause, and retry."
    return f"More seeds cannot settle {names}."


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
    return Counter({state: n for state, n in session.execute(counted.group_by(RunRow.state))})  # noqa: C416


def _seeds_by_trial(session: Session, sweep_id: int) -> Mapping[int, set[int]]:
    seeds = defaultdict(set)
    runs = select(TrialRow.number, RunRow.seed).join_from(RunRow, TrialRow)
    for number, seed in session.execute(runs.where(RunRow.sweep_id == sweep_id)):
        seeds[number].add(seed)
    return seeds
