"""Trials a second beside plain Optuna on Postgres, with a workload that only reports.

python -m benchmarks.queueing
"""

import multiprocessing
import statistics
import tempfile
import time
from pathlib import Path

from tsgd_sweep import Run, workload

EPOCHS = 200


@workload(metric="loss", goal="minimize")
def reporter(run: Run, x: float = 0.0, epochs: int = EPOCHS) -> None:
    """All its curves are equal: the pruner is asked throughout, and stops none."""
    for epoch in range(epochs):
        run.report(loss=1 / (epoch + 1))


def optimize(url: str, trials: int, barrier) -> None:
    import optuna

    def objective(trial):
        trial.suggest_float("x", 0, 1)
        for epoch in range(EPOCHS):
            trial.report(1 / (epoch + 1), epoch)
            if trial.should_prune():
                raise optuna.TrialPruned
        return 1 / EPOCHS

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    options = {"sampler": optuna.samplers.RandomSampler(), "pruner": optuna.pruners.MedianPruner()}
    study = optuna.load_study(study_name="plain", storage=url, **options)
    barrier.wait()
    study.optimize(objective, trials)
    barrier.wait()


def plain_optuna(url: str, workers: int, trials: int) -> float:
    import optuna

    optuna.create_study(study_name="plain", storage=url)
    context = multiprocessing.get_context("spawn")
    barrier = context.Barrier(workers + 1)
    for _ in range(workers):
        context.Process(target=optimize, args=(url, trials // workers, barrier)).start()
    barrier.wait()
    started = time.perf_counter()
    barrier.wait()
    return trials / (time.perf_counter() - started)


def product(url: str, workers: int, trials: int) -> float:
    from tests.support.deployment import Deployment

    with tempfile.TemporaryDirectory() as folder, Deployment(Path(folder), url, quiet=True) as site:
        site.serve()
        site.worker("--plugin", __file__, slots=workers)
        site.finish(site.submit("counter", {"epochs": 10}, seeds=workers))  # Every slot is warm.
        search = {"method": "random", "trials": trials, "pruner": "median"}
        sweep = site.client.sweep(site.submit("reporter", {"x": {"min": 0, "max": 1}}, **search))
        assert sweep.wait(progress=False).runs["complete"] == trials
        return trials / (sweep.finished_at - sweep.created_at).total_seconds()


def claim_milliseconds(url: str, runs: int) -> float:
    from tests.support.desk import Desk

    with tempfile.TemporaryDirectory() as folder:
        desk, times = Desk(Path(folder), url), []
        desk.new_worker("1")
        desk.submit({"x": list(range(runs))})
        for _ in range(80):
            started = time.perf_counter()
            claim = desk.claim()
            times.append(time.perf_counter() - started)
            desk.finish(claim, lambda _: [{"loss": 0}])
        desk.close()
    return 1000 * statistics.median(times)


def main() -> None:
    import optuna

    from tests.support.postgres import Postgres, find_programs

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    postgres = Postgres(find_programs(), durable=True)
    try:
        for workers in (1, 8):
            theirs = plain_optuna(postgres.new_database(), workers, 24)
            ours = product(postgres.new_database(), workers, 120)
            print(
                f"{workers} workers: Optuna {theirs:.2f} trials/s, "
                f"tsgd-sweep {ours:.1f} ({ours / theirs:.0f}×)"
            )
        for runs in (100, 10_000):
            print(
                f"A claim among {runs:,} runs: "
                f"{claim_milliseconds(postgres.new_database(), runs):.1f} ms"
            )
    finally:
        postgres.remove()


if __name__ == "__main__":
    main()
