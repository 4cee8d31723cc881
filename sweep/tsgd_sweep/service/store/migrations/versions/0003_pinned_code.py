"""A sweep stays on one version of the code and one precision, and a run's cause has a column."""

import json
import uuid
from collections import Counter, defaultdict

import sqlalchemy as sa
from alembic import op

from tsgd_sweep.service.store.migrations.columns import columns

revision = "0003"
down_revision = "0002"

IMAGE_VERSION = "1"  # The experiment that earlier releases named by a hash of their source.


def upgrade() -> None:
    # Workers register again.
    op.drop_table("tsgd_workers")
    op.create_table(
        "tsgd_workers",
        *columns(sa.Text, "id name device note choices offers plugins precision"),
        *columns(sa.Integer, "slots looks_asked looks_answered"),
        *columns(sa.JSON, "workloads"),
        *columns(sa.Boolean, "has_plugins"),
        *columns(sa.DateTime, "first_seen last_seen"),
        sa.PrimaryKeyConstraint("id", name="pk_tsgd_workers"),
    )
    op.add_column("tsgd_sweeps", sa.Column("pins", sa.Text(), nullable=False, server_default="{}"))
    op.add_column("tsgd_runs", sa.Column("cause", sa.Text(), nullable=True))
    connection = op.get_bind()
    _pin_sweeps(connection)
    _declare_image_version(connection)
    _copy_causes(connection)
    _drop_seed_parameters(connection)


def _pin_sweeps(connection: sa.Connection) -> None:
    """To the precision that most of their runs with `auto` have had."""
    runs = sa.table("tsgd_runs", *map(sa.column, ("sweep_id", "trial_id", "state", "checkpoints")))
    trials = sa.table("tsgd_trials", sa.column("id"), sa.column("params", sa.JSON))
    precision = sa.column("details", sa.JSON)["precision"].as_string()
    trained = (
        sa.select(runs.c.sweep_id, precision)
        .join_from(runs, trials, runs.c.trial_id == trials.c.id)
        .where(trials.c.params["precision"].as_string() == "auto", precision.is_not(None))
        .where(runs.c.state.in_(("complete", "diverged")) | (runs.c.checkpoints != "[]"))
    )
    used: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for sweep_id, name in connection.execute(trained):
        used[sweep_id].update(["bf16", "fp32"] if name == "mixed" else [name])
    for sweep_id, text in connection.execute(sa.text("SELECT id, spec FROM tsgd_sweeps")).all():
        spec = json.loads(text)
        pins: dict[str, object] = {"key": uuid.uuid4().hex}
        if spec["workload"]["name"] == "image":
            spec["workload"]["version"] = IMAGE_VERSION
            if counts := used[sweep_id]:
                pins["precision"] = counts.most_common(1)[0][0]
                pins["precisions_used"] = sorted(counts)
        connection.execute(
            sa.text("UPDATE tsgd_sweeps SET spec = :spec, pins = :pins WHERE id = :id"),
            {"id": sweep_id, "spec": json.dumps(spec), "pins": json.dumps(pins)},
        )


def _declare_image_version(connection: sa.Connection) -> None:
    """So that their results are still reused."""
    of_image = "sweep_id IN (SELECT id FROM tsgd_sweeps WHERE workload = 'image')"
    kinds = f"SELECT DISTINCT provenance FROM tsgd_runs WHERE provenance IS NOT NULL AND {of_image}"
    for old in connection.scalars(sa.text(kinds)).all():
        version, *rest = json.loads(old)
        if version != "mixed":
            change = (
                f"UPDATE tsgd_runs SET provenance = :new WHERE provenance = :old AND {of_image}"
            )
            connection.execute(
                sa.text(change), {"old": old, "new": json.dumps([IMAGE_VERSION, *rest])}
            )


def _copy_causes(connection: sa.Connection) -> None:
    errors = connection.execute(sa.text("SELECT id, error FROM tsgd_runs WHERE error IS NOT NULL"))
    if causes := [{"id": run, "cause": text.strip().rpartition("\n")[2]} for run, text in errors]:
        connection.execute(sa.text("UPDATE tsgd_runs SET cause = :cause WHERE id = :id"), causes)


def _drop_seed_parameters(connection: sa.Connection) -> None:
    """From the schemas that new sweeps are checked against. Stored sweeps keep theirs."""
    for name in ("tsgd_workloads", "tsgd_models"):
        table = sa.table(name, sa.column("name"), sa.column("schema"))
        for key, text in connection.execute(sa.select(table)).all():
            schema = json.loads(text)
            if schema["parameters"].pop("seed", None):
                changed = table.update().values(schema=json.dumps(schema))
                connection.execute(changed.where(table.c.name == key))
