import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import alembic.command
import alembic.config
import optuna
import pytest
import torch
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, create_engine, func, select, text

from tests.support.desk import Desk
from tests.support.plugins import dropper
from tsgd_dashboards.figures import selection
from tsgd_sweep import Run, SweepError
from tsgd_sweep.authoring.decorators import part_of
from tsgd_sweep.data.loading import load
from tsgd_sweep.service.store.database import MIGRATIONS
from tsgd_sweep.service.store.tables import Base
from tsgd_workers.image.networks import FACTORIES
from tsgd_workers.image.train import image

# One folder for each released format. Never change or remove one: add another.
STORED = sorted(Path(__file__).with_name("stored").glob("*/"))


def test_the_migrations_produce_the_models_schema(desk):
    def is_ours(name, kind, _):
        return kind != "table" or (name.startswith("tsgd_") and name != "tsgd_alembic_version")

    options = {"include_name": is_ours, "compare_server_default": True}
    with desk.service.database.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, Base.metadata) == []


def test_a_database_from_a_newer_release_is_refused_with_the_mend(desk):
    with desk.service.database.write() as session:
        session.execute(text("UPDATE tsgd_alembic_version SET version_num = '9999'"))
    with pytest.raises(SweepError, match="Upgrade this one"):
        desk.restart()


def within(expected, actual):
    """A later release may add fields, but must keep all that were there."""
    if isinstance(expected, dict):
        return all(key in actual and within(value, actual[key]) for key, value in expected.items())
    if isinstance(expected, list):
        return len(expected) == len(actual) and all(map(within, expected, actual))
    return expected == actual


def copy_to_postgres(file, revision, url):
    """The same rows, in the schema that this revision had there."""
    source, rows = create_engine(f"sqlite:///{file}"), MetaData()
    rows.reflect(source)
    storage, tables = optuna.storages.RDBStorage(url.replace("://", "+psycopg://")), MetaData()
    config = alembic.config.Config()
    config.set_main_option("script_location", str(MIGRATIONS))
    with source.connect() as old, storage.engine.begin() as new:
        config.attributes["connection"] = new
        alembic.command.upgrade(config, revision)
        tables.reflect(new)
        for table in tables.sorted_tables:
            content = old.execute(rows.tables[table.name].select()).mappings().all()
            if content and "version" not in table.name:
                new.execute(table.insert(), [dict(row) for row in content])
                if (key := table.autoincrement_column) is not None:
                    sequence = func.pg_get_serial_sequence(table.name, key.name)
                    new.execute(select(func.setval(sequence, func.max(key))))
    source.dispose()
    storage.engine.dispose()
    file.unlink()


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_what_a_release_stored_opens_whole_and_carries_on(
    tmp_path, monkeypatch, folder, database_url
):
    shutil.copytree(folder / "home", tmp_path, dirs_exist_ok=True)
    with closing(sqlite3.connect(tmp_path / "sweeps.db")) as connection:
        connection.executescript((folder / "sweeps.sql").read_text(encoding="utf-8"))
    if database_url:
        copy_to_postgres(tmp_path / "sweeps.db", folder.name, database_url)
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    desk = Desk(tmp_path, database_url)
    for sweep in expected["sweeps"]:
        assert within(sweep, desk.sweep(sweep["id"]).model_dump(mode="json"))
        results = desk.service.results(sweep["id"])
        assert all(selection.draw(results, name)["data"] for name in selection.figures(results))
    for run in expected["runs"]:
        assert within(run, desk.service.status.run(run["id"]).model_dump(mode="json"))
    for run_id, printed in expected.get("logs", {}).items():
        assert desk.service.status.log(int(run_id)) == printed
    for view in expected.get("datasets", ()):
        (stored,) = (
            each for each in desk.service.datasets.described() if each.name == view["name"]
        )
        assert within(view, stored.model_dump(mode="json"))
        data = load(stored.name, desk.service.datasets.file(stored.digest))
        assert (data.x_train.shape[0], [*map(str, data.classes)]) == (
            view["train"],
            [count["label"] for count in view["counts"]],
        )
    for run in expected["runs"]:
        assert not run["has_weights"] or desk.service.files.find_weights(run["id"]).stat().st_size
    assert [trial.value for trial in desk.study(1).trials] == expected["optuna"]

    # The last sweep was stopped in the middle of a run, on an added data set.
    desk.new_worker(precision="bf16", models=[part_of(dropper).schema])
    monkeypatch.setitem(FACTORIES, "dropper", dropper)
    resumed = desk.claim()
    checkpoint = desk.service.files.find_checkpoint(resumed.run_id, resumed.checkpoints[0].digest)

    class Resumed(Run):
        def restore(self):
            return torch.load(checkpoint, weights_only=True)

    run = Resumed(resumed.seed, dataset_file=desk.service.datasets.file(resumed.dataset.digest))
    image(run, **resumed.params)
    desk.report(resumed, run.history, resumed.checkpoints[0].records, outcome="complete")
    epochs = [record["epoch"] for record in desk.run(resumed).history]
    assert epochs == list(range(1, resumed.params["epochs"] + 1))
    desk.train(lambda _: [{"val_accuracy": 0.5}])
    assert desk.sweep(resumed.sweep_id).state == "finished"
    desk.close()
