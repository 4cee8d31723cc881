"""Errors meant for users. Each says what is wrong, where, and how to fix it."""

import difflib
import reprlib
from collections.abc import Iterable

CAUSE_LENGTH = 500


class SweepError(Exception):
    """An error whose message is all that the user needs."""


class InvalidInput(SweepError):
    def __init__(self, field: str, problem: str) -> None:
        super().__init__(field, problem)

    def __str__(self) -> str:
        return ": ".join(self.args)

    def within(self, parent: str) -> "InvalidInput":
        field, problem = self.args
        return InvalidInput(f"{parent}.{field}", problem)


class Infeasible(InvalidInput):
    """Values that are each allowed, but cannot be trained together."""


class TooLarge(InvalidInput):
    pass


class NotFound(SweepError):
    pass


class Conflict(SweepError):
    """The request does not fit the present state, as with a lease that was lost."""


class Refused(SweepError):
    """The service has refused what a request holds, and would refuse it again."""


class OtherVersion(SweepError):
    """The service is of another version than this worker."""


class Unavailable(SweepError):
    """The service or its database did not answer. The same request may work later."""


def quoted(value: object) -> str:
    """A user's value, cut short enough for a message."""
    short = reprlib.Repr()
    short.maxlevel, short.maxstring = 2, 60
    return short.repr(value)


def cause_of(error: BaseException) -> str:
    """Its type and its whole message, on one line."""
    message = " ".join(str(error).split())
    if len(message) > CAUSE_LENGTH:
        message = f"{message[:CAUSE_LENGTH]}…"
    return f"{type(error).__name__}: {message}" if message else type(error).__name__


def suggest(word: str, known: Iterable[str]) -> str:
    """Advice for an unknown word: the nearest known word, or else a list of them all."""
    names = list(known)
    longer = [name for name in names if name.endswith(f"_{word.lower()}")]
    close = difflib.get_close_matches(word[:100].lower(), names, n=1)
    if len(nearest := close or longer) == 1:
        return f"Did you mean {nearest[0]}?"
    return f"Use one of: {', '.join(names)}." if names else "Remove it."
