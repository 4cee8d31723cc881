"""Takes in the checkpoints and the final weights that workers send. A repeat does no harm."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tsgd_sweep.contract.protocol import Checkpoint
from tsgd_sweep.errors import InvalidInput
from tsgd_sweep.files import digest_of, flush, publish, remove_old_drafts
from tsgd_sweep.service import lifecycle
from tsgd_sweep.service.context import Context, Part
from tsgd_sweep.service.store.tables import RunRow

CHECKPOINTS_KEPT = 2  # The newest may turn out damaged.


class Uploads(Part):
    def __init__(self, shared: Context) -> None:
        super().__init__(shared)
        self.folder = self._settings.home / "uploads"  # Where a file waits until it is whole.
        remove_old_drafts(self.folder)

    def save_checkpoint(
        self, run_id: int, token: str, checkpoint: Checkpoint, upload: Path
    ) -> None:
        with self._receiving(run_id, token, checkpoint.digest, upload) as run:
            if checkpoint.records > run.records:
                raise InvalidInput("records", "report the records before their checkpoint.")
            if checkpoint not in run.checkpoints:
                publish(upload, self._files.checkpoint(run_id, checkpoint.digest))
                # Those listed so far stay on disk too: this transaction may yet fail.
                self._files.keep_only(run_id, [checkpoint, *run.checkpoints])
                run.checkpoints = [checkpoint, *run.checkpoints][:CHECKPOINTS_KEPT]

    def save_weights(self, run_id: int, token: str, digest: str, suffix: str, upload: Path) -> None:
        with self._receiving(run_id, token, digest, upload) as run:
            self._files.keep_weights(run_id, suffix, upload)
            run.has_weights = True

    @contextmanager
    def _receiving(self, run_id: int, token: str, digest: str, upload: Path) -> Iterator[RunRow]:
        if digest_of(upload) != digest:
            raise InvalidInput("digest", "the file arrived damaged. Send it again.")
        flush(upload)  # Before the lock is taken: it is the slow part.
        with self._database.write() as session:
            run = session.get(RunRow, run_id, with_for_update=True)
            if run is None or run.lease_token != token or run.state != "running":
                raise lifecycle.lease_ended(run_id)
            yield run
