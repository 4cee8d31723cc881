"""A stand-in for CUDA, on which a subprocess runs torch's GPU code with no GPU. See README.md."""

import ctypes
import mmap
import os
from pathlib import Path

import psutil

from tests.support.nocard.library import HERE, library


class Card(ctypes.Structure):
    """A card's settings. README.md explains each."""

    _fields_ = (
        *((name, ctypes.c_double) for name in ("capability", "replay_seconds", "launch_seconds")),
        *((name, ctypes.c_int64) for name in ("memory", "streams", "full", "lost")),
    )

    def __init__(self, **settings):
        super().__init__(**{"capability": 9.0, "memory": 80 * 2**30, "streams": 4} | settings)


class Usage(ctypes.Structure):
    """What one process holds and has done on one card."""

    _fields_ = tuple(
        (name, ctypes.c_int64)
        for name in (
            "memory",
            "launches",
            "replays",
            "waits",
            "graphs",
            "most_queued",
            "broken_rules",
        )
    )


def environment(folder, *cards):
    """The variables to add to a subprocess's environment, for a machine with these cards.

    The default is one `Card()`. The machine's state is kept in `folder`.
    """
    built, cards = library(), cards or [Card()]
    for index, each in enumerate(cards):
        Path(folder, str(index), "processes").mkdir(parents=True)
        Path(folder, str(index), "card").write_bytes(each)
    return {
        "NOCARD_FOLDER": str(folder),
        "CUDA_VISIBLE_DEVICES": ",".join(map(str, range(len(cards)))),
        "LD_PRELOAD": str(built),
        "PYTHONPATH": _before("PYTHONPATH", HERE / "startup"),
        "TRITON_LIBCUDA_PATH": str(built.parent),
        # What is compiled or tuned here must never be found by a process on a real card.
        "TRITON_HOME": str(built.parent),
        "TORCHINDUCTOR_CACHE_DIR": str(built.parent / "inductor"),
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
    }


def card(folder, index=0):
    """The card's live settings: running processes see a change to them at once."""
    with Path(folder, str(index), "card").open("r+b") as file:
        return Card.from_buffer(mmap.mmap(file.fileno(), 0))


def usage(folder, index=0):
    """A `Usage` for each process id that has had a context on the card."""
    found = {}
    for path in Path(folder, str(index), "processes").iterdir():
        pid = int(path.name)
        found[pid] = Usage.from_buffer_copy(path.read_bytes().ljust(ctypes.sizeof(Usage), b"\0"))
        if not _is_running(pid):
            found[pid].memory = 0
    return found


def _is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _before(variable, folder):
    return os.pathsep.join(filter(None, [str(folder), os.environ.get(variable)]))
