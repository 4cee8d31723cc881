"""Runs share a GPU, but capturing a graph or compiling needs it, and torch, to itself."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Gate:
    """A reader-writer lock whose readers stay in for hours, and step aside when asked."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._sharing = 0
        self._wanting_it_alone = 0
        self._alone = threading.Lock()

    @contextmanager
    def shared(self) -> Iterator[None]:
        self._enter()
        try:
            yield
        finally:
            self._leave()

    def step_aside(self) -> None:
        """Call often while inside `shared`. It costs nothing unless someone waits."""
        if self._wanting_it_alone:
            self._leave()
            self._enter()

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self._changed:
            self._wanting_it_alone += 1
            self._changed.wait_for(lambda: not self._sharing)
        try:
            with self._alone:
                yield
        finally:
            with self._changed:
                self._wanting_it_alone -= 1
                self._changed.notify_all()

    def _enter(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._wanting_it_alone)
            self._sharing += 1

    def _leave(self) -> None:
        with self._changed:
            self._sharing -= 1
            self._changed.notify_all()
