"""Which devices a worker uses, and how many runs each trains at a time."""

import math
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import psutil

from tsgd_sweep import SweepError
from tsgd_sweep.errors import InvalidInput, quoted
from tsgd_workers.messages import Survey

BYTES_PER_RUN = 3 * 2**30
MOST_CPU_SLOTS = 8
GPU_SLOTS = 4
# By default glibc hands each large tensor back to the kernel, which then zeroes small pages for the
# next one. Keep freed memory, and ask for huge pages.
MALLOC = f"glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={2**32}:glibc.malloc.hugetlb=1"


@dataclass(frozen=True)
class Device:
    kind: str  # As torch names it.
    label: str
    slots: int
    plugin_slots: int  # How many of them also take plugins' runs.
    env: dict[str, str]
    precision: str
    note: str = ""


@dataclass(frozen=True)
class Share:
    """Which of several equal parts of this machine a worker has."""

    index: int = 0
    of: int = 1


def choose_devices(
    wanted: str, found: Survey, share: Share, slots: int | None, threads: int | None
) -> list[Device]:
    if not (match := re.fullmatch(r"auto|cpu|cuda(?::(\d+))?", wanted)):
        raise InvalidInput("--device", f"expected auto, cpu, cuda or cuda:N, not {quoted(wanted)}.")
    if wanted == "cpu" or (wanted == "auto" and not found.gpus):
        unused_gpu = wanted == "auto" and shutil.which("nvidia-smi")
        note = f"A GPU may be present, but torch cannot use it: {found.why_no_gpu}"
        return [_cpu(found, share, slots, threads, note if unused_gpu else "")]
    if not found.gpus:
        raise SweepError(
            f"--device {wanted}: torch finds no GPU. {found.why_no_gpu} "
            "To train on the CPU instead, use --device cpu."
        )
    indices = range(len(found.gpus))
    if match[1] is None:
        mine = indices[share.index % len(indices) :: share.of]
        return [_gpu(index, found, share, slots) for index in mine]
    if int(match[1]) not in indices:
        raise InvalidInput("--device", f"the last GPU here is cuda:{indices[-1]}.")
    return [_gpu(int(match[1]), found, share, slots)]


def _cpu(found: Survey, share: Share, slots: int | None, threads: int | None, note: str) -> Device:
    """Runs side by side on few threads each get more done than one run on all of them."""
    cores = max(1, _cores() // share.of)
    # Slurm's 0 stands for all of the node's memory.
    granted = int(os.environ.get("SLURM_MEM_PER_NODE", 0)) * 2**20 or math.inf
    fit = int(min(psutil.virtual_memory().available, granted)) // share.of // BYTES_PER_RUN
    slots = slots or max(1, min(cores // (threads or 1), fit, MOST_CPU_SLOTS))
    threads = threads or max(1, cores // slots)
    counts = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(threads))
    tunables = ":".join(filter(None, [MALLOC, os.environ.get("GLIBC_TUNABLES")]))
    label = f"{_cpu_name()}, {threads} thread{'s' * (threads > 1)} a run"
    return Device(
        "cpu", label, slots, slots, counts | {"GLIBC_TUNABLES": tunables}, found.cpu_precision, note
    )


def _cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    model = info.exists() and re.search(r"^model name\s*: (.+)", info.read_text(), re.MULTILINE)
    return f"CPU ({model[1].strip()})" if model else "CPU"


def _cores() -> int:
    """Physical cores, within what a batch system or a container allows."""
    allowed = [psutil.cpu_count(logical=False) or psutil.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        allowed.append(len(os.sched_getaffinity(0)))
    allowed.append(int(os.environ.get("SLURM_CPUS_ON_NODE", allowed[0])))
    if (limit := Path("/sys/fs/cgroup/cpu.max")).exists():
        quota, period = limit.read_text().split()
        allowed += [] if quota == "max" else [int(quota) // int(period)]
    return min(allowed)


def _gpu(index: int, found: Survey, share: Share, slots: int | None) -> Device:
    # The process sees this GPU alone, so a plugin that asks for "cuda" gets the right one.
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    env = {"CUDA_VISIBLE_DEVICES": visible.split(",")[index] if visible else str(index)}
    gpu = found.gpus[index]
    sharers = math.ceil(share.of / len(found.gpus))
    fit = max(1, min(GPU_SLOTS, gpu.free_bytes // BYTES_PER_RUN) // sharers)
    # Nothing is known of a plugin's memory, so only a user can ask for several at a time.
    return Device(
        "cuda", f"{gpu.name} (cuda:{index})", slots or fit, slots or 1, env, gpu.precision
    )
