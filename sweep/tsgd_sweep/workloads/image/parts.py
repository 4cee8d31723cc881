"""What `image`'s models and optimizers have in common. Each is a part with arguments of its own,
which is built in or comes from a plugin, and is chosen by the parameter that its kind names."""

from collections.abc import Iterable, Mapping
from typing import Any

from tsgd_sweep.contract.parameters import Parameter, Params, with_defaults
from tsgd_sweep.contract.schemas import TORCHVISION, PartKind, PartSchema, part_key
from tsgd_sweep.errors import InvalidInput, quoted, suggest
from tsgd_sweep.workloads.conditions import Condition
from tsgd_sweep.workloads.image.models import PAPER_MODELS, TORCHVISION_MODELS
from tsgd_sweep.workloads.image.optimizers import OPTIMIZERS

# The parts that need no more than `image` itself. No plugin may take one of their names.
OWN_PARTS: dict[PartKind, dict[str, PartSchema]] = {"model": PAPER_MODELS, "optimizer": OPTIMIZERS}

_ADVICE = {
    "lr": "lr is TSGD's lower rate. For the others, set learning_rate. ",
    "ur": "ur is TSGD's upper rate. For the others, set learning_rate. ",
    "weights": "Only torchvision's models have them, such as torchvision.resnet18. ",
} | dict.fromkeys(
    ("learning_rate", "schedule", "warmup"),
    "TSGD's rate falls from ur to lr. For a constant one, make them equal. ",
)


def known_part(kind: PartKind, typed: str, plugins: Mapping[str, PartSchema]) -> PartSchema | None:
    name = typed.lower()
    found = OWN_PARTS[kind].get(name) or plugins.get(part_key(kind, name))
    found = found or TORCHVISION_MODELS.get(name.removeprefix(TORCHVISION))
    return found if found and found.kind == kind else None


def find_part(kind: PartKind, typed: str, plugins: Mapping[str, PartSchema]) -> PartSchema:
    if found := known_part(kind, typed, plugins):
        return found
    listed = [*OWN_PARTS[kind], *(part.name for part in plugins.values() if part.kind == kind)]
    unlisted = [name for name, part in TORCHVISION_MODELS.items() if part.kind == kind]
    fix = suggest(typed, [*listed, *unlisted])
    if unlisted and not fix.endswith("?"):
        fix = f"Use {', '.join(listed)}, or torchvision's name."
    raise InvalidInput(
        f"parameters.{kind}",
        f"{quoted(typed)} is unknown. {fix} "
        "For your own, first start: tsgd-sweep worker --plugin FILE",
    )


def shared_parameters(parts: Iterable[PartSchema]) -> dict[str, Parameter]:
    """The arguments of all these parts as a sweep's parameters. Each part has its own defaults,
    and checks a value for itself."""
    by_name: dict[str, list[Parameter]] = {}
    for schema in parts:
        for name, parameter in schema.parameters.items():
            unset = {"default": None, "required": False, "nullable": True}
            by_name.setdefault(name, []).append(parameter.model_copy(update=unset))
    return {name: _covering(parameters) for name, parameters in by_name.items()}


def _covering(parameters: list[Parameter]) -> Parameter:
    first = parameters[0]
    if all(other == first for other in parameters):
        return first
    types = {parameter.type for parameter in parameters}
    wider: Any = "number" if types == {"integer", "number"} else "string"
    return Parameter(
        type=first.type if len(types) == 1 else wider,
        nullable=True,
        log_origin=max(parameter.log_origin for parameter in parameters),
        description=first.description,
    )


def conditions_of(names: Iterable[str], parts: Iterable[PartSchema]) -> dict[str, Condition]:
    """With which of the built-in parts and of `parts` each of these arguments applies."""
    known = [*PAPER_MODELS.values(), *OPTIMIZERS.values(), *parts]

    def condition(name: str) -> Condition:
        users = [part for part in known if name in part.parameters]
        kind = users[0].kind if users else "model"
        advice = f"{_ADVICE.get(name, '')}To give each {kind} values of its own, use variants."
        return Condition(kind, {part.name: part for part in users if part.kind == kind}, advice)

    return {name: condition(name) for name in names}


def arguments_for(schema: PartSchema, given: Params) -> Params:
    """The part's own values, each checked as that part defines it."""
    arguments = with_defaults(schema.parameters, given)
    for name, parameter in schema.parameters.items():
        if given.get(name) is not None:
            arguments[name] = parameter.parse(str(given[name]), f"parameters.{name}")
        elif parameter.required:
            raise InvalidInput(f"parameters.{name}", "it has no default. Give it a value.")
    return arguments
