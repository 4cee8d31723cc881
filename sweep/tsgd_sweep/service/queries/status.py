"""Reads the state of sweeps, runs and workers into the views that users see."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Row, Select, exists, func, select
from sqlalchemy.orm import Session

from tsgd_sweep.contract import views
from tsgd_sweep.contract.views import OPEN, Page, RunView, SweepView, WorkerView
from tsgd_sweep.errors import InvalidInput, NotFound, quoted, suggest
from tsgd_sweep.planning.designs import Design
from tsgd_sweep.planning.spec import Spec
from tsgd_sweep.service.context import Part
from tsgd_sweep.service.lifecycle import find_sweep, history_of, no_sweep
from tsgd_sweep.service.queries.forecast import estimate_seconds
from tsgd_sweep.service.queries.tally import tally_of
from tsgd_sweep.service.store.tables import LogRow, RunRow, SweepRow, TrialRow, WorkerRow

Offers = frozenset[frozenset[str]]  # Those of each kind of connected worker.

SORTS: dict[str, Any] = {"trial": TrialRow.number} | {
    name: getattr(RunRow, name) for name in ("id", "seed", "state", "value", "seconds")
}
RUNS: Select[Any] = select(
    *(column for column in RunRow.__table__.columns if column.name in RunView.model_fields),
    RunRow.sweep_id.label("sweep"),
    RunRow.worker_name.label("worker"),
    TrialRow.number.label("trial"),
    TrialRow.params,
).join_from(RunRow, TrialRow)
View = TypeVar("View", bound=RunView)


class Status(Part):
    def sweeps(self, base_url: str, limit: int, offset: int) -> Page[SweepView]:
        """Newest first."""
        with self._database.read() as session:
            query = select(SweepRow).order_by(SweepRow.id.desc()).limit(limit).offset(offset)
            offered, sweeps = self._offered(session), session.scalars(query).all()
            return Page(
                items=[self._view(session, sweep, base_url, offered) for sweep in sweeps],
                total=session.scalar(select(func.count(SweepRow.id))) or 0,
            )

    def sweep(self, sweep_id: int, base_url: str) -> SweepView:
        with self._database.read() as session:
            return self._view(
                session, find_sweep(session, sweep_id), base_url, self._offered(session)
            )

    def revision(self, sweep_id: int) -> tuple[int, Offers]:
        """The sweep's revision and the workers' offers. Its view changes only when they do."""
        with self._database.read() as session:
            columns = (SweepRow.revision, SweepRow.state)
            if (
                row := session.execute(select(*columns).where(SweepRow.id == sweep_id)).first()
            ) is None:
                raise no_sweep(sweep_id)
            return row.revision, self._offered(session) if row.state in OPEN else frozenset()

    def runs(self, sweep_id: int, wanted: views.RunQuery) -> Page[RunView]:
        chosen = [RunRow.sweep_id == sweep_id]
        chosen += [RunRow.state == wanted.state] if wanted.state else []
        if wanted.trial is not None:
            numbered = (TrialRow.sweep_id == sweep_id) & (TrialRow.number == wanted.trial)
            chosen.append(RunRow.trial_id.in_(select(TrialRow.id).where(numbered).correlate(None)))
        with self._database.read() as session:
            sweep = find_sweep(session, sweep_id)
            waiting = _waiting_for(sweep, self._offered(session))
            ordered = RUNS.where(*chosen).order_by(_order(sweep.spec, wanted.sort), RunRow.id)
            runs = session.execute(ordered.limit(wanted.limit).offset(wanted.offset))
            return Page(
                items=[_run_view(RunView, run, waiting) for run in runs],
                total=session.scalar(select(func.count(RunRow.id)).where(*chosen)) or 0,
            )

    def all_runs(self, sweep_id: int) -> Iterator[RunView]:
        with self._database.read() as session:
            waiting = _waiting_for(find_sweep(session, sweep_id), self._offered(session))
            rows = session.execute(
                RUNS.where(RunRow.sweep_id == sweep_id).order_by(RunRow.id)
            ).all()
        return (_run_view(RunView, row, waiting) for row in rows)

    def run(self, run_id: int) -> views.RunDetail:
        with self._database.read() as session:
            run = _find_run(session, run_id)
            waiting = _waiting_for(find_sweep(session, run.sweep), self._offered(session))
            return _run_view(views.RunDetail, run, waiting, history=history_of(session, run_id))

    def log(self, run_id: int) -> str:
        """What the run printed, attempt after attempt."""
        with self._database.read() as session:
            mine = select(LogRow.text).where(LogRow.run_id == _find_run(session, run_id).id)
            texts = session.scalars(mine.order_by(LogRow.at)).all()
        return "\n--- The next attempt ---\n".join(texts)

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
        """Sweeps with results or open runs for one of the paper's experiments, newest first."""
        ended = (RunRow.sweep_id == SweepRow.id) & RunRow.state.in_(("complete", "diverged"))
        useful = SweepRow.finished_at.is_(None) | exists().where(ended)
        query = select(SweepRow.id).where(SweepRow.paper == experiment, useful)
        with self._database.read() as session:
            return list(session.scalars(query.order_by(SweepRow.id.desc())))

    def _connected(self) -> ColumnElement[bool]:
        return WorkerRow.seen_within(self._lease, self._clock())

    def _offered(self, session: Session) -> Offers:
        return frozenset(
            session.scalars(select(WorkerRow.offers).where(self._connected()).distinct())
        )

    def _view(self, session: Session, sweep: SweepRow, base_url: str, offered: Offers) -> SweepView:
        spec = sweep.spec
        stored = SweepView.model_fields.keys() & vars(sweep).keys()
        return SweepView(
            **{name: getattr(sweep, name) for name in stored},
            **vars(tally_of(session, sweep)),
            name=spec.name,
            url=f"{base_url}sweeps/{sweep.id}",
            study_name=sweep.study_name,
            method=spec.method,
            metric=spec.metric,
            labels=spec.labels,
            swept=list(spec.swept),
            tolerance=spec.tolerance,
            seeds=spec.seeds,
            max_runs=spec.max_runs,
            needs=sorted(spec.needs),
            code=spec.code,
            precision=sweep.pins.precision,
            is_stranded=_is_stranded(sweep, offered),
            max_hours=spec.max_hours,
            waiting_for=_waiting_for(sweep, offered),
        )


