"""Holds what a run has produced until the service has it."""

import logging
import time

from tsgd_sweep import SweepError
from tsgd_sweep.contract.metrics import Record
from tsgd_sweep.contract.protocol import Claim, Report
from tsgd_sweep.errors import Conflict, Refused, Unavailable
from tsgd_workers.link import Link
from tsgd_workers.messages import Ended, Kept, Saved, Update

RECORDS_PER_REPORT = 300
RECORD_SECONDS = 0.3  # The least time between reports,
PROGRESS_SECONDS = 2.0  # and the same while there is only progress to tell.
RETRY_SECONDS = 1.0

log = logging.getLogger(__name__)


class Outbox:
    def __init__(self, link: Link, claim: Claim) -> None:
        self._link = link
        self._claim = claim
        self._sequence = 0
        self._delivered = claim.checkpoints[0].records if claim.checkpoints else 0
        self._records: list[Record] = []
        self._progress: float | None = None
        self.details: dict[str, str] = {}
        self._imports: dict[str, str] = {}
        self._log: str | None = None
        self._log_sent = 0.0
        self._saved: Saved | None = None
        self._kept: Kept | None = None
        self._has_news = False
        self._last_sent = time.monotonic()
        self._ended_at: float | None = None
        self._trouble = ""
        self.lost = False

    def resume_after(self, records: int) -> None:
        """The first report drops the stored records from there on: they are made again."""
        self._delivered = records

    def add(self, message: Update | Saved | Kept) -> None:
        self._has_news = True
        if isinstance(message, Kept):
            self._kept = message
            return
        if isinstance(message, Saved):
            self._discard_checkpoint()
            self._saved = message
            return
        if message.record is not None:
            self._records.append(message.record)
        if message.progress is not None:
            self._progress = message.progress
        if message.log is not None:
            self._log = message.log
        self.details |= message.details or {}
        self._imports |= message.imports or {}

    def discard(self) -> None:
        """Forget all that waits to be sent, so that at least an outcome can be."""
        self._discard_checkpoint()
        self._records, self.details, self._imports = [], {}, {}
        self._log = self._kept = self._progress = None

    def send_if_due(self) -> None:
        pause = RECORD_SECONDS if self._records or self._saved else PROGRESS_SECONDS
        if self._has_news and time.monotonic() - self._last_sent >= pause:
            self.send()

    def send(self, ended: Ended | None = None) -> bool:
        """True once nothing is left to send. On a failure all is kept for the next call, unless
        the service has refused the report itself: that is raised, since a repeat cannot help."""
        if ended and self._ended_at is None:
            self._ended_at = time.monotonic()
        try:
            while not self.lost and (self._saved or len(self._records) > RECORDS_PER_REPORT):
                self._report(None)
                if self._saved and self._saved.checkpoint.records <= self._delivered:
                    self._upload(self._saved)
            if not self.lost and self._kept:
                self._upload_weights(self._kept)
            if not self.lost and (ended or self._has_news):
                self._report(ended)
        except Conflict:
            self.lost = True
        except Refused:
            raise
        except SweepError as error:
            if str(error) != self._trouble:
                log.warning("%s: holding its results. %s", self._claim.label, error)
            self._trouble = str(error)
            self._last_sent = time.monotonic() + RETRY_SECONDS
            return False
        self._last_sent = time.monotonic()
        return True

    def _report(self, ended: Ended | None) -> None:
        self._sequence += 1
        batch = self._records[:RECORDS_PER_REPORT]
        # A log is sent whole, so not with every record.
        with_log = ended or time.monotonic() - self._log_sent >= PROGRESS_SECONDS
        report = Report(
            token=self._claim.token,
            sequence=self._sequence,
            start=self._delivered,
            records=batch,
            progress=self._progress,
            details=self.details,
            log=self._log if with_log else None,
            waited=time.monotonic() - self._ended_at if self._ended_at else 0,
            outcome=ended.outcome if ended else None,
            cause=ended.cause if ended else None,
            error=ended.error if ended else None,
            imports=self._imports,
        )
        self._link.report(self._claim.run_id, report)
        self._delivered += len(batch)
        del self._records[: len(batch)]
        if report.log is not None:
            self._log, self._log_sent = None, time.monotonic()
        self._has_news = bool(self._records) or self._log is not None

    def _upload(self, saved: Saved) -> None:
        """A checkpoint that cannot be stored must not hold up the run. The last one stays."""
        try:
            self._link.upload(self._claim, saved)
        except Conflict:
            raise
        except (SweepError, OSError) as error:
            log.warning("%s: its checkpoint was not stored. %s", self._claim.label, error)
            self.add(Update(details={"checkpoint": f"not stored: {error}"}))
        else:
            if "checkpoint" in self.details:
                self.add(Update(details={"checkpoint": "stored"}))
        self._discard_checkpoint()

    def _upload_weights(self, kept: Kept) -> None:
        """Weights cannot be made again, so the run stays open until they are stored."""
        try:
            self._link.upload(self._claim, kept)
        except Unavailable as error:
            self.details["weights"] = f"waiting to be stored: {error}"
            self._report(None)
            raise
        except Conflict:
            raise
        except (SweepError, OSError) as error:
            self.details["weights"] = f"not stored: {error}"
        else:
            self.details["weights"] = "stored"
        self._kept = None

    def _discard_checkpoint(self) -> None:
        if self._saved:
            self._saved.path.unlink(missing_ok=True)
        self._saved = None
