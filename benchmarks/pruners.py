"""Trains a random search on MNIST in full, then replays its curves through each pruner.

python -m benchmarks.pruners [--data FOLDER]
"""

import argparse
import contextlib
import json
import random
import statistics
import tempfile
from pathlib import Path

import optuna
import torch

from benchmarks.cases import Case, add_data
from tsgd_sweep import Diverged, Run
from tsgd_sweep.data.store import Datasets
from tsgd_sweep.planning.catalog import Catalog
from tsgd_sweep.planning.designs import design_of
from tsgd_sweep.planning.spec import Pruner
from tsgd_sweep.service.search.pruning import Judge
from tsgd_workers.image.train import image

CASE = Case("mnist", 12_000, epochs=27, model="fcnn", width=8)
SPACE = {
    "transition": {"min": 0.125, "max": 0.75},
    "ur": {"min": 0.01, "max": 0.4, "log": True},
    "lr": {"min": 0.0005, "max": 0.01, "log": True},
    "val_size": 4000,
}
ORDERS = 30


def replay(spec, trained) -> tuple[float, float]:
    """The share of epochs saved, and how far the best survivor is behind the true winner."""
    judge, kept, survivors = Judge(spec), 0, []
    for number, (params, history, value) in enumerate(trained):
        pruned_after = judge.feed(number, params, 0, history)
        judge.end(number, None if pruned_after else value)
        kept += pruned_after or len(history)
        survivors += [] if pruned_after else [value or 0]
    winner = max(value or 0 for *_, value in trained)
    return 1 - kept / sum(len(history) for _, history, _ in trained), winner - max(survivors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="holds mnist.npz")
    torch.set_num_threads(1)
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    search = {"method": "random", "trials": 50, "sampler_seed": 1, "pruner": "median"}
    content = json.dumps(search | {"parameters": CASE.parameters(**SPACE)}).encode()
    with tempfile.TemporaryDirectory() as home:
        data = add_data(CASE, parser.parse_args().data, Path(home))
        design, trained = design_of(content, (), Catalog({"mnist": data})), []
        for each in design.configurations:
            run, value = Run(dataset_file=Datasets(Path(home)).file(data.digest)), None
            with contextlib.suppress(Diverged):
                image(run, **each.params)
                value = design.spec.metric.value_of(run.history)
            trained.append((each.params, run.history, value))
    print("| Pruner | Safe until | Device time saved | Winner survived | Worst loss, points |")
    print("| --- " * 5 + "|")
    for name in ("median", "hyperband"):
        for after in (None, 0):
            spec = design.spec.model_copy(update={"pruner": Pruner(name=name, after=after)})
            orders = (random.Random(seed).sample(trained, len(trained)) for seed in range(ORDERS))
            saved, behind = zip(*(replay(spec, order) for order in orders), strict=True)
            print(
                f"| {name} | {'its transition' if after is None else 'never'} "
                f"| {statistics.mean(saved):.0%} | {behind.count(0)} of {ORDERS} "
                f"| {100 * max(behind):.2f} |"
            )


if __name__ == "__main__":
    main()
