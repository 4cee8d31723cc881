"""The service adds seeds until a sweep is settled, and judges runs anew from their records."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("tsgd_sweeps", sa.Column("runs_ahead", sa.Integer(), nullable=True))
    op.add_column(
        "tsgd_runs", sa.Column("spare", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.drop_column("tsgd_runs", "other_value")
