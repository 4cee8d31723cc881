"""Reads the state of sweeps, runs and workers into the views that users see."""

from collections import defaultdict
from datetime import timedelta
from typing import Any, get_args

from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.orm import Session, joinedload

from tsgd_sweep.errors import NotFound
from tsgd_sweep.designs import Design
from tsgd_sweep.forecast import estimate_seconds
from tsgd_sweep.lifecycle import no_sweep
from tsgd_sweep.scheduler import Clock
from tsgd_sweep.store.database import Database
from tsgd_sweep.store.tables import RecordRow, RunRow, SweepRow, TrialRow, WorkerRow
from tsgd_sweep.views import OPEN, Best, Page, RunDetail, RunState, RunView, SweepView, WorkerView


class Status:
    def __init__(self, database: Database, lease: timedelta, clock: Clock) -> None:
        self._database = database
        self._lease = lease
        self._clock = clock

    def sweeps(self, base_url: str, limit: int, offset: int) -> Page[SweepView]:
        """Newest first."""
        with self._database.read() as session:
            query = select(SweepRow).order_by(SweepRow.id.desc()).limit(limit).offset(offset)
            offered = self._offered(session)
            return Page(
                items=[
                    _sweep_view(session, sweep, base_url, offered)
                    for sweep in session.scalars(query).all()
                ],
                total=session.scalar(select(func.count(SweepRow.id))) or 0,
            )

    def sweep(self, sweep_id: int, base_url: str) -> SweepView:
        with self._database.read() as session:
            sweep = find_sweep(session, sweep_id)
            return _sweep_view(session, sweep, base_url, self._offered(session))

    def version(self, sweep_id: int) -> tuple[int, bool]:
        """Cheap to ask, and different whenever the sweep's view is."""
        with self._database.read() as session:
            query = select(SweepRow.revision, SweepRow.workload).where(SweepRow.id == sweep_id)
            if (row := session.execute(query).first()) is None:
                raise no_sweep(sweep_id)
            return row.revision, row.workload in self._offered(session)

    def runs(
        self, sweep_id: int, limit: int, offset: int, state: RunState | None = None
    ) -> Page[RunView]:
        chosen = [RunRow.sweep_id == sweep_id, *([RunRow.state == state] if state else [])]
        query = select(RunRow).where(*chosen).order_by(RunRow.id).limit(limit).offset(offset)
        with self._database.read() as session:
            waiting = _waiting_for(find_sweep(session, sweep_id), self._offered(session))
            runs = session.scalars(query.options(joinedload(RunRow.trial)))
            return Page(
                items=[RunView(**_run_fields(run, waiting)) for run in runs],
                total=session.scalar(select(func.count(RunRow.id)).where(*chosen)) or 0,
            )

    def run(self, run_id: int) -> RunDetail:
        with self._database.read() as session:
            if (run := session.get(RunRow, run_id)) is None:
                raise NotFound(f"There is no run {run_id}.")
            waiting = _waiting_for(find_sweep(session, run.sweep_id), self._offered(session))
            records = select(RecordRow.metrics).where(RecordRow.run_id == run_id)
            history = session.scalars(records.order_by(RecordRow.position))
            return RunDetail(**_run_fields(run, waiting), history=list(history))

    def workers(self) -> list[WorkerView]:
        with self._database.read() as session:
            running: defaultdict[str | None, list[int]] = defaultdict(list)
            query = select(RunRow.worker_id, RunRow.id).where(RunRow.state == "running")
            for worker_id, run_id in session.execute(query.order_by(RunRow.id)):
                running[worker_id].append(run_id)
            connected = select(WorkerRow).where(self._connected()).order_by(WorkerRow.name)
            return [
                WorkerView.model_validate(vars(worker) | {"runs": running[worker.id]})
                for worker in session.scalars(connected)
            ]

    def forecast(self, design: Design) -> float | None:
        workers = self.workers()
        with self._database.read() as session:
            return estimate_seconds(session, design, workers)

    def of_paper(self, experiment: str) -> list[int]:
        """The sweeps that have, or will have, results for one of its experiments. Newest first."""
        ended = (RunRow.sweep_id == SweepRow.id) & RunRow.state.in_(("complete", "diverged"))
        useful = SweepRow.state.in_(OPEN) | exists().where(ended)
        query = select(SweepRow.id).where(SweepRow.paper == experiment, useful)
        with self._database.read() as session:
            return list(session.scalars(query.order_by(SweepRow.id.desc())))

    def _connected(self) -> ColumnElement[bool]:
        return WorkerRow.last_seen > self._clock() - self._lease

    def _offered(self, session: Session) -> set[str]:
        lists = session.scalars(select(WorkerRow.workloads).where(self._connected()))
        return {name for names in lists for name in names}


