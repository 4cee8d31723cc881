"""What users can do to a sweep once it is queued."""

from sqlalchemy import delete, select

from tsgd_sweep.contract.views import Adjustment
from tsgd_sweep.errors import Conflict
from tsgd_sweep.planning import checking, sweepfile
from tsgd_sweep.planning.designs import expand
from tsgd_sweep.planning.extending import extended
from tsgd_sweep.planning.spec import Spec
from tsgd_sweep.service import lifecycle
from tsgd_sweep.service.context import Context, Part
from tsgd_sweep.service.data_supply import awaited
from tsgd_sweep.service.queue import pinning, reuse
from tsgd_sweep.service.store.tables import DiscardedRow, RunRow, SweepRow, TrialRow
from tsgd_sweep.service.sweeps import Sweeps


class Control(Part):
    def __init__(self, shared: Context, sweeps: Sweeps) -> None:
        super().__init__(shared)
        self._sweeps = sweeps

    def pause(self, sweep_id: int) -> None:
        """At their next heartbeat, workers checkpoint the sweep's runs and hand them back."""
        with self._database.write() as session:
            lifecycle.pause(session, sweep_id)

    def resume(self, sweep_id: int) -> None:
        with self._database.write() as session:
            lifecycle.resume(session, sweep_id)

    def cancel(self, sweep_id: int) -> None:
        with self._database.write() as session:
            lifecycle.close(session, sweep_id, "cancelled", self._clock())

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
            if count or (sweep.unsampled and sweep.finished_at):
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
            sweep = lifecycle.lock_sweep(session, sweep_id)
            if sweep.spec != old:
                raise Conflict("The sweep changed meanwhile. Look at it, and try again.")
            self._check_budget_and_data(sweep)
            if spec.strategy.sampler:
                sweep.unsampled += (spec.trials or 0) - (old.trials or 0)
            else:
                sweep.left_out = 0 if design.left_out else sweep.left_out
                lifecycle.add_trials(session, sweep, design, first=len(trained))
            # After the new trials' first seeds, so that a whole picture still shows early.
            sweep.spec, sweep.awaits_data = spec, awaited(spec)
            lifecycle.add_runs(session, sweep, spec.seeds[len(old.seeds) :])
            lifecycle.reopen(session, sweep)
            reuse.adopt_waiting(session, sweep, self._clock())

    def adjust(self, sweep_id: int, changes: Adjustment) -> None:
        with self._database.write() as session:
            sweep = lifecycle.lock_sweep(session, sweep_id)
            sweep.spec = sweep.spec.model_copy(update=changes.model_dump(exclude_unset=True))
            sweep.priority = sweep.spec.priority

    def delete(self, sweep_id: int) -> None:
        """Also deletes its study and files. Runs that reused its results have their own copies."""
        self.cancel(sweep_id)
        mine = RunRow.sweep_id == sweep_id
        with self._database.write() as session:
            name = lifecycle.find_sweep(session, sweep_id).study_name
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
