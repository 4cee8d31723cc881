"""What a sweep's first runs have fixed for all the others, beyond its spec."""

import uuid

from pydantic import BaseModel, Field

from tsgd_sweep.contract.schemas import is_published


class Pins(BaseModel, frozen=True):
    precision: str | None = None  # What `auto` stands for.
    # What runs with `auto` have had. A model that cannot use the pinned one falls back to fp32.
    precisions_used: list[str] = []
    # The digests of local modules that were imported by a computed name, and so are not part of
    # the plugin's version.
    imports: dict[str, str] = {}
    weights: dict[str, str] = {}  # The digest of each file of pretrained weights.
    # Tells this sweep from all others, and from itself before it took new code.
    key: str = Field(default_factory=lambda: uuid.uuid4().hex)
    runs_of_unknown_code: int = 0

    @property
    def code_is_known(self) -> bool:
        """Whether the spec says all about the code and the first weights that its runs had."""
        published = all(is_published(*file) for file in self.weights.items())
        return published and not self.imports and not self.runs_of_unknown_code