def find_sweep(session: Session, sweep_id: int) -> SweepRow:
    if (sweep := session.get(SweepRow, sweep_id)) is None:
        raise no_sweep(sweep_id)
    return sweep


def _waiting_for(sweep: SweepRow, offered: set[str]) -> str | None:
    if sweep.state not in OPEN:
        return None
    if sweep.awaits_data or sweep.workload in offered:
        return sweep.awaits_data
    plugin = "" if sweep.spec.is_image else " --plugin FILE"
    return f"a worker with the workload {sweep.workload}. Start one: tsgd-sweep worker{plugin}"


def _run_fields(run: RunRow, waiting_for: str | None) -> dict[str, Any]:
    same = (RunView.model_fields.keys() & vars(run).keys()) - {"trial"}
    return {name: getattr(run, name) for name in same} | {
        "sweep": run.sweep_id,
        "trial": run.trial.number,
        "params": run.trial.params,
        "worker": run.worker_name,
        "waiting_for": waiting_for if run.state == "queued" else None,
    }


def _sweep_view(session: Session, sweep: SweepRow, base_url: str, offered: set[str]) -> SweepView:
    spec = sweep.spec
    tallies = session.execute(
        select(RunRow.state, func.count(), func.sum(RunRow.progress), func.sum(RunRow.seconds))
        .where(RunRow.sweep_id == sweep.id)
        .group_by(RunRow.state)
    ).all()
    counts = dict.fromkeys(get_args(RunState), 0) | {state: count for state, count, *_ in tallies}
    total = sum(counts.values()) + sweep.unsampled * len(spec.seeds)
    done = sum(
        progress if state in (*OPEN, "cancelled") else count
        for state, count, progress, _ in tallies
    )
    timed = [row for row in tallies if row[0] in ("complete", "running") and row[2]]
    seconds_left = None
    if counts["running"] and (timed_runs := sum(row[2] for row in timed)):
        seconds_per_run = sum(row[3] for row in timed) / timed_runs
        seconds_left = seconds_per_run * (total - done) / counts["running"]
    return SweepView(
        id=sweep.id,
        name=spec.name,
        state=sweep.state,
        url=f"{base_url}sweeps/{sweep.id}",
        study_name=sweep.study_name,
        workload=sweep.workload,
        method=spec.method,
        metric=spec.metric,
        swept=list(spec.swept),
        seeds=spec.seeds,
        best=_best(session, sweep),
        runs=counts,
        total_runs=total,
        left_out=sweep.left_out,
        left_out_reason=sweep.left_out_reason,
        progress=done / total if total else 0,
        seconds_left=seconds_left,
        waiting_for=_waiting_for(sweep, offered),
        error=sweep.error,
        created_at=sweep.created_at,
        finished_at=sweep.finished_at,
        revision=sweep.revision,
    )


def _best(session: Session, sweep: SweepRow) -> Best | None:
    order = TrialRow.value.desc() if sweep.spec.metric.goal == "maximize" else TrialRow.value.asc()
    best = session.execute(
        select(TrialRow.number, TrialRow.params, TrialRow.value)
        .where(TrialRow.sweep_id == sweep.id, TrialRow.state == "complete")
        .order_by(order, TrialRow.number)
        .limit(1)
    ).first()
    return best and Best(trial=best.number, params=best.params, value=best.value)
