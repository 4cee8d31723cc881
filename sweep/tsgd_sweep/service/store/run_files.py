"""Where the service keeps runs' checkpoints, each named by its digest, and their final weights."""

import re
import shutil
import zipfile
from collections.abc import Iterable, Iterator, Set
from pathlib import Path

from tsgd_sweep.contract.protocol import Checkpoint
from tsgd_sweep.errors import NotFound
from tsgd_sweep.files import publish


def model_in(bundle: Path) -> tuple[str, Iterator[bytes]]:
    """The suffix and the content of a bundle's model."""
    try:
        with zipfile.ZipFile(bundle) as archive:
            name = archive.namelist()[0]
            model = archive.open(name)  # It keeps the file open until it is closed itself.
    except (zipfile.BadZipFile, IndexError):
        raise NotFound("The run's file is no zip with a model in it. Ask for all=true.") from None

    def chunks() -> Iterator[bytes]:
        with model:
            while chunk := model.read(2**20):
                yield chunk

    return re.sub(r"[^\w.]", "", Path(name).suffix, flags=re.ASCII), chunks()


class RunFiles:
    def __init__(self, home: Path, store_id: str) -> None:
        # One home can serve several databases in turn, and each has its own run 1.
        self._checkpoints = home / "checkpoints" / store_id
        self._weights = home / "weights" / store_id

    def checkpoint(self, run_id: int, digest: str) -> Path:
        return self._checkpoints / str(run_id) / f"{digest}.pt"

    def keep_weights(self, run_id: int, suffix: str, upload: Path) -> None:
        publish(upload, self._weights / f"{run_id}{suffix}")

    def remove_weights(self, run_ids: Set[int]) -> None:
        for path in self._weights.glob("*") if run_ids else ():
            if path.stem.isdecimal() and int(path.stem) in run_ids:
                path.unlink(missing_ok=True)

    def find_checkpoint(self, run_id: int, digest: str) -> Path:
        if not (path := self.checkpoint(run_id, digest)).is_file():
            raise NotFound(f"Run {run_id} has no checkpoint {digest[:12]}.")
        return path

    def find_weights(self, run_id: int) -> Path:
        found = self._weights.glob(f"{run_id}.*")
        if not (path := max(found, key=lambda path: path.stat().st_mtime, default=None)):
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
