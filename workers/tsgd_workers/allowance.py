"""The cores and the memory that this process may use, under a container or a batch system too."""

import os
from collections.abc import Iterator
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUP = Path("/proc/self/cgroup")


def cores() -> int:
    """Physical ones."""
    allowed = [psutil.cpu_count(logical=False) or psutil.cpu_count() or 1]
    allowed.append(len(os.sched_getaffinity(0)))
    allowed.append(int(os.environ.get("SLURM_CPUS_ON_NODE", allowed[0])))
    allowed += [max(1, int(quota) // int(period)) for quota, period in _cgroup_limits("cpu.max")]
    return min(allowed)


def free_bytes() -> int:
    # Slurm gives megabytes, and its 0 stands for all of the node's memory.
    cpus = int(os.environ.get("SLURM_CPUS_ON_NODE", 1))
    megabytes = int(os.environ.get("SLURM_MEM_PER_NODE", 0))
    megabytes = megabytes or cpus * int(os.environ.get("SLURM_MEM_PER_CPU", 0))
    allowed = [psutil.virtual_memory().available, megabytes * 2**20]
    return min(filter(None, allowed + [int(most) for (most,) in _cgroup_limits("memory.max")]))


def _cgroup_limits(name: str) -> Iterator[list[str]]:
    """Those that are set on this process's cgroup (version 2) or on any above it."""
    own = Path(OWN_CGROUP.read_text().partition("0::/")[2].strip())
    for group in (own, *own.parents):
        if (file := CGROUPS / group / name).exists() and "max" not in (text := file.read_text()):
            yield text.split()
