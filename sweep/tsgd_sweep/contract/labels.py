"""How a sweep’s parameters and results are written, the same in pages, figures and terminals."""

import math
from collections.abc import Iterable
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal
from fractions import Fraction
from typing import Literal

from pydantic import BaseModel, Field

from tsgd_sweep.contract.metrics import Kind, KindName, kind_of
from tsgd_sweep.contract.parameters import Params, Value

MISSING = "–"
Rounding = Literal["nearest", "down", "up"]
ROUNDINGS = {"nearest": ROUND_HALF_EVEN, "down": ROUND_FLOOR, "up": ROUND_CEILING}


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

    def result(self, number: float | None, metric: str, margin: float | None = None) -> str:
        """With a `margin`, down to the second digit of that."""
        if number is None:
            return MISSING
        if (kind := self.kind(metric)).is_percent and abs(number) <= kind.bounds[1]:
            return f"{number:.2%}"
        if not margin or not number or math.isinf(margin):
            return _digits(number, 6)
        digits = math.floor(math.log10(abs(number))) - math.floor(math.log10(margin)) + 2
        return _digits(number, min(max(digits, 2), 12), zeros=True)

    def change(self, number: float, metric: str, rounding: Rounding = "nearest") -> str:
        """A bound is rounded outwards, so that it stays true."""
        is_percent = self.kind(metric).is_percent
        exact = Decimal(f"{100 * number if is_percent else number:.12g}")
        place = -2 if is_percent and abs(exact) < 10**9 else exact.adjusted() - 2
        rounded = float(exact.quantize(Decimal(f"1e{place}"), ROUNDINGS[rounding]))
        return f"{rounded:.2f} points" if is_percent else _digits(rounded, 3)


def _digits(number: float, count: int, zeros: bool = False) -> str:
    """With this many significant digits, and more where that avoids an exponent."""
    if 10 ** (count - 1) <= abs(number) < 1e12:
        return f"{number:,.0f}"
    return f"{number:{'#' if zeros else ''},.{count}g}"
