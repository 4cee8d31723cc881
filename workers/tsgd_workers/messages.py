"""What a worker and its child processes say to each other."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import EntryPoint
from pathlib import Path
from typing import Literal

from tsgd_sweep.authoring.decorators import PLUGIN_GROUP
from tsgd_sweep.contract.metrics import Record
from tsgd_sweep.contract.protocol import Checkpoint, Claim, Outcome


@dataclass(frozen=True)
class Source:
    """A plugin: a file that the command line names, or an installed entry point."""

    name: str
    place: str  # The file's path, or the entry point's `module:attribute`.
    is_file: bool

    @property
    def entry_point(self) -> EntryPoint:
        return EntryPoint(self.name, self.place, PLUGIN_GROUP)

    def folder(self, home: Path) -> Path:
        return home / "code" / hashlib.sha256(os.fsencode(self.place)).hexdigest()[:16]


@dataclass(frozen=True)
class Ask:
    """Asks a process to call a function of `survey`, and to answer with its result or error."""

    question: Literal["machine", "gpu", "compiler", "fast_path", "seconds_per_epoch"]
    arguments: tuple[object, ...] = ()


@dataclass(frozen=True)
class Load:
    """Asks a process to import a plugin. It answers with the `Version` or an error, then with the
    reason why it cannot be forked. If that is empty, it goes on as a fork server."""

    source: Source
    folder: Path  # Of a kept version; or a draft, which becomes the version that is on disk now.
    is_draft: bool = False


@dataclass(frozen=True)
class Train:
    """Asks a process to train the jobs that arrive on its connections. With `plugins`, it trains
    one job. Without, it never loads users' code."""

    device: str
    plugins: tuple[Load, ...] = ()


Task = Ask | Load | Train


@dataclass(frozen=True)
class Launch:
    """A request to a fork server. The file descriptors follow it."""

    task: Task
    env: Mapping[str, str]
    connections: int
    has_output: bool


@dataclass(frozen=True)
class Machine:
    cpu_precisions: tuple[str, ...] = ("fp32",)  # Those that it has in hardware, fastest first.
    gpus: int = 0
    why_no_gpu: str = ""


@dataclass(frozen=True)
class Gpu:
    name: str
    free_bytes: int = 0
    precisions: tuple[str, ...] = ("fp32",)
    problem: str = ""  # Why it cannot train, and how to fix that.
    is_full: bool = False


@dataclass(frozen=True)
class Job:
    claim: Claim
    folder: Path  # Where checkpoints wait for their upload.
    dataset_file: Path | None = None
    resume: "Saved | None" = None


@dataclass(frozen=True)
class Stop:
    save: bool


@dataclass(frozen=True)
class Update:
    record: Record | None = None
    progress: float | None = None
    details: dict[str, str] | None = None
    log: str | None = None
    imports: dict[str, str] | None = None


@dataclass(frozen=True)
class Saved:
    path: Path
    checkpoint: Checkpoint


@dataclass(frozen=True)
class Kept:
    """A run's final weights."""

    path: Path
    digest: str


@dataclass(frozen=True)
class Ended:
    outcome: Outcome
    cause: str | None = None
    error: str | None = None  # The cause in full, with a traceback or the threads' stacks.
    # Set if the process cannot go on: it ran out of memory, it crashed or lost its CUDA context,
    # or this run will not leave it.
    fault: Literal["memory", "process", "stuck"] | None = None


@dataclass(frozen=True)
class Sent:
    """A message from a trainer, with the lease token of the attempt that it belongs to."""

    token: str
    message: Update | Saved | Kept | Ended
