"""Runs' logs, the models that workers have offered, and studies that wait to be deleted."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "tsgd_models",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("schema", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_tsgd_models"),
    )
    op.create_table(
        "tsgd_logs",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("lease_token", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["tsgd_runs.id"], name="fk_tsgd_logs_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "lease_token", name="pk_tsgd_logs"),
    )
    op.create_table(
        "tsgd_discarded_studies",
        sa.Column("name", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_tsgd_discarded_studies"),
    )
