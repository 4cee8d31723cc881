"""All that a first GPU should be asked, in under 9 minutes: tests, benchmarks and a profile.

python -m benchmarks.gpu_report [--data FOLDER] [--out FOLDER]

Each part is a process with a time limit, and report.md is written again after each. Without
`--data` it trains on made-up images of CIFAR-10's size, which cost the same.
"""

import argparse
import contextlib
import importlib.util
import os
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import torch

from benchmarks import throughput
from benchmarks.cases import PAPER, add_data
from benchmarks.limited import run_limited
from tsgd_sweep.data.arrays import Raw
from tsgd_sweep.data.store import Datasets
from tsgd_workers.image.selfcheck import CIFAR, made_up_cifar

SECONDS = 525
CASE = replace(PAPER, epochs=2)
# The most telling first, in case the time runs out.
CONTENDERS = ["product:4", "hand-tuned", "compiled", "product:1", "product:2", "product:8"]
TESTS = [sys.executable, "-m", "pytest", "-v", "--tb=short", "-m", "gpu", "--confcutdir=tests/gpu"]
TEST_GROUPS = {
    "Tests": "not compiled",
    "Tests with the compiler": "compiled and not optimizers",
    "Tests of compiled optimizers": "compiled and optimizers",
}
# What the three phases may take. Time that one does not use goes to the next.
UNTIMED_SECONDS, TURN_SECONDS, PROFILE_SECONDS = 210, 75, 45


class Report:
    def __init__(self, folder: Path, seconds: float):
        self.folder, self.sections = folder, {}
        self.started, self.seconds = time.monotonic(), seconds
        folder.mkdir(parents=True, exist_ok=True)

    def left(self, most: float, keeping: float = 0) -> float:
        return min(most, self.seconds - keeping - (time.monotonic() - self.started))

    def write(self, title: str, text: str) -> None:
        self.sections[title] = text
        parts = (f"## {name}\n\n{body.strip()}\n\n" for name, body in [*self.sections.items()])
        (self.folder / "report.md").write_text("".join(parts), encoding="utf-8")
        print(f"{time.monotonic() - self.started:4.0f} s  {title}", flush=True)

    def command(self, title: str, words: list[str], seconds: float) -> None:
        log = self.folder / f"{title.lower().replace(' ', '-')}.log"
        problem = run_limited(words, log, seconds)
        ending = "\n".join(log.read_text(errors="replace").splitlines()[-45:])
        self.write(title, f"{problem or 'It passed.'} All is in {log.name}.\n\n```\n{ending}\n```")


def untimed(report: Report, data, home: Path) -> None:
    """Side by side: the tests, and the compilations that the timed turns then find in the cache."""
    seconds = report.left(UNTIMED_SECONDS)
    with ThreadPoolExecutor(8) as pool:
        for title, chosen in TEST_GROUPS.items():
            pool.submit(report.command, title, [*TESTS, "-k", chosen, "tests/gpu"], seconds)
        for name in ("product:1", "compiled"):
            pool.submit(throughput.take_turn, name, replace(CASE, runs=1), data, home, 1, seconds)


def timed(report: Report, data, home: Path) -> None:
    rate, turns, missing = throughput.matrix_rate(CASE.precision), {}, []
    for name in CONTENDERS:
        try:
            seconds = report.left(TURN_SECONDS, keeping=PROFILE_SECONDS)
            turns[name] = [throughput.take_turn(name, CASE, data, home, 1, seconds)]
        except RuntimeError as error:
            missing.append(f"{name} is left out.\n\n```\n{error}\n```")
        table = throughput.table_of(CASE, data, turns, rate)
        heading = f"{CASE}\n\nMatrix rate: {rate / 1e12:.0f} TFLOP/s"
        report.write("Benchmark", "\n\n".join([heading, table, *missing]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="holds cifar10.npz")
    parser.add_argument("--out", type=Path, default=Path("gpu-report"))
    options = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("torch finds no GPU. To see why: tsgd-sweep doctor --device cuda")
    report = Report(options.out, SECONDS)
    service = "with" if importlib.util.find_spec("fastapi") else "without"
    report.write(
        "Machine",
        f"{torch.cuda.get_device_name()}, {os.cpu_count()} cores; torch {torch.__version__}, "
        f"cuDNN {torch.backends.cudnn.version()}. The product is timed {service} its service, on "
        f"{'real' if options.data else 'made-up'} images.",
    )
    if shutil.which("nvidia-smi"):
        report.command("Driver", ["nvidia-smi"], 10)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TSGD_SWEEP_HOME"] = folder  # So that what it measures stays out of the user's.
        if options.data:
            data = add_data(CASE, options.data, home := Path(folder))
        else:
            data = Datasets(home := Path(folder)).add(CIFAR.name, Raw(made_up_cifar(CIFAR.train)))
        for phase in (untimed, timed):
            try:
                phase(report, data, home)
            except Exception as error:
                report.write(f"The {phase.__name__} parts failed", repr(error))
        profile = [sys.executable, "-m", "benchmarks.profile_step", "cuda"]
        with contextlib.suppress(OSError):
            report.command("Profile", profile, report.left(SECONDS))
    print(f"The report is {options.out / 'report.md'}")


if __name__ == "__main__":
    main()
