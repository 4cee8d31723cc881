"""Alembic's entry point. `Database` hands it an open connection."""

from alembic import context

# Optuna keeps its own revision in `alembic_version`.
context.configure(
    connection=context.config.attributes["connection"], version_table="tsgd_alembic_version"
)
context.run_migrations()
