"""The schema of the first release."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from tsgd_sweep.service.store.migrations.columns import columns

revision = "0002"
down_revision = None


def upgrade() -> None:
    _create("store", "id", *columns(sa.Text, "id"))
    _create("discarded_studies", "name", *columns(sa.Text, "name"))
    for name in ("workloads", "models"):
        _create(name, "name", *columns(sa.Text, "name schema"))
    _create(
        "sweeps",
        "id",
        *columns(sa.Integer, "id priority unsampled left_out revision state_changes generation"),
        *columns(sa.Text, "state workload spec paper? awaits_data? note? left_out_reason? error?"),
        *columns(sa.Text, "idempotency_key? request_digest"),
        *columns(sa.Boolean, "prunes"),
        *columns(sa.Double, "device_seconds"),
        *columns(sa.DateTime, "claimed_at? created_at finished_at?"),
        unique=["idempotency_key"],
        indexed=["paper", "state"],
        sqlite_autoincrement=True,
    )
    _create(
        "workers",
        "id",
        *columns(sa.Text, "id name device note precision"),
        *columns(sa.Integer, "slots"),
        *columns(sa.JSON, "workloads versions"),
        *columns(sa.DateTime, "first_seen last_seen"),
    )
    _create(
        "trials",
        "id",
        *columns(sa.Integer, "id sweep_id number"),
        *columns(sa.JSON, "point params"),
        *columns(sa.Text, "state"),
        *columns(sa.Double, "value?"),
        *columns(sa.Boolean, "untold"),
        unique=["sweep_id number"],
        indexed=["sweep_id state value", "untold sweep_id number"],
    )
    _create(
        "runs",
        "id",
        *columns(sa.Integer, "id sweep_id trial_id seed attempts failures sequence records"),
        *columns(sa.Text, "state error? fingerprint provenance? lease_token? checkpoints"),
        *columns(sa.Text, "worker_id? worker_name?"),
        *columns(sa.Double, "value? other_value? test_value? device_share progress seconds"),
        *columns(sa.Boolean, "reused has_weights"),
        *columns(sa.JSON, "details"),
        *columns(sa.DateTime, "lease_expires? started_at? reported_at? finished_at?"),
        unique=["lease_token", "trial_id seed"],
        indexed=["fingerprint", "state lease_expires", "sweep_id state id"],
        sqlite_autoincrement=True,
    )
    records = [*columns(sa.Integer, "run_id position"), *columns(sa.JSON, "metrics")]
    _create("records", "run_id position", *records)
    logs = [*columns(sa.Integer, "run_id"), *columns(sa.Text, "lease_token text")]
    _create("logs", "run_id lease_token", *logs, *columns(sa.DateTime, "at"))


def _create(name: str, key: str, *own: sa.Column[Any], **options: Any) -> None:
    """A row is deleted with the sweep, trial or run that it refers to."""
    table, unique, indexed = f"tsgd_{name}", options.pop("unique", ()), options.pop("indexed", ())
    rules: list[sa.Constraint] = [sa.PrimaryKeyConstraint(*key.split(), name=f"pk_{table}")]
    for names in map(str.split, unique):
        rules.append(sa.UniqueConstraint(*names, name="_".join(["uq", table, *names])))
    for column in (each.name for each in own if each.name in ("sweep_id", "trial_id", "run_id")):
        parent, label = f"tsgd_{column.removesuffix('_id')}s.id", f"fk_{table}_{column}"
        rules.append(sa.ForeignKeyConstraint([column], [parent], label, ondelete="CASCADE"))
    op.create_table(table, *own, *rules, **options)
    for names in map(str.split, indexed):
        op.create_index("_".join(["ix", table, *names]), table, names)
