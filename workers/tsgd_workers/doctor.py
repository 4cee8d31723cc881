"""Checks whether this machine's devices can train, and how fast."""

import functools
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

from tsgd_sweep import SweepError
from tsgd_workers import allowance
from tsgd_workers.devices import BYTES_PER_RUN, Device, Found, Wanted, find_devices
from tsgd_workers.messages import Ask
from tsgd_workers.processes.handles import Root

# How much is trained to check and to time each kind of device. A CPU takes a second for a batch.
CHECKED_BATCH = {"cpu": 8, "cuda": 128}
TIMED_IMAGES = {"cpu": 384, "cuda": 50_000}


@dataclass(frozen=True)
class Finding:
    subject: str
    # After a warning the machine can train, though not as well as it might.
    state: Literal["ok", "warning", "failed"]
    text: str
    epochs_a_second: float = 0  # Of the paper's run, from all of a device's runs together.


def examine(wanted: Wanted) -> Iterator[Finding]:
    yield _memory()
    try:
        found = find_devices(wanted)
    except SweepError as error:
        yield _driver(is_needed=True)
        yield Finding("Devices", "failed", str(error))
        return
    try:
        if wanted.device != "cpu":
            yield _driver(is_needed=bool(found.machine.gpus))
        yield from _devices(found)
    finally:
        found.root.close()


def _memory() -> Finding:
    free, needed = allowance.free_bytes() / 2**30, BYTES_PER_RUN / 2**30
    if free >= needed:
        return Finding("Memory", "ok", f"{free:.1f} GiB are free.")
    text = f"Only {free:.1f} GiB are free, and the paper's run takes up to {needed:.0f}."
    return Finding("Memory", "warning", f"{text} Close other programs, or raise this job's limit.")


def _driver(is_needed: bool) -> Finding:
    query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    try:
        done = subprocess.run(query, capture_output=True, text=True, timeout=20)
    except (OSError, subprocess.TimeoutExpired) as error:
        fix = "To train on a GPU, install NVIDIA's driver, and for Docker its Container Toolkit."
        cause = "is not on the PATH" if isinstance(error, OSError) else "does not answer"
        return Finding("Driver", "warning" if is_needed else "ok", f"nvidia-smi {cause}. {fix}")
    if done.returncode:
        said = " ".join(f"{done.stdout} {done.stderr}".split())
        fix = "After an update of the driver, restart the machine."
        return Finding("Driver", "warning", f"nvidia-smi says: {said} {fix}")
    return Finding("Driver", "ok", f"NVIDIA {done.stdout.split()[0]}.")


def _devices(found: Found) -> Iterator[Finding]:
    for index, gpu in found.unusable.items():
        state: Literal["warning", "failed"] = "warning" if found.devices else "failed"
        fix = " Stop them: nvidia-smi lists them." if gpu.is_full else ""
        yield Finding(f"{gpu.name} (cuda:{index})", state, gpu.problem + fix)
    if not found.devices:
        return
    if (first := found.devices[0]).note and not found.unusable:
        yield Finding("GPU", "warning", first.note)
    yield _compiler(found.root, first)
    with ThreadPoolExecutor(len(found.devices)) as pool:
        for findings in pool.map(functools.partial(_device, found.root), found.devices):
            yield from findings


def _compiler(root: Root, device: Device) -> Finding:
    try:
        root.ask(Ask("compiler", (device.kind,)), device.env)
    except SweepError as error:
        fix = "Training works without it, more slowly. Install g++ and Python's headers."
        return Finding("Compiler", "warning", f"{error} {fix}")
    return Finding("Compiler", "ok", "torch.compile works.")


def _device(root: Root, device: Device) -> list[Finding]:
    try:
        passed = root.ask(Ask("fast_path", (device.kind, CHECKED_BATCH[device.kind])), device.env)
        text = f"The {passed['path']} path agrees with fp32 in {passed['precision']}."
        checked = Finding(device.label, "ok", text)
    except SweepError as error:
        fix = "Runs will take a slower path. Another release of torch may fix it."
        checked = Finding(device.label, "warning", f"{error} {fix}")
    # A CPU's runs slow each other down, so all are timed together. A GPU finds its number later.
    runs, images = 1 if device.kind == "cuda" else device.slots, TIMED_IMAGES[device.kind]
    timing = Ask("seconds_per_epoch", (device.kind, images))
    try:
        with ThreadPoolExecutor(runs) as pool:
            seconds = max(pool.map(lambda _: root.ask(timing, device.env), range(runs)))
    except SweepError as error:
        fix = "Install torch again, or try another --device."
        return [checked, Finding(device.label, "failed", f"It cannot train. {error} {fix}")]
    text = (
        f"The paper's ResNet18 takes {seconds:,.1f} s an epoch, with {runs} at a time "
        f"(uncompiled, timed on {images:,} made-up images)."
    )
    return [checked, Finding(device.label, "ok", text, runs / seconds)]
