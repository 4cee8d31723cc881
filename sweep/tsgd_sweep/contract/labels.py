"""How a sweep’s parameters and results are written, the same in pages, figures and terminals."""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Literal

from pydantic import BaseModel, Field

from tsgd_sweep.contract.metrics import Kind, KindName, kind_of
from tsgd_sweep.contract.parameters import Params, Value

MISSING = "–"


def gamma_text(number: float) -> str:
    """Writes γ with four digits of γ − 1, which is what tells one γ from another."""
    if not 1 < number < 2:
        return f"{number:.5g}"
    return f"{number:.{3 - math.floor(math.log10(number - 1))}f}"


def share_text(transition: float | None) -> str:
    if transition is None:
        return "never"
    fraction = Fraction(transition).limit_denominator(16)
    exact = fraction.denominator in (1, 2, 3, 4, 8, 16) and math.isclose(fraction, transition)
    return str(fraction) if exact else f"{transition:.3g}"


FORMATS = {"gamma": gamma_text, "share": share_text}
Format = Literal["gamma", "share"]


class Labels(BaseModel, frozen=True):
    symbols: dict[str, str] = Field(default={}, description="For parameters that have one")
    formats: dict[str, Format] = {}
    twins: dict[str, str] = Field(default={}, description="Parameters that are shown together")
    kinds: dict[str, KindName] = Field(default={}, description="Of the metrics that declare one")

    def name(self, parameter: str) -> str:
        return self.symbols.get(parameter, parameter)

    def value(self, parameter: str, given: Value, digits: int = 6) -> str:
        if given is None or isinstance(given, bool):
            return str(given).lower()
        if not isinstance(given, float):
            return str(given)
        if parameter in self.formats:
            return FORMATS[self.formats[parameter]](given)
        fraction, power = math.frexp(given)
        return (
            f"2^{power - 1}" if fraction == 0.5 and not -2 <= power <= 11 else f"{given:.{digits}g}"
        )

    def level(self, parameter: str, params: Params, digits: int = 6) -> str:
        """A swept value, with its twin's if `params` has that."""
        text, twin = self.value(parameter, params[parameter], digits), self.twins.get(parameter)
        if params[parameter] is None or twin is None or twin not in params:
            return text
        other = share_text(None) if params[twin] is None else self.value(twin, params[twin])
        return f"{text} ({self.name(twin)} {other})"

    def settings(self, chosen: Iterable[str], params: Params) -> str:
        return ", ".join(f"{self.name(key)} = {self.level(key, params)}" for key in chosen)

    def kind(self, metric: str) -> Kind:
        return kind_of(metric, self.kinds)

    def result(self, number: float | None, metric: str) -> str:
        if number is None:
            return MISSING
        is_percent = (kind := self.kind(metric)).is_percent and abs(number) <= kind.bounds[1]
        return f"{number:.2%}" if is_percent else f"{number:.4g}"

    def change(self, number: float, metric: str) -> str:
        return f"{100 * number:.2f} points" if self.kind(metric).is_percent else f"{number:.3g}"
