"""How a reader has asked to see a sweep."""

from contextlib import suppress
from typing import Annotated

from pydantic import Field

from tsgd_sweep.analysis.results import Results
from tsgd_sweep.analysis.slices import values_of
from tsgd_sweep.contract.metrics import Question
from tsgd_sweep.contract.parameters import Value
from tsgd_sweep.errors import InvalidInput, quoted, suggest


class Reading(Question, frozen=True):
    """What decides the answer."""

    hold: tuple[Annotated[str, Field(max_length=1000)], ...] = Field(
        default=(),
        max_length=100,
        description="NAME=VALUE holds a parameter at a value, and NAME:N at its value number N",
    )

    def of(self, results: Results) -> Results:
        return results.asked(self, dict(_held(results, entry) for entry in self.hold))


class View(Reading, frozen=True):
    smooth: bool = Field(default=False, description="Draw curves as moving averages")
    seeds: bool = Field(default=False, description="Draw each seed's curve in place of the band")
    revision: int | None = Field(default=None, description="A copy that is this new will do")


def _held(results: Results, entry: str) -> tuple[str, Value]:
    spec = results.spec
    name = max(
        (name for name in spec.swept if entry.startswith((f"{name}=", f"{name}:"))),
        key=len,
        default=None,
    )
    if name is None or spec.strategy.is_sampled:
        raise InvalidInput("hold", "expected NAME=VALUE, for a parameter that a grid varies.")
    values, given = values_of(results, name), entry[len(name) + 1 :]
    if entry[len(name)] == ":":
        texts = {str(place): value for place, value in enumerate(values)}
    else:
        # A label is rounded, so it may be another value's exact text, which then wins.
        texts = {results.labels.value(name, v): v for v in values} | {str(v): v for v in values}
        with suppress(ValueError):  # A number can be written in other ways too, as 1e-5 is.
            if given not in texts and float(given) in values:
                given = str(values[values.index(float(given))])
    if given not in texts:
        raise InvalidInput("hold", f"{name} has no value {quoted(given)}. {suggest(given, texts)}")
    return name, texts[given]
