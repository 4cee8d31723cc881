"""Collects what a trainer process prints, be it from Python, from C or from a child of its own."""

import codecs
import os
import re
import select
import threading

from tsgd_sweep import limits

HEAD = limits.LOG_LENGTH // 5  # Of a longer log, the start and the end are kept.
GAP = "\n[… left out …]\n"
TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Output:
    def __init__(self) -> None:
        self._source, self.sink = os.pipe()
        os.set_blocking(self._source, False)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._lock = threading.Lock()
        self._text, self._changed, self._ended = "", False, False
        # So that the trainer never waits for a worker that is waiting for the service.
        threading.Thread(target=self._keep_reading, daemon=True).start()

    def news(self) -> str | None:
        """All that was printed since `clear`, if any of it is new."""
        with self._lock:
            self._read()
            changed, self._changed = self._changed, False
            return self._text if changed else None

    def clear(self) -> None:
        with self._lock:
            self._read()
            self._text, self._changed = "", False

    def _keep_reading(self) -> None:
        waiting = select.poll()
        waiting.register(self._source)
        while not self._ended:
            waiting.poll()
            with self._lock:
                self._read()
        os.close(self._source)

    def _read(self) -> None:
        try:
            chunk = b"" if self._ended else os.read(self._source, 2**20)
        except BlockingIOError:
            return
        if not chunk:
            self._ended = True
            return
        before, newline, line = self._text.rpartition("\n")
        added = TERMINAL_CODES.sub("", line + self._decoder.decode(chunk)).split("\n")
        # A progress bar writes its line again and again. Only the last form is kept.
        lines = (each[each.rstrip("\r").rfind("\r") + 1 :] for each in added)
        text = before + newline + "\n".join(lines).replace("\r\n", "\n")
        if len(text) > limits.LOG_LENGTH:
            text = text[:HEAD] + GAP + text[HEAD + len(GAP) - limits.LOG_LENGTH :]
        self._text, self._changed = text, True
