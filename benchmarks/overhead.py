"""What a worker spends outside training, and whether its memory stays flat.

python -m benchmarks.overhead
"""

import itertools
import json
import statistics
import tempfile
import time
from pathlib import Path

import psutil
import torch

from tsgd_sweep import Run, workload
from tsgd_sweep.image import resolve
from tsgd_workers.image.train import image

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@workload(metric="test_accuracy", goal="maximize")
def timed(run: Run, epochs: int, width: int) -> None:
    """The image workload, noting its first step, its end, and its time in calls to `run`."""
    marks = {"in_calls": 0.0}

    def clocked(method):
        def call(*arguments, **options):
            marks.setdefault("first_step", time.time())
            started = time.perf_counter()
            method(*arguments, **options)
            marks["in_calls"] += time.perf_counter() - started

        return call

    for name in ("report", "progress", "checkpoint"):
        setattr(run, name, clocked(getattr(run, name)))
    image(run, **dict(resolve({"dataset": "digits", "epochs": epochs, "width": width})))
    marks |= {"end": time.time(), "rss": psutil.Process().memory_info().rss}
    run.describe(marks=json.dumps(marks))


def main() -> None:
    from benchmarks.product import Served

    with (
        tempfile.TemporaryDirectory() as home,
        Served(Path(home), DEVICE, "--slots=1", "--threads=1", f"--plugin={__file__}") as product,
    ):
        while not product.client.workers() and product.worker.poll() is None:
            time.sleep(0.1)

        def marks_of(seeds, **parameters):
            runs = product.finish({"workload": "timed", "seeds": seeds, "parameters": parameters})
            return [json.loads(run.details["marks"]) for run in runs]

        def others():
            members = [product.service, product.worker]
            return [psutil.Process(member.pid).memory_info().rss >> 20 for member in members]

        marks_of(20, epochs=1, width=8)
        before, short = others(), marks_of(200, epochs=1, width=8)
        trainer = [short[index]["rss"] >> 20 for index in (0, 99, 199)]
        print(f"Trainer's memory after 1, 100 and 200 runs: {trainer} MiB")
        print(f"Service's and worker's: {before} MiB before, {others()} MiB after")

        probe = marks_of(1, epochs=3, width=64)[0]
        epochs = round(30 / ((probe["end"] - probe["first_step"]) / 3))
        for title, marks in {
            "width 8": short,
            "width 64": marks_of(3, epochs=epochs, width=64),
        }.items():
            pairs = list(itertools.pairwise(marks))
            gaps = [later["first_step"] - earlier["end"] for earlier, later in pairs]
            length = statistics.mean(later["end"] - earlier["end"] for earlier, later in pairs)
            outside = statistics.mean(gaps) + statistics.mean(mark["in_calls"] for mark in marks)
            print(
                f"{title}, runs of {length:.1f} s: from one's end to the end of the next one's "
                f"first step {statistics.median(gaps):.3f} s (at most {max(gaps):.3f}); "
                f"outside training {outside / length:.2%}"
            )


if __name__ == "__main__":
    main()
