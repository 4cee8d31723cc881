"""What a workload is handed."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsFloat

from tsgd_sweep.contract.metrics import Record

if TYPE_CHECKING:
    from tsgd_sweep.data.arrays import Data

State = Mapping[str, Any]


class Diverged(Exception):
    """Ends a run as `diverged`, which is a result and is never retried."""


class Run:
    """What a workload is handed. Make one yourself to call a workload outside any sweep."""

    def __init__(self, seed: int = 1, device: str = "cpu", dataset_file: Path | None = None):
        self.seed = seed
        self.device = device
        self.dataset_file = dataset_file
        # What `precision: auto` means in this run's sweep. None leaves it to the device.
        self.auto_precision: str | None = None
        # About how many runs with the same model and batch size this device has ahead, with
        # this one. It decides whether compiling is worth the wait.
        self.runs_alike = 1
        self.history: list[Record] = []
        self.details: dict[str, str] = {}

    def data(self, dataset: str) -> "Data":
        """The arrays of the data set that this run's `dataset` parameter names."""
        from tsgd_sweep.data.loading import load  # Late: it brings NumPy.

        return load(dataset, self.dataset_file)

    def report(self, **metrics: SupportsFloat) -> None:
        """Add a point to the curves. A non-finite `loss` or `*_loss` ends the run as diverged."""
        record = {name: _number(name, value) for name, value in metrics.items()}
        self._add(record)
        for name, value in record.items():
            if value is None and (name == "loss" or name.endswith("_loss")):
                raise Diverged(f"{name} is not finite")

    def progress(self, fraction: float) -> None:
        """Say how much of the run is done, for the time left. It also shows that it is alive."""

    def describe(self, **details: str) -> None:
        """Record how the run is being trained, such as its precision."""
        self.details.update(details)

    def restore(self) -> State | None:
        """The state of this run's last checkpoint, if an earlier attempt left one."""
        return None

    def checkpoint(self, state: Callable[[], State | None]) -> None:
        """Mark a point from which the run could resume. `state` is called only when one is due,
        and may return None to go without."""

    def keep(self, weights: Callable[[], State]) -> None:
        """Offer the final weights. `weights` is called only in a sweep with `keep_weights`."""

    def keep_file(self, write: Callable[[Path], object], suffix: str) -> None:
        """As `keep`, for any format: `write` gets a path, and the download ends in `suffix`."""

    def _add(self, record: Record) -> None:
        self.history.append(record)


def _number(name: str, value: SupportsFloat) -> int | float | None:
    if not isinstance(value, SupportsFloat):
        raise TypeError(f"run.report() takes numbers, but {name} is a {type(value).__name__}")
    if type(value) is int and abs(value) < 2**53:
        return value
    number = float(value)
    return number if math.isfinite(number) else None
