"""The one way to say that a parameter applies only with some values of another."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from tsgd_sweep.contract.parameters import Value
from tsgd_sweep.errors import InvalidInput


class Condition(NamedTuple):
    deciding: str  # The other parameter.
    values: Collection[Value]
    advice: str = ""


def unused(
    conditions: Mapping[str, Condition], values: Callable[[str], Iterable[Value]]
) -> set[str]:
    """The parameters that apply with none of the `values` that their deciding parameter has."""
    return {
        name
        for name, each in conditions.items()
        if not any(value in each.values for value in values(each.deciding))
    }


def refuse_unused(
    given: Iterable[str],
    conditions: Mapping[str, Condition],
    values: Callable[[str], Iterable[Value]],
) -> None:
    for name in sorted(unused(conditions, values).intersection(given)):
        deciding, users, advice = conditions[name]
        present = " or ".join(map(str, dict.fromkeys(values(deciding))))
        unlike = f", unlike {', '.join(map(str, users))}" if users else ""
        problem = f"{present} does not use it{unlike}. {advice}"
        raise InvalidInput(f"parameters.{name}", problem.strip())
