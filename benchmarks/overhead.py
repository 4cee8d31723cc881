"""What a worker spends outside training, and whether its memory stays flat.

python -m benchmarks.overhead
"""

import statistics
import tempfile
import time
from pathlib import Path

import psutil

from tsgd_sweep import Run, workload

RUNS = 200


@workload(metric="began", goal="minimize")
def trivial(run: Run) -> None:
    run.report(began=time.time())


def milliseconds_a_run(runs) -> float:
    return 1000 * (runs[-1].started_at - runs[0].started_at).total_seconds() / (len(runs) - 1)


def main() -> None:
    from benchmarks.product import Served

    with (
        tempfile.TemporaryDirectory() as home,
        Served(Path(home), "auto", "--slots=1", "--threads=1", f"--plugin={__file__}") as product,
    ):
        while not product.client.workers() and product.worker.poll() is None:
            time.sleep(0.1)
        runs = product.finish({"workload": "trivial", "seeds": RUNS})[1:]
        waits = sorted(1000 * (run.value - run.started_at.timestamp()) for run in runs)
        print(f"A plugin's run that only reports: {milliseconds_a_run(runs):.0f} ms in all")
        print(
            f"From its claim to its first line: {statistics.median(waits):.0f} ms "
            f"(99th percentile {waits[-2]:.0f})"
        )

        def megabytes() -> int:
            worker = psutil.Process(product.worker.pid)
            family = [worker, *worker.children(recursive=True)]
            return sum(member.memory_full_info().pss for member in family) >> 20

        one_step = {"dataset": "digits", "model": "fcnn", "width": 8, "epochs": 1}
        sweep = {"parameters": one_step | {"train_size": 128}, "reuse": False}
        product.finish(sweep)
        before, runs = megabytes(), product.finish(sweep | {"seeds": RUNS})
        print(f"An image run of one step: {milliseconds_a_run(runs):.0f} ms in all")
        print(f"The worker's processes: {before} MiB after 1 run, {megabytes()} after {RUNS} more")


if __name__ == "__main__":
    main()
