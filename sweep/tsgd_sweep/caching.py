"""A bounded cache of things that their users fill in."""

import functools
from collections.abc import Callable, Hashable
from typing import TypeVar

T = TypeVar("T")


def one_per_key(new: Callable[[], T], size: int) -> Callable[[Hashable], T]:
    """For each key its own `new()`, kept while the key is among the `size` last used."""
    return functools.lru_cache(maxsize=size)(lambda _key: new())
