"""One contender's turn, in a process of its own: start, warm up, then the timed sweep."""

import importlib.util
import json
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from tsgd_sweep.workloads.image.parameters import ImageRun


def make(stack: ExitStack, name: str, file: Path, device: str):
    kind, _, slots = name.partition(":")
    if kind == "product":
        from benchmarks.product import Served, Unserved

        if not importlib.util.find_spec("sqlalchemy") or not importlib.util.find_spec("fastapi"):
            print("The service's libraries are missing: timing the worker alone.", file=sys.stderr)
            return stack.enter_context(Unserved(file, device, int(slots) if slots else None))
        options = [f"--slots={slots}"] if slots else []
        return stack.enter_context(Served(file.parents[1], device, *options))
    from benchmarks.baselines import HandTuned, Usual

    return Usual(file, device) if kind == "usual" else HandTuned(file, device, kind == "compiled")


def main(turn: dict) -> None:
    warm_up, params = (ImageRun(**turn[key]) for key in ("warm_up", "params"))
    with ExitStack() as stack:
        contender = make(stack, turn["name"], Path(turn["file"]), turn["device"])
        if turn["name"].startswith("product"):
            contender.warm_up(params, turn["slots"])
        else:
            contender.sweep(warm_up, [1])
        ready_at = time.time()
        accuracies = contender.sweep(params, list(range(1, turn["runs"] + 1)))
        timing = {"ready_at": ready_at, "seconds": time.time() - ready_at, "accuracies": accuracies}
    Path(turn["result"]).write_text(json.dumps(timing))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
