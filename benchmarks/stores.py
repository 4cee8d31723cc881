"""Large sweeps of made-up curves, written straight into a store: training them would take days."""

import hashlib
import json
import math
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import optuna
from sqlalchemy import insert, select, update

from tsgd_sweep.service.assembly import Service
from tsgd_sweep.service.search import sampling
from tsgd_sweep.service.store.tables import RecordRow, RunRow, SweepRow, TrialRow

EPOCHS = 200
SPACE = {
    "gamma": {"min": 1.00005, "max": 1.0005, "log": True},
    "ur": {"min": 0.02, "max": 0.5, "log": True},
    "lr": {"min": 1e-4, "max": 1e-2, "log": True},
}


def accuracies(params: dict, number: int) -> list[float]:
    top = 0.95 - 0.02 * np.log(params["ur"] / 0.1) ** 2
    noise = np.random.default_rng(number).normal(0, 0.002, EPOCHS)
    return (top * (1 - 0.6 * np.exp(-np.arange(EPOCHS) / 25)) + noise).round(4).tolist()


def record(epoch: int, accuracy: float) -> dict:
    fits = {"train_loss": -math.log(accuracy), "train_accuracy": accuracy}
    return {
        "epoch": epoch,
        "step": 10 * epoch,
        "test_loss": 1 - accuracy,
        "test_accuracy": accuracy,
    } | fits


def blob(size: int) -> tuple[bytes, str]:
    content = np.random.default_rng(0).bytes(size)
    return content, hashlib.sha256(content).hexdigest()


def fill(service: Service, trials: int) -> int:
    """A random sweep in which all but the last trial are complete."""
    parameters = SPACE | {"dataset": "digits"}
    sweep = {"method": "random", "trials": trials + 1, "sampler_seed": 1, "parameters": parameters}
    return _completed(service, sweep, slice(-1), unsynced=False)


def finished(service: Service, sweep: dict) -> int:
    """With its Optuna study, as the service would have left it."""
    sweep_id = _completed(service, sweep, slice(None), unsynced=True)
    while service.upkeep.tidy():
        pass
    return sweep_id


def _completed(service: Service, sweep: dict, which: slice, unsynced: bool) -> int:
    sweep_id = service.sweeps.submit(json.dumps(sweep).encode())
    with service.database.write() as session:
        query = select(RunRow.id, TrialRow.id, TrialRow.params).join(TrialRow)
        rows = session.execute(query.where(RunRow.sweep_id == sweep_id).order_by(RunRow.id)).all()
        runs, ended = [], {}
        for number, (run_id, trial_id, params) in enumerate(rows[which]):
            curve = accuracies(params, number)
            records = [
                {"run_id": run_id, "position": n, "metrics": record(n + 1, accuracy)}
                for n, accuracy in enumerate(curve)
            ]
            session.connection().execute(insert(RecordRow), records)
            done = {"state": "complete", "value": curve[-1]}
            more = {
                "records": EPOCHS,
                "progress": 1,
                "seconds": 120,
                "finished_at": datetime.now(UTC),
            }
            runs.append({"id": run_id} | done | more)
            ended[trial_id] = {"id": trial_id, "unsynced": unsynced} | done
        session.execute(update(RunRow), runs)
        session.execute(update(TrialRow), [*ended.values()])
        session.get_one(SweepRow, sweep_id).state = "running"
    return sweep_id


def fill_optuna(service: Service, sweep_id: int, file: Path) -> None:
    """The same trials as plain Optuna would hold them, with the one curve that a trial can have."""
    results = service.results(sweep_id)
    study = optuna.create_study(
        storage=f"sqlite:///{file}", study_name="same", direction="maximize"
    )
    space, complete = sampling.distributions(results.spec), results.trials[:-1]
    for trial in complete:
        study.add_trial(
            optuna.trial.create_trial(value=trial.value, params=trial.point, distributions=space)
        )
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.executemany(
            "INSERT INTO trial_intermediate_values"
            " (trial_id, step, intermediate_value, intermediate_value_type)"
            " VALUES (?, ?, ?, 'FINITE')",
            (
                (trial.number + 1, step, accuracy)
                for trial in complete
                for step, accuracy in enumerate(accuracies(trial.params, trial.number))
            ),
        )
