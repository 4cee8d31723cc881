"""Where the service keeps runs' checkpoints, each named by its digest, and their final weights."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from tsgd_sweep.errors import NotFound
from tsgd_sweep.protocol import Checkpoint


class RunFiles:
    def __init__(self, home: Path, store_id: str) -> None:
        # One home can serve several databases in turn, and each has its own run 1.
        self._checkpoints = home / "checkpoints" / store_id
        self._weights = home / "weights" / store_id

    def checkpoint(self, run_id: int, digest: str) -> Path:
        return self._checkpoints / str(run_id) / f"{digest}.pt"

    def weights(self, run_id: int) -> Path:
        return self._weights / f"{run_id}.pt"

    def find_checkpoint(self, run_id: int, digest: str) -> Path:
        if not (path := self.checkpoint(run_id, digest)).is_file():
            raise NotFound(f"Run {run_id} has no checkpoint {digest[:12]}.")
        return path

    def find_weights(self, run_id: int) -> Path:
        if not (path := self.weights(run_id)).is_file():
            raise NotFound(f"Run {run_id} kept no weights. A sweep with 'keep_weights: true' does.")
        return path

    def keep_only(self, run_id: int, kept: Iterable[Checkpoint]) -> None:
        wanted = {self.checkpoint(run_id, checkpoint.digest) for checkpoint in kept}
        for path in set(self._checkpoints.glob(f"{run_id}/*.pt")) - wanted:
            path.unlink(missing_ok=True)

    def runs_with_checkpoints(self) -> list[int]:
        return [int(path.name) for path in self._checkpoints.glob("*") if path.name.isdecimal()]

    def remove_checkpoints(self, run_id: int) -> None:
        shutil.rmtree(self._checkpoints / str(run_id), ignore_errors=True)