def _find_run(session: Session, run_id: int) -> Row[Any]:
    if (run := session.execute(RUNS.where(RunRow.id == run_id)).first()) is None:
        raise NotFound(f"There is no run {run_id}.")
    return run


def _order(spec: Spec, sort: str) -> Any:
    columns = dict(SORTS)
    for name in spec.swept:
        kind = spec.workload.parameters[name].type if name in spec.workload.parameters else ""
        value = TrialRow.point[name]
        columns[f"params.{name}"] = (
            value.as_float() if kind in ("integer", "number") else value.as_string()
        )
    if (column := columns.get(sort.removeprefix("-"))) is None:
        raise InvalidInput("sort", f"{quoted(sort)} is unknown. {suggest(sort, columns)}")
    return (column.desc() if sort.startswith("-") else column.asc()).nulls_last()


def _is_stranded(sweep: SweepRow, offered: Offers) -> bool:
    is_offered = sweep.state in OPEN and any(sweep.spec.needs <= offers for offers in offered)
    return is_offered and not any(sweep.exact_needs <= offers for offers in offered)


def _lacking(sweep: SweepRow, offered: Offers) -> str:
    spec = sweep.spec
    if any(spec.exact_needs <= offers for offers in offered):
        return f"the precision {sweep.pins.precision}"
    versions = " and ".join(f"the code {code}" for code in spec.code)
    return versions or f"version {spec.workload.version} of {sweep.workload}"


def _waiting_for(sweep: SweepRow, offered: Offers) -> str | None:
    if sweep.state not in OPEN:
        return None
    needs = sweep.spec.needs
    if sweep.awaits_data or any(sweep.exact_needs <= offers for offers in offered):
        return sweep.awaits_data
    if _is_stranded(sweep, offered):
        return (
            f"a worker with {_lacking(sweep, offered)}, which this sweep started with. Start one, "
            f"or run the sweep again on what the workers have now: tsgd-sweep rerun {sweep.id}"
        )
    what = " and ".join([f"the workload {sweep.workload}", *sorted(needs - {sweep.workload})])
    if offered and (extra := sweep.spec.hooks.extra):
        return (
            f"a worker with {what}. Install tsgd-sweep's extra [{extra}], and restart the worker."
        )
    plugin = " --plugin FILE" if sweep.spec.plugins else ""
    return f"a worker with {what}. Start one: tsgd-sweep worker{plugin}"


def _run_view(kind: type[View], run: Row[Any], waiting_for: str | None, **more: Any) -> View:
    return kind(**run._asdict(), waiting_for=waiting_for if run.state == "queued" else None, **more)
