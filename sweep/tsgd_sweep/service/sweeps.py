"""From a sweep file to a queued sweep."""

import hashlib
import json
import threading
from collections.abc import Collection, Sequence

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from tsgd_sweep.errors import Conflict
from tsgd_sweep.planning import checking, sweepfile
from tsgd_sweep.planning.catalog import Catalog
from tsgd_sweep.planning.designs import Design, expand
from tsgd_sweep.planning.spec_text import sweep_text
from tsgd_sweep.service import enqueue, lifecycle
from tsgd_sweep.service.context import Context, Part
from tsgd_sweep.service.data_supply import awaited
from tsgd_sweep.service.queue import reuse
from tsgd_sweep.service.queue.looks import Looks
from tsgd_sweep.service.search.studies import Studies
from tsgd_sweep.service.store.tables import ModelRow, SweepRow, WorkloadRow

PLUGIN_SECONDS = 60


class Sweeps(Part):
    def __init__(self, shared: Context, studies: Studies, looks: Looks) -> None:
        super().__init__(shared)
        self._studies, self._looks = studies, looks
        # Cleared while the service's own workers load plugins that a sweep file may name.
        self.ready = threading.Event()
        self.ready.set()

    def catalog(self, offers: Collection[str] = ()) -> Catalog:
        """With the plugins behind `offers` as they are saved now, if a worker has them."""
        self.ready.wait(PLUGIN_SECONDS)
        present = self._looks.plugins(offers) if offers else []
        with self._database.read() as session:
            workloads = session.scalars(select(WorkloadRow.schema).order_by(WorkloadRow.name)).all()
            parts = session.scalars(select(ModelRow.schema).order_by(ModelRow.name)).all()
        return Catalog(
            self._datasets.all(),
            {schema.name: schema for schema in workloads},
            {schema.key: schema for schema in parts},
        ).with_plugins(present)

    def design(self, content: bytes, overrides: Sequence[str]) -> Design:
        changes = sweepfile.override(top := sweepfile.read(content), overrides)
        catalog = self.catalog(checking.plugin_offers(top, changes))
        return expand(checking.check(top, changes, catalog))

    def rerun(self, sweep_id: int) -> int:
        """Submit the same sweep file again."""
        with self._database.read() as session:
            spec = lifecycle.find_sweep(session, sweep_id).spec
        return self.submit(sweep_text(spec).encode())

    def submit(self, content: bytes, overrides: Sequence[str] = (), key: str | None = None) -> int:
        """Check all of a sweep file, then queue it. A repeat with the same `key` queues nothing."""
        digest = hashlib.sha256(json.dumps(overrides).encode() + content).hexdigest()
        try:
            sweep = self._earlier(key, digest) or self._create(
                self.design(content, overrides), key, digest
            )
        except IntegrityError:
            if not (repeated := self._earlier(key, digest)):
                raise
            sweep = repeated
        self._studies.create(sweep)
        return sweep.id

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

    def _create(self, design: Design, key: str | None, digest: str) -> SweepRow:
        spec, now = design.spec, self._clock()
        sweep = SweepRow(
            workload=spec.workload.name,
            spec=spec,
            paper=spec.paper,
            priority=spec.priority,
            prunes=spec.pruner is not None,
            awaits_data=awaited(spec),
            unsampled=spec.trials if spec.strategy.sampler else 0,
            runs_ahead=0 if spec.max_runs else None,
            idempotency_key=key,
            request_digest=digest,
            created_at=now,
        )
        with self._database.write() as session:
            session.add(sweep)
            session.flush()
            if not sweep.unsampled:
                enqueue.add_trials(session, sweep, design)
                reuse.adopt_waiting(session, sweep, now)
        return sweep
