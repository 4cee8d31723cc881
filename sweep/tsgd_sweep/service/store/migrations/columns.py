"""A short way for migrations to list columns."""

from typing import Any

import sqlalchemy as sa


def columns(kind: type[sa.types.TypeEngine[Any]], names: str) -> list[sa.Column[Any]]:
    """One of this type for each name. A name that ends in `?` can be null."""
    return [sa.Column(n.rstrip("?"), kind, nullable=n.endswith("?")) for n in names.split()]
