"""Workloads for the tests: quick ones, slow ones, and ones that misbehave."""

import contextlib
import ctypes
import math
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Literal

import torch

from tsgd_sweep import Run, model, workload


@workload(metric="loss", goal="minimize")
def bowl(run: Run, x: float = 0.0, label: str = "", epochs: int = 3, journal: str = "") -> None:
    if journal:
        with Path(journal).open("a") as file:
            file.write(f"{x} {run.seed}\n")
    for epoch in range(1, epochs + 1):
        run.report(epoch=epoch, loss=x**2 + run.seed / epoch)


@workload(metric="total", goal="maximize")
def counter(
    run: Run,
    x: int = 1,
    epochs: int = 20,
    pause: float = 0.1,
    ballast: int = 0,
    flag: str = "",
    held: bool = False,
) -> None:
    """After epoch e the total is x · seed · e(e + 1)/2, however often it was interrupted.
    If it is `held`, it waits after epoch 35 for the file `released`."""
    state = dict(run.restore() or {"epoch": 0, "total": 0, "ballast": torch.zeros(ballast)})
    run.describe(began_at=str(state["epoch"]), pid=str(os.getpid()))
    with contextlib.ExitStack() as stack:
        if flag:  # A folder in which to show which process is training.
            (busy := Path(flag, f"busy-{os.getpid()}")).touch()
            stack.callback(busy.unlink)
        while state["epoch"] < epochs:
            time.sleep(pause)
            if held and state["epoch"] == 35 and not Path("released").exists():
                run.progress(35 / epochs)
                run.checkpoint(lambda: state)
                continue
            state["epoch"] += 1
            state["total"] += x * run.seed * state["epoch"]
            run.report(epoch=state["epoch"], total=state["total"])
            run.checkpoint(lambda: state)


@workload(metric="test_accuracy", goal="maximize")
def gated(run: Run, gate: str, x: float = 1.0, epochs: int = 9, extra: bool = False) -> None:
    """Reports epoch e once the file GATE.e exists."""
    for epoch in range(1, epochs + 1):
        while not Path(f"{gate}.{epoch}").exists():
            run.progress((epoch - 1) / epochs)
            time.sleep(0.02)
        run.report(
            epoch=epoch, test_accuracy=1 - x / (epoch + 2), **({"spare": x} if extra else {})
        )


@workload(metric="loss", goal="minimize")
def trouble(
    run: Run,
    kind: Literal["none", "raise", "exit", "segfault", "hang", "nan", "odd", "silent", "object"],
    child: bool = False,
) -> None:
    if child:
        subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    if kind == "silent":
        return
    run.report(loss=1.0)
    match kind:
        case "raise":
            raise ValueError("<b>it broke</b> \0 \ud800")
        case "exit":
            os._exit(7)
        case "segfault":
            ctypes.string_at(0)
        case "hang":
            time.sleep(600)
        case "nan":
            run.report(loss=math.nan)
        case "odd":
            run.report(loss=0.5, a=math.inf, b=math.nan, c=torch.tensor(2.0))
        case "object":
            run.restore()
            time.sleep(0.3)
            run.checkpoint(lambda: {"path": Path()})


def counted(x, seed, epochs):
    """What `counter` must have recorded."""
    return [{"epoch": e, "total": x * seed * e * (e + 1) // 2} for e in range(1, epochs + 1)]


@workload(metric="loss", goal="minimize")
def greedy(run: Run, claim: str, fits: bool = True) -> None:
    """Runs out of memory unless it is the only one to hold the folder CLAIM. The first holder
    waits for another run to try."""
    try:
        Path(claim).mkdir()
    except FileExistsError:
        Path(f"{claim}.met").touch()
        torch.empty(2**60, dtype=torch.uint8)
    while not Path(f"{claim}.met").exists():
        time.sleep(0.05)
    Path(claim).rmdir()
    if not fits:
        torch.empty(2**60, dtype=torch.uint8)
    run.report(loss=1)


@workload(metric="loss", goal="minimize")
def wave(run: Run, x: float = 0.0, y: float = 0.0) -> None:
    """Its last value is 1 above its best."""
    for epoch in range(1, 11):
        run.report(epoch=epoch, loss=x + y + (epoch + 1) % 2 + run.seed / 100)


@model
def dropper(shape, classes, share: float = 0.5):
    layers = torch.nn.Dropout(share), torch.nn.Linear(math.prod(shape), classes)
    return torch.nn.Sequential(torch.nn.Flatten(), *layers)
