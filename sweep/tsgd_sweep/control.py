"""What users can do to a sweep once it is queued."""

from sqlalchemy import delete, select

from tsgd_sweep import checking, lifecycle, pinning, reuse, sweepfile
from tsgd_sweep.clock import Clock
from tsgd_sweep.data.store import Datasets
from tsgd_sweep.data.supply import awaited
from tsgd_sweep.designs import expand
from tsgd_sweep.errors import Conflict
from tsgd_sweep.extension import extended
from tsgd_sweep.run_files import RunFiles
from tsgd_sweep.spec import ADAPTIVE, Spec
from tsgd_sweep.store.database import Database
from tsgd_sweep.store.tables import DiscardedRow, RunRow, SweepRow, TrialRow
from tsgd_sweep.sweeps import Sweeps
from tsgd_sweep.views import Adjustment


class Control:
    def __init__(
        self,
        database: Database,
        datasets: Datasets,
        files: RunFiles,
        sweeps: Sweeps,
        clock: Clock,
    ) -> None:
        self._database = database
        self._datasets = datasets
        self._files = files
        self._sweeps = sweeps
        self._clock = clock

    def pause(self, sweep_id: int) -> None:
        """Workers learn of it from their next heartbeat, checkpoint, and hand their runs back."""
        with self._database.write() as session:
            _unended(lifecycle.touch(session, sweep_id)).state = "paused"

    def resume(self, sweep_id: int) -> None:
        with self._database.write() as session:
            sweep = _unended(lifecycle.touch(session, sweep_id))
            if sweep.state == "paused":
                sweep.state = "running"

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
            if sweep.spec.method in ADAPTIVE:
                sweep.unsampled = (sweep.spec.trials or 0) - lifecycle.count_trials(
                    session, sweep_id
                )
            if count or (sweep.unsampled and sweep.finished_at):
                self._check_means(sweep)
                sweep.awaits_data = awaited(sweep.spec)
                lifecycle.reopen(session, sweep)

    def extend(self, sweep_id: int, content: bytes) -> None:
        """Add seeds, trials or values. No run is repeated."""
        request = sweepfile.read(content)
        with self._database.read() as session:
            old = lifecycle.find_sweep(session, sweep_id).spec
            trials = select(TrialRow.params).where(TrialRow.sweep_id == sweep_id)
            trained = session.scalars(trials.order_by(TrialRow.number)).all()
        catalog = self._sweeps.catalog(checking.plugin_offers(request) if old.is_image else ())
        design = expand(extended(old, request, catalog), trained)
        if (spec := design.spec) == old:
            return
        with self._database.write() as session:
            sweep = lifecycle.touch(session, sweep_id)
            if sweep.spec != old:
                raise Conflict("The sweep changed meanwhile. Look at it, and try again.")
            self._check_means(sweep)
            if spec.method in ADAPTIVE:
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
            sweep = lifecycle.touch(session, sweep_id)
            sweep.spec = sweep.spec.model_copy(update=changes.model_dump(exclude_unset=True))
            sweep.priority = sweep.spec.priority

    def delete(self, sweep_id: int) -> None:
        """With its study and its files. Runs that reused its results have their own copy."""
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

    def _check_means(self, sweep: SweepRow) -> None:
        """That it still has the time and the data to go on."""
        if sweep.is_over_budget:
            raise Conflict(
                f"Sweep {sweep.id} has used its max_hours. First raise that: "
                f"tsgd-sweep adjust {sweep.id} --max-hours HOURS"
            )
        for dataset in sweep.spec.datasets.values():
            if dataset.digest:
                self._datasets.file(dataset.digest, dataset.name)


def _unended(sweep: SweepRow) -> SweepRow:
    if sweep.finished_at:
        raise Conflict(
            f"Sweep {sweep.id} has ended as {sweep.state}. To go on, retry or extend it."
        )
    return sweep
