"""Which devices a worker uses, and how many runs each trains at a time."""

import math
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from tsgd_sweep import SweepError
from tsgd_sweep.errors import InvalidInput, quoted
from tsgd_workers import allowance
from tsgd_workers.messages import Ask, Gpu, Machine
from tsgd_workers.processes.handles import Root

BYTES_PER_RUN = 3 * 2**30
MOST_SLOTS = 8  # Unless the user asks for more.
MOST_GPU_SLOTS = 16  # torch has 32 streams, and a slot needs one to train and one to compile.
# By default glibc hands each large tensor back to the kernel, which then zeroes small pages for the
# next one. Keep freed memory, and ask for huge pages.
MALLOC = f"glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={2**32}:glibc.malloc.hugetlb=1"


@dataclass(frozen=True)
class Device:
    kind: str  # As torch names it.
    card: str
    label: str
    slots: int
    plugin_slots: int  # How many of them take more than the paper's models.
    precisions: tuple[str, ...]  # Fastest first.
    env: dict[str, str] = field(default_factory=dict)
    is_tuned: bool = False  # Then `slots` is only the most that it may use.
    note: str = ""


@dataclass(frozen=True)
class MachinePart:
    """Which of several equal parts of this machine a worker has."""

    index: int = 0
    of: int = 1


@dataclass(frozen=True)
class Wanted:
    """A worker's options."""

    device: str = "auto"
    slots: int | None = None
    threads: int | None = None
    share: MachinePart = field(default_factory=MachinePart)

    def __post_init__(self) -> None:
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", self.device):
            problem = f"expected auto, cpu, cuda or cuda:N, not {quoted(self.device)}."
            raise InvalidInput("--device", problem)


@dataclass(frozen=True)
class Found:
    root: Root
    devices: list[Device]
    machine: Machine
    unusable: dict[int, Gpu]


def find_devices(wanted: Wanted) -> Found:
    """Start the root process, and ask it what there is. The caller closes it."""
    slots, threads = _divide_cpu(wanted)
    counts = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(threads))
    tunables = ":".join(filter(None, [MALLOC, os.environ.get("GLIBC_TUNABLES")]))
    # A process reads these at its start, before it is known whether `auto` finds a GPU.
    on_cpu = {} if wanted.device.startswith("cuda") else counts | {"GLIBC_TUNABLES": tunables}
    root = Root(on_cpu)
    try:
        machine: Machine = root.ask(Ask("machine", (wanted.device != "cpu",)), {})
        mine = _my_gpus(wanted, machine)
        with ThreadPoolExecutor(len(mine) or 1) as pool:
            gpus = dict(zip(mine, pool.map(lambda i: survey_gpu(root, i), mine), strict=True))
        unusable = {index: gpu for index, gpu in gpus.items() if gpu.problem}
        problems = " ".join(f"{gpu.name} (cuda:{i}): {gpu.problem}" for i, gpu in unusable.items())
        # A full card is waited for.
        if any(gpu.is_full or not gpu.problem for gpu in gpus.values()):
            usable = [index for index in gpus if index not in unusable]
            devices = [gpu_device(index, gpus[index], wanted, machine) for index in usable]
            if on_cpu:
                root.close()
                root = Root({})
            return Found(root, devices, machine, unusable)
        if wanted.device.startswith("cuda"):
            why = problems or f"torch finds no GPU. {machine.why_no_gpu}"
            raise SweepError(
                f"--device {wanted.device}: {why} To train on the CPU instead, use --device cpu."
            )
    except BaseException:
        root.close()
        raise
    has_unused_gpu = wanted.device == "auto" and (problems or shutil.which("nvidia-smi"))
    note = f"A GPU is present, but torch cannot use it. {problems or machine.why_no_gpu}"
    label = f"{(name := _cpu_name())}, {threads} thread{'s' if threads > 1 else ''} a run"
    note = note if has_unused_gpu else ""
    cpu = Device("cpu", name, label, slots, slots, machine.cpu_precisions, note=note)
    return Found(root, [cpu], machine, unusable)


def survey_gpu(root: Root, index: int) -> Gpu:
    try:
        gpu: Gpu = root.ask(Ask("gpu"), _seeing_only(index))
    except SweepError as error:
        return Gpu("A GPU", problem=str(error))
    return gpu


def problem_of(device: Device, root: Root) -> str:
    """Why a device that worked has stopped working. Empty if it still does."""
    if device.kind == "cpu":
        return ""
    gpu: Gpu = root.ask(Ask("gpu"), device.env)
    return "" if gpu.is_full else gpu.problem


def gpu_device(index: int, gpu: Gpu, wanted: Wanted, machine: Machine) -> Device:
    if (wanted.slots or 0) > MOST_GPU_SLOTS:
        raise InvalidInput("--slots", f"a GPU takes at most {MOST_GPU_SLOTS}.")
    sharers = math.ceil(wanted.share.of / machine.gpus)
    fit = max(1, min(MOST_SLOTS, gpu.free_bytes // BYTES_PER_RUN) // sharers)
    return Device(
        "cuda",
        gpu.name,
        f"{gpu.name} (cuda:{index})",
        slots=wanted.slots or fit,
        # Nothing is known of a plugin's memory, so only a user can ask for several at a time.
        plugin_slots=wanted.slots or 1,
        precisions=gpu.precisions,
        env=_seeing_only(index),
        is_tuned=wanted.slots is None,
    )


def _my_gpus(wanted: Wanted, machine: Machine) -> list[int]:
    indices, (_, _, number) = range(machine.gpus), wanted.device.partition(":")
    if not indices:
        return []
    if not number:
        return list(indices[wanted.share.index % len(indices) :: wanted.share.of])
    if int(number) not in indices:
        raise InvalidInput("--device", f"the last GPU here is cuda:{indices[-1]}.")
    return [int(number)]


def _seeing_only(index: int) -> dict[str, str]:
    """The process sees this GPU alone, so a plugin that asks for "cuda" gets the right one."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return {"CUDA_VISIBLE_DEVICES": visible.split(",")[index] if visible else str(index)}


def _divide_cpu(wanted: Wanted) -> tuple[int, int]:
    """Slots, and threads for each. Runs side by side on few threads each get more done than one
    run on all of them."""
    cores = max(1, allowance.cores() // wanted.share.of)
    fit = allowance.free_bytes() // wanted.share.of // BYTES_PER_RUN
    slots = wanted.slots or max(1, min(cores // (wanted.threads or 1), fit, MOST_SLOTS))
    return slots, wanted.threads or max(1, cores // slots)


def _cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    model = info.exists() and re.search(r"^model name\s*: (.+)", info.read_text(), re.MULTILINE)
    return f"CPU ({model[1].strip()})" if model else "CPU"
