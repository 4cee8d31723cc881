"""Runs share a GPU, but they all pause while a graph is captured or a step is timed."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Called again and again during a wait, so that the run shows that it is alive and hears of a
# request to stop. It ends the wait by raising.
Waiting = Callable[[], None]
POLL_SECONDS = 0.1


class Gate:
    """A reader-writer lock whose readers stay in for hours, and step aside when asked."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._sharing: set[int] = set()
        self._wanting_it_alone = 0
        self._alone = threading.Lock()

    @contextmanager
    def shared(self, waiting: Waiting) -> Iterator[None]:
        self._enter(waiting)
        try:
            yield
        finally:
            self._leave()

    def step_aside(self, waiting: Waiting) -> None:
        """Call often while inside `shared`. It costs nothing unless someone waits."""
        if self._wanting_it_alone and threading.get_ident() in self._sharing:
            self._leave()
            self._enter(waiting)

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

    def _enter(self, waiting: Waiting) -> None:
        while True:
            with self._changed:
                if self._changed.wait_for(lambda: not self._wanting_it_alone, POLL_SECONDS):
                    self._sharing.add(threading.get_ident())
                    return
            waiting()

    def _leave(self) -> None:
        with self._changed:
            self._sharing.discard(threading.get_ident())
            self._changed.notify_all()


gate = Gate()
