"""Fits the arguments of a plugin's models and optimizers in among `image`'s own parameters."""

from dataclasses import replace

from tsgd_sweep.authoring.decorators import Part
from tsgd_sweep.contract.parameters import Parameter
from tsgd_sweep.contract.schemas import PartSchema
from tsgd_sweep.errors import InvalidInput
from tsgd_sweep.workloads.image.optimizers import ARGUMENTS, SCHEDULING, arguments_with
from tsgd_sweep.workloads.image.parameters import IMAGE, RESERVED

# An optimizer may have an argument of its own under a name that the built-in ones use.
TAKEN = {
    "model": RESERVED,
    "optimizer": (RESERVED | IMAGE.parameters.keys()) - (ARGUMENTS.keys() - SCHEDULING.keys()),
}
ALWAYS_BOUNDED = ("learning_rate", "weight_decay")  # They mean the same in every optimizer.


def settled(part: Part, place: str) -> Part:
    """With only the arguments that a sweep sets. A model's that is named like one of training's,
    such as momentum, keeps its default. An optimizer's, such as warmup, would be mistaken for
    training's, so it is refused."""
    schema, own = part.schema, {}
    for name, parameter in schema.parameters.items():
        if name not in TAKEN[schema.kind]:
            own[name] = _like_built_in(name, parameter) if name in ARGUMENTS else parameter
        elif parameter.required or schema.kind == "optimizer":
            raise InvalidInput(
                place, f"{schema.name}({name}): training has a parameter of that name. Rename it."
            )
    return replace(part, schema=schema.model_copy(update={"parameters": own}))


def offered(schema: PartSchema) -> PartSchema:
    """As sweeps see it: an optimizer also takes the schedule that training applies to it."""
    added = arguments_with(SCHEDULING) if schema.kind == "optimizer" else {}
    return schema.model_copy(update={"parameters": schema.parameters | added})


def _like_built_in(name: str, parameter: Parameter) -> Parameter:
    """Optimizers often write `weight_decay=0` with no annotation, and do not mean an integer."""
    usual = ARGUMENTS[name]
    if (parameter.type, usual.type) == ("integer", "number"):
        parameter = parameter.model_copy(update={"type": usual.type})
    if name in ALWAYS_BOUNDED and not parameter.bounds:
        parameter = parameter.model_copy(update={"bounds": usual.bounds})
    return parameter
