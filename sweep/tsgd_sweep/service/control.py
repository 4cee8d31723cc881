"""What users can do to a sweep once it is queued."""

from collections.abc import Mapping

from sqlalchemy import delete, select

from tsgd_sweep.contract.metrics import Question
from tsgd_sweep.contract.views import Adjustment
from tsgd_sweep.errors import Conflict
from tsgd_sweep.planning import budgets, checking, sweepfile
from tsgd_sweep.planning.designs import expand
from tsgd_sweep.planning.extending import extended
from tsgd_sweep.planning.questions import asking
from tsgd_sweep.planning.spec import Judgement, Spec
from tsgd_sweep.service import enqueue, lifecycle, rejudging
from tsgd_sweep.service.context import Context, Part
from tsgd_sweep.service.data_supply import awaited
from tsgd_sweep.service.queries.reader import ResultReader
from tsgd_sweep.service.queue import pinning, reuse
from tsgd_sweep.service.store.tables import DiscardedRow, RunRow, SweepRow, TrialRow
from tsgd_sweep.service.sweeps import Sweeps


class Control(Part):
    def __init__(self, shared: Context, sweeps: Sweeps, results: ResultReader) -> None:
        super().__init__(shared)
        self._sweeps, self._results = sweeps, results

    def pause(self, sweep_id: int) -> None:
        """At their next heartbeat, workers checkpoint the sweep's runs and hand them back."""
        with self._database.write() as session:
            lifecycle.pause(session, sweep_id)

    def resume(self, sweep_id: int) -> None:
        with self._database.write() as session:
            lifecycle.resume(session, sweep_id)

    def cancel(self, sweep_id: int) -> None:
        self._close(sweep_id, "cancelled")

    def retry(self, sweep_id: int) -> None:
        """Queue its failed and cancelled runs again. A diverged run is a result, and stays.
        A sweep with no result takes the code as it is now, since that is how a crash is fixed."""
        specs = self._on_present_code(sweep_id)
        with self._database.write() as session:
            sweep = lifecycle.lock_with_unfinished_runs(session, sweep_id)
            count = lifecycle.requeue(session, sweep, ("failed", "cancelled"))
            if specs and specs[0] == sweep.spec and not pinning.has_result(session, sweep):
                is_edited = not specs[1].lacks_code and specs[1].exact_needs != specs[0].exact_needs
                if is_edited or not pinning.is_under_way(session, sweep):
                    pinning.start_again(session, sweep, specs[1])
            if sweep.spec.strategy.sampler:
                sweep.unsampled = (sweep.spec.trials or 0) - lifecycle.count_trials(
                    session, sweep_id
                )
            # Settling can be stopped between two decisions, with no run to queue again.
            was_stopped = sweep.state == "cancelled" or sweep.error or sweep.note
            is_cut_short = sweep.spec.max_runs and was_stopped
            if count or is_cut_short or (sweep.unsampled and sweep.finished_at):
                self._check_budget_and_data(sweep)
                sweep.awaits_data = awaited(sweep.spec)
                lifecycle.reopen(session, sweep)

    def extend(self, sweep_id: int, content: bytes) -> None:
        """Add seeds, trials or values. No run is repeated."""
        request = sweepfile.read(content)
        with self._database.read() as session:
            old = lifecycle.find_sweep(session, sweep_id).spec
            trials = select(TrialRow.params).where(TrialRow.sweep_id == sweep_id)
            trained = session.scalars(trials.order_by(TrialRow.number)).all()
        catalog = self._sweeps.catalog(
            checking.plugin_offers(request) if old.hooks.own_models else ()
        )
        design = expand(extended(old, request, catalog), trained)
        if (spec := design.spec) == old:
            return
        with self._database.write() as session:
            sweep = lifecycle.lock_with_unfinished_runs(session, sweep_id)
            if sweep.spec != old:
                raise Conflict("The sweep changed meanwhile. Look at it, and try again.")
            self._check_budget_and_data(sweep)
            if spec.strategy.sampler:
                sweep.unsampled += (spec.trials or 0) - (old.trials or 0)
            else:
                sweep.left_out = 0 if design.left_out else sweep.left_out
                enqueue.add_trials(session, sweep, design, first=len(trained))
            # After the new trials' first seeds, so that a whole picture still shows early.
            sweep.spec, sweep.awaits_data = spec, awaited(spec)
            enqueue.add_seeds(session, sweep, spec.seeds[len(old.seeds) :])
            lifecycle.reopen(session, sweep)
            reuse.adopt_waiting(session, sweep, self._clock())

    def settle(self, sweep_id: int, max_runs: int | None) -> None:
        """Have the service add seeds until every parameter is settled, or it has `max_runs`."""
        with self._database.write() as session:
            sweep = lifecycle.lock_sweep(session, sweep_id)
            runs = lifecycle.count_budgeted_runs(session, sweep)
            if max_runs is None and (sweep.spec.max_runs or 0) > runs:
                max_runs = sweep.spec.max_runs
            trials = lifecycle.count_trials(session, sweep_id)
            sweep.spec = budgets.with_budget(sweep.spec, max_runs, trials, runs, spent=runs)
            self._check_budget_and_data(sweep)
            sweep.awaits_data = awaited(sweep.spec)
            lifecycle.reopen(session, sweep)

    def adjust(self, sweep_id: int, changes: Adjustment) -> None:
        """A new metric, goal or summary is applied to the runs that have ended, too."""
        judgements: Mapping[int, Judgement] = {}
        with self._database.read() as session:
            old = lifecycle.find_sweep(session, sweep_id).spec
        if (metric := asking(old, changes).metric) != old.metric:
            results = self._results(sweep_id)
            results.asked(changes)  # It refuses a metric that no run has reported.
            judgements = results.judgements(metric)
            if metric.name != old.metric.name and not judgements:
                raise Conflict("No run is complete yet. Wait for one, or submit the sweep again.")
        own = changes.model_dump(exclude_unset=True, exclude={*Question.model_fields})
        may_rejudge = changes.metric or changes.goal or changes.summary
        lock = lifecycle.lock_with_all_runs if may_rejudge else lifecycle.lock_sweep
        with self._database.write() as session:
            sweep = lock(session, sweep_id)
            before = sweep.spec.metric
            sweep.spec = asking(sweep.spec, changes).model_copy(update=own)
            sweep.priority = sweep.spec.priority
            if sweep.spec.metric == before:
                return
            removed = lifecycle.remove_spare_runs(session, sweep)  # They served another question.
            rejudging.judge_again(session, sweep, judgements if sweep.spec.metric == metric else {})
        self._files.remove_weights(removed)

    def delete(self, sweep_id: int) -> None:
        """Also deletes its study and files. Runs that reused its results have their own copies."""
        self.cancel(sweep_id)
        mine = RunRow.sweep_id == sweep_id
        with self._database.write() as session:
            name = lifecycle.lock_with_all_runs(session, sweep_id).study_name
            self._database.upsert(session, DiscardedRow, {"name": name})
            kept = session.scalars(select(RunRow.id).where(mine, RunRow.has_weights)).all()
            session.execute(delete(RunRow).where(mine))
            session.execute(delete(SweepRow).where(SweepRow.id == sweep_id))
        self._files.remove_weights(set(kept))

    def _on_present_code(self, sweep_id: int) -> tuple[Spec, Spec] | None:
        """Its spec, and the one that it would have now. None if it has a result to stay true to."""
        with self._database.read() as session:
            if pinning.has_result(session, sweep := lifecycle.find_sweep(session, sweep_id)):
                return None
            spec = sweep.spec
        catalog = self._sweeps.catalog([part.offer for part in spec.plugins])
        return spec, pinning.on_present_code(spec, catalog)

    def _check_budget_and_data(self, sweep: SweepRow) -> None:
        """Raises if the sweep has spent its `max_hours`, or if one of its data sets is gone."""
        if sweep.is_over_budget:
            raise Conflict(
                f"Sweep {sweep.id} has used its max_hours. First raise that: "
                f"tsgd-sweep adjust {sweep.id} --max-hours HOURS"
            )
        for dataset in sweep.spec.datasets.values():
            if dataset.digest:
                self._datasets.file(dataset.digest, dataset.name)
