"""Runs per hour of the product and of its baselines, taking turns in one run.

python -m benchmarks.throughput [--data FOLDER] [--case NAME] [--contender NAME] [--rounds N]
"""

import argparse
import contextlib
import json
import math
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.cases import CASES, PARITY, Case, add_data
from benchmarks.limited import run_limited
from tsgd_sweep.contract.datasets import Dataset
from tsgd_sweep.data.store import Datasets
from tsgd_workers.devices import Wanted, find_devices
from tsgd_workers.image.networks import FACTORIES
from tsgd_workers.image.precision import DTYPES, choose_precision

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
CONTENDERS = {
    "cpu": ["usual", "hand-tuned", "product"],
    "cuda": ["usual", "hand-tuned", "compiled", *(f"product:{slots}" for slots in (1, 2, 4, 8))],
}


@dataclass(frozen=True)
class Turn:
    start_up: float
    seconds_per_run: float
    peak_bytes: int
    accuracies: list[float]


def take_turn(
    name: str, case: Case, data: Dataset, home: Path, slots: int, seconds: float = math.inf
) -> Turn:
    slots = (int(name.partition(":")[2] or slots)) if name.startswith("product") else 1
    # The baselines warm up on just the shapes of their batches.
    few = (
        {}
        if DEVICE == "cuda"
        else {"train_size": 2 * case.batch_size + case.images % case.batch_size}
    )
    runs, log = case.runs or 2 * slots, home / f"{name}.log"
    turn = {
        "name": name,
        "device": DEVICE,
        "file": str(Datasets(home).file(data.digest)),
        "warm_up": case.resolved(data, epochs=1, **few).model_dump(),
        "slots": slots,
        "params": case.resolved(data).model_dump(),
        "runs": runs,
        "result": str(result := log.with_suffix(".json")),
    }
    idle, memory, launched = gpu_bytes(), [0], time.time()

    def watch(process):
        memory.append(gpu_bytes() - idle if DEVICE == "cuda" else host_bytes(process))

    command = [sys.executable, "-m", "benchmarks.contender", json.dumps(turn)]
    if problem := run_limited(command, log, seconds, watch):
        raise RuntimeError(f"{problem}\n{log.read_text()[-2000:]}")
    timing = json.loads(result.read_text())
    return Turn(
        timing["ready_at"] - launched, timing["seconds"] / runs, max(memory), timing["accuracies"]
    )


def gpu_bytes() -> int:
    free, total = torch.cuda.mem_get_info() if DEVICE == "cuda" else (0, 0)
    return total - free


def host_bytes(process: psutil.Process) -> int:
    """Proportional set size, which counts a page that processes share once."""
    with contextlib.suppress(psutil.Error):
        family = [process, *process.children(recursive=True)]
        return sum(member.memory_full_info().pss for member in family)
    return 0


def matrix_rate(precision: str) -> float:
    """FLOP/s of a large product of matrices, in the format that a case trains in."""
    size = 8192 if DEVICE == "cuda" else 1536
    matrix = torch.randn(size, size, device=DEVICE).to(DTYPES[choose_precision(precision, DEVICE)])
    times = []
    for _ in range(6):
        started = time.perf_counter()
        [matrix @ matrix for _ in range(10)][-1][0, 0].item()
        times.append((time.perf_counter() - started) / 10)
    return 2 * size**3 / min(times)


def flops_per_epoch(case: Case, data: Dataset) -> float:
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        model = FACTORIES[case.model](data.shape[::-1], data.classes, case.width)
        loss = model(torch.zeros(2, *data.shape).permute(0, 3, 1, 2)).sum()
        forward = counter.get_total_flops()
        loss.backward()
    return (counter.get_total_flops() * data.train + forward * data.test) / 2


def table_of(case: Case, data: Dataset, turns: dict[str, list[Turn]], rate: float) -> str:
    seconds = {name: statistics.median(t.seconds_per_run for t in turns[name]) for name in turns}
    lines = [
        "| Contender | Runs an hour (range) | s per epoch | Start-up, s | Peak GB | × usual "
        "| × hand-tuned | Of matrix rate |",
        "| --- " * 8 + "|",
    ]
    for name, taken in turns.items():
        hourly = [3600 / turn.seconds_per_run for turn in taken]
        epoch = seconds[name] / case.epochs
        cells = [
            name,
            f"{3600 / seconds[name]:.0f} ({min(hourly):.0f}–{max(hourly):.0f})",
            f"{epoch:.2f}",
            f"{statistics.median(turn.start_up for turn in taken):.1f}",
            f"{max(turn.peak_bytes for turn in taken) / 1e9:.1f}",
            *(
                f"{seconds[peer] / seconds[name]:.2f}" if peer in seconds else "–"
                for peer in ("usual", "hand-tuned")
            ),
            f"{flops_per_epoch(case, data) / epoch / rate:.0%}",
        ]
        lines.append(f"| {' | '.join(cells)} |")
    for name, (turn, *_) in turns.items():
        each = ", ".join(f"{accuracy:.4f}" for accuracy in turn.accuracies)
        lines.append(f"\n{name}: test accuracy {statistics.mean(turn.accuracies):.4f} ({each})")
    return "\n".join(lines)


def main() -> None:
    cases = CASES[DEVICE] | {"parity": PARITY[DEVICE]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="holds cifar10.npz and mnist.npz")
    parser.add_argument("--case", action="append", choices=cases)
    parser.add_argument("--contender", action="append", help=", ".join(CONTENDERS[DEVICE]))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    (found := find_devices(Wanted(DEVICE))).root.close()
    device = found.devices[0]
    print(f"{device.label}, {device.slots} slots by default; torch {torch.__version__}")
    for title in options.case or CASES[DEVICE]:
        case = cases[title]
        rate = matrix_rate(case.precision)
        print(f"\n{title}: {case}\nMatrix rate: {rate / 1e12:.2f} TFLOP/s", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            data = add_data(case, options.data, Path(folder))
            turns = {name: [] for name in options.contender or CONTENDERS[DEVICE]}
            for _ in range(options.rounds):
                for name in list(turns):
                    try:
                        turns[name].append(take_turn(name, case, data, Path(folder), device.slots))
                    except RuntimeError as error:
                        print(f"{name} failed, and is left out:\n{error}")
                        del turns[name]
        print(table_of(case, data, turns, rate), flush=True)


if __name__ == "__main__":
    main()
