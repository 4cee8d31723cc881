"""A workload's parameter, and how a value that someone typed becomes one of its values."""

import contextlib
import math
import operator
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, FiniteFloat

from tsgd_sweep import limits
from tsgd_sweep.errors import InvalidInput, quoted, suggest

Value = bool | int | FiniteFloat | str | None
Params = dict[str, Value]

# The parameter type of TSGD's γ. It is so near 1 that a log range must sample γ − 1.
Gamma = Annotated[float, Field(ge=1, json_schema_extra={"log_origin": 1})]

# The type of a parameter `dataset`. It is checked at submission, and workers fetch the data.
DatasetName = Annotated[
    str, Field(description="A standard data set, or an added one", json_schema_extra={"data": True})
]

NOTHING = ("", "~", "null", "none")
BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
BOUNDS = {
    "minimum": (operator.ge, "at least"),
    "exclusiveMinimum": (operator.gt, "above"),
    "maximum": (operator.le, "at most"),
    "exclusiveMaximum": (operator.lt, "below"),
}
Bound = Literal["minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum"]


class Parameter(BaseModel, frozen=True):
    type: Literal["boolean", "integer", "number", "string"]
    default: Value = None
    required: bool = False
    nullable: bool = False
    choices: list[Value] | None = None
    aliases: dict[str, str] = {}  # Other spellings of choices.
    is_dataset: bool = False
    bounds: dict[Bound, FiniteFloat] = {}
    log_origin: FiniteFloat = 0
    description: str = ""

    @classmethod
    def from_json_schema(cls, schema: Mapping[str, Any]) -> Self:
        """Raises ValueError for a type that a sweep file cannot hold."""
        options = schema.get("anyOf", [schema])
        (typed,) = (option for option in options if option.get("type") != "null")
        merged = {**typed, **schema}
        return cls(
            type=merged.get("type"),  # type: ignore[arg-type]
            default=merged.get("default"),
            required="default" not in merged,
            nullable=len(options) > 1,
            choices=[merged["const"]] if "const" in merged else merged.get("enum"),
            bounds={key: merged[key] for key in BOUNDS if key in merged},  # type: ignore[misc]
            aliases=merged.get("aliases", {}),
            is_dataset=merged.get("data", False),
            log_origin=merged.get("log_origin", 0),
            description=merged.get("description", ""),
        )

    def parse(self, raw: object, field: str) -> Value:
        """The value that `raw` means. The type is the parameter's, however it was typed."""
        if not isinstance(raw, str):
            raise InvalidInput(field, f"expected a single value, not {quoted(raw)}.")
        text = raw.strip()
        if self.nullable and text.lower() in NOTHING and text not in (self.choices or ()):
            return None
        value = self._convert(text, field)
        if self.choices is not None:
            return self._choose(value, field)
        if isinstance(value, int | float) and not all(
            BOUNDS[kind][0](value, bound) for kind, bound in self.bounds.items()
        ):
            allowed = " and ".join(f"{BOUNDS[kind][1]} {b:.12g}" for kind, b in self.bounds.items())
            raise InvalidInput(field, f"{text[:60]} is out of range. Give a value {allowed}.")
        return value

    def _convert(self, text: str, field: str) -> Value:
        match self.type:
            case "string":
                return parse_text(text, field)
            case "boolean":
                if text.lower() not in BOOLEANS:
                    raise InvalidInput(field, f"expected true or false, not {quoted(text)}.")
                return BOOLEANS[text.lower()]
            case "number":
                return _parse_number(text, field)
            case "integer":
                number = _parse_number(text, field)
                if not number.is_integer() or abs(number) >= 2**53:
                    raise InvalidInput(
                        field, f"expected a whole number below 2^53, not {quoted(text)}."
                    )
                return int(number)

    def _choose(self, value: Value, field: str) -> Value:
        choices = self.choices or []
        if value in choices:
            return value
        by_name = {str(choice).lower(): choice for choice in choices}
        if alias := self.aliases.get(str(value).lower()):
            return alias
        if str(value).lower() not in by_name:
            raise InvalidInput(field, f"{quoted(value)} is unknown. {suggest(str(value), by_name)}")
        return by_name[str(value).lower()]


def one_of(spellings: Mapping[str, Sequence[str]], default: str) -> Any:
    """The field of a `str` that is one of these names, each with its other spellings."""
    aliases: dict[str, Any] = {
        other: name for name, others in spellings.items() for other in others
    }
    return Field(default=default, json_schema_extra={"enum": [*spellings], "aliases": aliases})


def parse_text(text: str, field: str) -> str:
    if len(text) > limits.NAME_LENGTH:
        raise InvalidInput(field, f"too long. Use at most {limits.NAME_LENGTH} characters.")
    if any(char < " " or "\ud800" <= char <= "\udfff" for char in text):
        raise InvalidInput(field, f"{quoted(text)} holds a control character. Remove it.")
    return text


def _parse_number(text: str, field: str) -> float:
    numerator, slash, denominator = text.replace("−", "-").partition("/")
    base, caret, power = numerator.partition("^")
    with contextlib.suppress(ValueError, ArithmeticError):
        number = float(base)
        if caret:  # As in writing, -2^2 is -4.
            number = math.copysign(math.pow(abs(number), float(power)), number)
        number /= float(denominator) if slash else 1
        if math.isfinite(number):
            return number + 0.0  # -0.0 is 0.0
    fix = "Write it like 0.05, 1e-4, 2^-5 or 3/8"
    if "," in text:
        fix += ", and put several values in brackets: [0.05, 0.1]"
    raise InvalidInput(field, f"{quoted(text)} is not a finite number. {fix}.")


def with_defaults(parameters: Mapping[str, Parameter], given: Params) -> Params:
    """Fills in defaults, also where None is given for a parameter that cannot be None."""
    kept = {name for name in given.keys() & parameters.keys() if parameters[name].nullable}
    kept |= {name for name, value in given.items() if value is not None}
    return {
        name: given[name] if name in kept else each.default for name, each in parameters.items()
    }
