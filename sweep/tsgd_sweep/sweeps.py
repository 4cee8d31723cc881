"""The users' side of the queue: submitting and cancelling sweeps."""

import hashlib
import json
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from tsgd_sweep import lifecycle, sweepfile
from tsgd_sweep.extension import extended
from tsgd_sweep.designs import Design, design_of, expand
from tsgd_sweep.supply import missing_data, waiting_note
from tsgd_sweep.datasets import Datasets
from tsgd_sweep.errors import Conflict
from tsgd_sweep.image import IMAGE
from tsgd_sweep.scheduler import Clock
from tsgd_sweep.spec import ADAPTIVE
from tsgd_sweep.store.database import Database
from tsgd_sweep.store.tables import SweepRow, TrialRow, WorkloadRow
from tsgd_sweep.studies import Studies
from tsgd_sweep.workload import WorkloadSchema


class Sweeps:
    def __init__(
        self, database: Database, datasets: Datasets, studies: Studies, clock: Clock
    ) -> None:
        self._database = database
        self._datasets = datasets
        self._studies = studies
        self._clock = clock

    def workloads(self) -> dict[str, WorkloadSchema]:
        with self._database.read() as session:
            announced = session.scalars(select(WorkloadRow.schema).order_by(WorkloadRow.name))
            return {schema.name: schema for schema in announced} | {IMAGE.name: IMAGE}

    def submit(self, content: bytes, overrides: Sequence[str] = (), key: str | None = None) -> int:
        """Check all of a sweep file, then queue it. A repeat with the same `key` queues nothing."""
        digest = hashlib.sha256(json.dumps(overrides).encode() + content).hexdigest()
        try:
            sweep = self._earlier(key, digest) or self._create(content, overrides, key, digest)
        except IntegrityError:
            if not (repeated := self._earlier(key, digest)):
                raise
            sweep = repeated
        self._studies.create(sweep)
        return sweep.id

    def design(self, content: bytes, overrides: Sequence[str]) -> Design:
        return design_of(content, overrides, self.workloads(), self._datasets.all())

    def extend(self, sweep_id: int, content: bytes) -> None:
        """Add seeds, trials or values. No run is repeated."""
        request = sweepfile.read(content)
        with self._database.write() as session:
            sweep = lifecycle.touch(session, sweep_id)
            old, spec = sweep.spec, extended(sweep.spec, request, self._datasets.all())
            trials = select(TrialRow.params).where(TrialRow.sweep_id == sweep_id)
            trained = session.scalars(trials.order_by(TrialRow.number)).all()
            design = expand(spec, trained)
            if spec == old:
                return
            sweep.spec = design.spec
            sweep.awaits_data = next(map(waiting_note, missing_data(spec)), None)
            lifecycle.add_runs(session, sweep, spec.seeds[len(old.seeds) :])
            if spec.method in ADAPTIVE:
                sweep.unsampled += (spec.trials or 0) - (old.trials or 0)
            else:
                sweep.left_out = 0 if design.left_out else sweep.left_out
                lifecycle.add_trials(session, sweep, design, first=len(trained))
            lifecycle.reopen(session, sweep)

    def cancel(self, sweep_id: int) -> None:
        with self._database.write() as session:
            lifecycle.close(session, sweep_id, "cancelled", self._clock())

    def _earlier(self, key: str | None, digest: str) -> SweepRow | None:
        if key is None:
            return None
        with self._database.read() as session:
            sweep = session.scalar(select(SweepRow).where(SweepRow.idempotency_key == key))
        if sweep and sweep.request_digest != digest:
            raise Conflict(
                f"Idempotency-Key: it was used for sweep {sweep.id}, which differs. Use a new key."
            )
        return sweep

    def _create(
        self, content: bytes, overrides: Sequence[str], key: str | None, digest: str
    ) -> SweepRow:
        design = self.design(content, overrides)
        spec = design.spec
        sweep = SweepRow(
            workload=spec.workload.name,
            spec=spec,
            paper=spec.paper,
            awaits_data=next(map(waiting_note, missing_data(spec)), None),
            unsampled=spec.trials if spec.method in ADAPTIVE else 0,
            idempotency_key=key,
            request_digest=digest,
            created_at=self._clock(),
        )
        with self._database.write() as session:
            session.add(sweep)
            session.flush()
            if not sweep.unsampled:
                lifecycle.add_trials(session, sweep, design)
        return sweep
