"""Prometheus metrics. Gauges are read from the database, so every service process gives the same.
Counters are this process's own."""

import collections
from collections.abc import Callable, Iterator
from datetime import datetime

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from sqlalchemy import func, select

from tsgd_sweep.contract.views import OPEN
from tsgd_sweep.service.store.database import Database
from tsgd_sweep.service.store.tables import RunRow, SweepRow, WorkerRow

PREFIX = "tsgd_sweep"
OUTCOMES = ("complete", "diverged", "failed", "released", "pruned", "lease_expired")


class Monitoring:
    def __init__(self, database: Database, clock: Callable[[], datetime]) -> None:
        self._database = database
        self._clock = clock
        self.registry = registry = CollectorRegistry()
        self.records = Counter(f"{PREFIX}_records", "Records stored", registry=registry)
        self.attempts = Counter(
            f"{PREFIX}_attempts", "Attempts at a run that ended", ["outcome"], registry=registry
        )
        self.requests = Histogram(
            f"{PREFIX}_request_seconds", "Until a reply began", ["route"], registry=registry
        )
        for outcome in OUTCOMES:  # A series that starts at 1 would hide its first event.
            self.attempts.labels(outcome)
        ProcessCollector(registry=registry)
        registry.register(self)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        now = self._clock()
        with self._database.read() as session:
            sweeps = session.scalars(select(SweepRow).where(SweepRow.finished_at.is_(None))).all()
            counted = select(RunRow.sweep_id, RunRow.state, func.count())
            mine = RunRow.sweep_id.in_([sweep.id for sweep in sweeps])
            runs = session.execute(
                counted.where(mine).group_by(RunRow.sweep_id, RunRow.state)
            ).all()
            busy = collections.Counter(
                session.scalars(select(RunRow.worker_id).where(RunRow.state == "running"))
            )
            workers = session.scalars(
                select(WorkerRow).where(WorkerRow.seen_within(WorkerRow.REMEMBERED, now))
            ).all()
        waiting = {sweep_id: count for sweep_id, state, count in runs if state == "queued"}
        depth = sum(
            waiting.get(sweep.id, 0) + sweep.unsampled * len(sweep.spec.seeds)
            for sweep in sweeps
            if sweep.state in OPEN
        )
        yield GaugeMetricFamily(
            f"{PREFIX}_queue_depth", "Runs that wait, with those yet to be sampled", depth
        )
        by_state = GaugeMetricFamily(
            f"{PREFIX}_runs", "Runs of sweeps that have not ended", labels=["sweep", "state"]
        )
        for sweep_id, state, count in runs:
            by_state.add_metric([str(sweep_id), state], count)
        yield by_state
        for name, meaning, values in (
            ("slots", "Runs that it can train at a time", [w.slots for w in workers]),
            ("runs", "Runs that it is training", [busy[w.id] for w in workers]),
            (
                "silent_seconds",
                "Since its last heartbeat. One that left in good order is not listed",
                [(now - w.last_seen).total_seconds() for w in workers],
            ),
        ):
            gauge = GaugeMetricFamily(
                f"{PREFIX}_worker_{name}", meaning, labels=["worker", "device", "id"]
            )
            for worker, value in zip(workers, values, strict=True):
                gauge.add_metric([worker.name, worker.device, worker.id[:8]], value)
            yield gauge
