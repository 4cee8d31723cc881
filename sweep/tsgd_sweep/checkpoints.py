"""Where the service keeps checkpoints: a folder for each run, a file for each digest."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from tsgd_sweep.errors import NotFound
from tsgd_sweep.protocol import Checkpoint


class CheckpointFiles:
    def __init__(self, home: Path) -> None:
        self._root = home / "checkpoints"

    def folder(self, run_id: int) -> Path:
        return self._root / str(run_id)

    def path(self, run_id: int, digest: str) -> Path:
        return self.folder(run_id) / f"{digest}.pt"

    def find(self, run_id: int, digest: str) -> Path:
        if not self.path(run_id, digest).is_file():
            raise NotFound(f"Run {run_id} has no checkpoint {digest[:12]}.")
        return self.path(run_id, digest)

    def keep_only(self, run_id: int, kept: Iterable[Checkpoint]) -> None:
        wanted = {self.path(run_id, checkpoint.digest) for checkpoint in kept}
        for path in set(self.folder(run_id).glob("*.pt")) - wanted:
            path.unlink(missing_ok=True)

    def run_ids(self) -> list[int]:
        return [int(path.name) for path in self._root.glob("*") if path.name.isdecimal()]

    def remove(self, run_id: int) -> None:
        shutil.rmtree(self.folder(run_id), ignore_errors=True)
