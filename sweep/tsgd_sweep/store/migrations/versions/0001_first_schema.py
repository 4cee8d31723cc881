"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "tsgd_store",
        sa.Column("id", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tsgd_store"),
    )
    op.create_table(
        "tsgd_sweeps",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("workload", sa.Text(), nullable=False),
        sa.Column("spec", sa.Text(), nullable=False),
        sa.Column("paper", sa.Text(), nullable=True),
        sa.Column("awaits_data", sa.Text(), nullable=True),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("prunes", sa.Boolean(), nullable=False),
        sa.Column("device_seconds", sa.Double(), nullable=False),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("claimed_at", sa.DateTime(), nullable=True),
        sa.Column("unsampled", sa.Integer(), nullable=False),
        sa.Column("left_out", sa.Integer(), nullable=False),
        sa.Column("left_out_reason", sa.Text(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("state_changes", sa.Integer(), nullable=False),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("idempotency_key", sa.Text(), nullable=True),
        sa.Column("request_digest", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("finished_at", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_tsgd_sweeps"),
        sa.UniqueConstraint("idempotency_key", name="uq_tsgd_sweeps_idempotency_key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_tsgd_sweeps_paper", "tsgd_sweeps", ["paper"], unique=False)
    op.create_index("ix_tsgd_sweeps_state", "tsgd_sweeps", ["state"], unique=False)
    op.create_table(
        "tsgd_workers",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("device", sa.Text(), nullable=False),
        sa.Column("slots", sa.Integer(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("workloads", sa.JSON(), nullable=False),
        sa.Column("versions", sa.JSON(), nullable=False),
        sa.Column("precision", sa.Text(), nullable=False),
        sa.Column("first_seen", sa.DateTime(), nullable=False),
        sa.Column("last_seen", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tsgd_workers"),
    )
    op.create_table(
        "tsgd_workloads",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("schema", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_tsgd_workloads"),
    )
    op.create_table(
        "tsgd_trials",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("sweep_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("point", sa.JSON(), nullable=False),
        sa.Column("params", sa.JSON(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("value", sa.Double(), nullable=True),
        sa.Column("untold", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["sweep_id"], ["tsgd_sweeps.id"], name="fk_tsgd_trials_sweep_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_tsgd_trials"),
        sa.UniqueConstraint("sweep_id", "number", name="uq_tsgd_trials_sweep_id_number"),
    )
    op.create_index(
        "ix_tsgd_trials_sweep_id_state_value",
        "tsgd_trials",
        ["sweep_id", "state", "value"],
        unique=False,
    )
    op.create_index(
        "ix_tsgd_trials_untold_sweep_id_number",
        "tsgd_trials",
        ["untold", "sweep_id", "number"],
        unique=False,
    )
    op.create_table(
        "tsgd_runs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("sweep_id", sa.Integer(), nullable=False),
        sa.Column("trial_id", sa.Integer(), nullable=False),
        sa.Column("seed", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("value", sa.Double(), nullable=True),
        sa.Column("other_value", sa.Double(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("test_value", sa.Double(), nullable=True),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("provenance", sa.Text(), nullable=True),
        sa.Column("reused", sa.Boolean(), nullable=False),
        sa.Column("has_weights", sa.Boolean(), nullable=False),
        sa.Column("device_share", sa.Double(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("lease_token", sa.Text(), nullable=True),
        sa.Column("lease_expires", sa.DateTime(), nullable=True),
        sa.Column("sequence", sa.Integer(), nullable=False),
        sa.Column("worker_id", sa.Text(), nullable=True),
        sa.Column("worker_name", sa.Text(), nullable=True),
        sa.Column("records", sa.Integer(), nullable=False),
        sa.Column("progress", sa.Double(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.Column("checkpoints", sa.Text(), nullable=False),
        sa.Column("started_at", sa.DateTime(), nullable=True),
        sa.Column("reported_at", sa.DateTime(), nullable=True),
        sa.Column("finished_at", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(
            ["sweep_id"], ["tsgd_sweeps.id"], name="fk_tsgd_runs_sweep_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["trial_id"], ["tsgd_trials.id"], name="fk_tsgd_runs_trial_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_tsgd_runs"),
        sa.UniqueConstraint("lease_token", name="uq_tsgd_runs_lease_token"),
        sa.UniqueConstraint("trial_id", "seed", name="uq_tsgd_runs_trial_id_seed"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_tsgd_runs_fingerprint", "tsgd_runs", ["fingerprint"], unique=False)
    op.create_index(
        "ix_tsgd_runs_state_lease_expires", "tsgd_runs", ["state", "lease_expires"], unique=False
    )
    op.create_index(
        "ix_tsgd_runs_sweep_id_state_id", "tsgd_runs", ["sweep_id", "state", "id"], unique=False
    )
    op.create_table(
        "tsgd_records",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("metrics", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["tsgd_runs.id"], name="fk_tsgd_records_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "position", name="pk_tsgd_records"),
    )
