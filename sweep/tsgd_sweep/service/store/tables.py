"""The tables. A change here needs a migration in migrations/versions/."""

import functools
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, ForeignKey, Text, TypeDecorator
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from tsgd_sweep.contract.metrics import Record
from tsgd_sweep.contract.parameters import Params
from tsgd_sweep.contract.protocol import Checkpoint, Plugin, precision_offer
from tsgd_sweep.contract.schemas import PartSchema, WorkloadSchema
from tsgd_sweep.contract.views import RunState, SweepState
from tsgd_sweep.planning.pins import Pins
from tsgd_sweep.planning.spec import Spec


class UtcTime(TypeDecorator[datetime]):
    """Stored without a zone, which SQLite lacks."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Typed(TypeDecorator[Any]):
    """JSON text that is read back as the given type. Treat what is read as frozen: it is shared."""

    impl = Text
    cache_ok = True

    def __init__(self, kind: Any) -> None:
        super().__init__()
        self.kind = kind
        self._adapter: TypeAdapter[Any] = TypeAdapter(kind)
        # Every claim and report reads its sweep's spec, which can list thousands of values.
        self._parse = functools.lru_cache(maxsize=256)(self._adapter.validate_json)

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> Any:
        return self._adapter.dump_json(value).decode()

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Any:
        return self._parse(value)


class Base(DeclarativeBase):
    metadata = sa.MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map = {  # noqa: RUF012
        datetime: UtcTime,
        float: sa.Double,
        str: Text,
        RunState: Text,
        SweepState: Text,
    }


# Table names have a prefix because Optuna's own, such as `trials`, share the database.
class SweepRow(Base):
    __tablename__ = "tsgd_sweeps"
    # SQLite would give a deleted sweep's id, and so its study's name, to the next one.
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    state: Mapped[SweepState] = mapped_column(default="queued", index=True)
    workload: Mapped[str]
    spec: Mapped[Spec] = mapped_column(Typed(Spec))
    pins: Mapped[Pins] = mapped_column(Typed(Pins), default=lambda: Pins(), server_default="{}")
    paper: Mapped[str | None] = mapped_column(index=True)
    awaits_data: Mapped[str | None]  # While set, it says which download, and no run is claimed.
    priority: Mapped[int] = mapped_column(default=0)
    prunes: Mapped[bool] = mapped_column(default=False)
    device_seconds: Mapped[float] = mapped_column(default=0.0)
    note: Mapped[str | None]
    claimed_at: Mapped[datetime | None]
    unsampled: Mapped[int]  # Trials that a search has yet to choose.
    runs_ahead: Mapped[int | None]  # Set while it is being settled: about how many are yet to add.
    left_out: Mapped[int] = mapped_column(default=0)
    left_out_reason: Mapped[str | None]
    error: Mapped[str | None]
    revision: Mapped[int] = mapped_column(default=0)
    # Rises only when more than a run's records changed, so results can be cached by it.
    state_changes: Mapped[int] = mapped_column(default=0)
    # Rises when ended trials are opened again. Optuna cannot do that, so its study is made anew.
    generation: Mapped[int] = mapped_column(default=0)
    idempotency_key: Mapped[str | None] = mapped_column(unique=True)
    request_digest: Mapped[str]
    created_at: Mapped[datetime]
    finished_at: Mapped[datetime | None]

    @property
    def study_name(self) -> str:
        return f"{self.id}-{self.spec.name}"

    @property
    def exact_needs(self) -> set[str]:
        """What a worker must offer to serve it, with the versions and the precision."""
        pinned = [precision_offer(self.pins.precision)] if self.pins.precision else []
        return self.spec.exact_needs.union(pinned)

    @property
    def is_over_budget(self) -> bool:
        return self.spec.max_hours is not None and self.device_seconds >= 3600 * self.spec.max_hours


class TrialRow(Base):
    __tablename__ = "tsgd_trials"
    __table_args__ = (
        sa.UniqueConstraint("sweep_id", "number"),
        sa.Index(None, "sweep_id", "state", "value"),
        sa.Index(None, "untold", "sweep_id", "number"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    sweep_id: Mapped[int] = mapped_column(ForeignKey(SweepRow.id, ondelete="CASCADE"))
    number: Mapped[int]
    point: Mapped[Params] = mapped_column(sa.JSON)
    params: Mapped[Params] = mapped_column(sa.JSON)
    state: Mapped[RunState] = mapped_column(default="queued")
    value: Mapped[float | None]
    # True while Optuna's study lacks this state.
    unsynced: Mapped[bool] = mapped_column("untold", default=False)


class RunRow(Base):
    __tablename__ = "tsgd_runs"
    __table_args__ = (
        sa.UniqueConstraint("trial_id", "seed"),
        sa.Index(None, "sweep_id", "state", "id"),
        sa.Index(None, "state", "lease_expires"),
        {"sqlite_autoincrement": True},
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    sweep_id: Mapped[int] = mapped_column(ForeignKey(SweepRow.id, ondelete="CASCADE"))
    trial_id: Mapped[int] = mapped_column(ForeignKey(TrialRow.id, ondelete="CASCADE"))
    seed: Mapped[int]
    state: Mapped[RunState] = mapped_column(default="queued")
    value: Mapped[float | None]
    # Queued for an idle worker before settling asked for it. The answer does not use it.
    spare: Mapped[bool] = mapped_column(default=False, server_default=sa.false())
    error: Mapped[str | None]
    cause: Mapped[str | None]  # The error without its traceback.
    test_value: Mapped[float | None]
    fingerprint: Mapped[str] = mapped_column(index=True)
    provenance: Mapped[str | None]  # While it trains, and then if others may reuse its result.
    reused: Mapped[bool] = mapped_column(default=False)
    has_weights: Mapped[bool] = mapped_column(default=False)
    device_share: Mapped[float] = mapped_column(default=1.0)
    attempts: Mapped[int] = mapped_column(default=0)
    failures: Mapped[int] = mapped_column(default=0)
    lease_token: Mapped[str | None] = mapped_column(unique=True)
    lease_expires: Mapped[datetime | None]
    sequence: Mapped[int] = mapped_column(default=0)
    worker_id: Mapped[str | None]
    worker_name: Mapped[str | None]
    records: Mapped[int] = mapped_column(default=0)
    progress: Mapped[float] = mapped_column(default=0.0)
    seconds: Mapped[float] = mapped_column(default=0.0)
    details: Mapped[dict[str, str]] = mapped_column(sa.JSON, default=dict)
    checkpoints: Mapped[list[Checkpoint]] = mapped_column(Typed(list[Checkpoint]), default=list)
    started_at: Mapped[datetime | None]
    reported_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    trial: Mapped[TrialRow] = relationship()

    @classmethod
    def has_result(cls) -> ColumnElement[bool]:
        return cls.state.in_(("complete", "diverged", "pruned"))

    @classmethod
    def has_checkpoints(cls) -> ColumnElement[bool]:
        return cls.checkpoints != []


class RecordRow(Base):
    __tablename__ = "tsgd_records"

    run_id: Mapped[int] = mapped_column(ForeignKey(RunRow.id, ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    metrics: Mapped[Record] = mapped_column(sa.JSON)


class LogRow(Base):
    """What one attempt at a run printed."""

    __tablename__ = "tsgd_logs"

    run_id: Mapped[int] = mapped_column(ForeignKey(RunRow.id, ondelete="CASCADE"), primary_key=True)
    lease_token: Mapped[str] = mapped_column(primary_key=True)
    text: Mapped[str]
    at: Mapped[datetime]


class WorkerRow(Base):
    __tablename__ = "tsgd_workers"
    REMEMBERED = timedelta(days=1)  # For how long one that fell silent shows in the metrics.
    # One that was killed is listed for a whole lease. One that is alive beats every 2 s.
    FRESH = timedelta(seconds=6)

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    device: Mapped[str]
    slots: Mapped[int]
    note: Mapped[str]
    choices: Mapped[str]
    workloads: Mapped[list[str]] = mapped_column(sa.JSON)  # With the models that it offers.
    # Those, and the versions and precisions that it can train.
    offers: Mapped[frozenset[str]] = mapped_column(Typed(frozenset[str]))
    plugins: Mapped[tuple[Plugin, ...]] = mapped_column(Typed(tuple[Plugin, ...]))
    has_plugins: Mapped[bool]
    looks_asked: Mapped[int] = mapped_column(default=0)
    looks_answered: Mapped[int] = mapped_column(default=0)
    precision: Mapped[str]
    first_seen: Mapped[datetime]
    last_seen: Mapped[datetime]

    @classmethod
    def seen_within(cls, time: timedelta, now: datetime) -> ColumnElement[bool]:
        return cls.last_seen > now - time

    def is_fresh(self, now: datetime) -> bool:
        return self.last_seen > now - self.FRESH


class StoreRow(Base):
    """One row, whose random id names this database's folders in the home."""

    __tablename__ = "tsgd_store"

    id: Mapped[str] = mapped_column(primary_key=True)


class WorkloadRow(Base):
    __tablename__ = "tsgd_workloads"

    name: Mapped[str] = mapped_column(primary_key=True)
    schema: Mapped[WorkloadSchema] = mapped_column(Typed(WorkloadSchema))


class ModelRow(Base):
    """A plugin's model or optimizer, under its key."""

    __tablename__ = "tsgd_models"

    name: Mapped[str] = mapped_column(primary_key=True)
    schema: Mapped[PartSchema] = mapped_column(Typed(PartSchema))


class DiscardedRow(Base):
    """The Optuna study of a deleted sweep, until it is gone too. Optuna takes long over that."""

    __tablename__ = "tsgd_discarded_studies"

    name: Mapped[str] = mapped_column(primary_key=True)
