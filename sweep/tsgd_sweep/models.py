"""The networks that `image` can train: the paper's, torchvision's, and those of plugins."""

import re
import typing
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel

from tsgd_sweep import limits
from tsgd_sweep.errors import InvalidInput, quoted, suggest
from tsgd_sweep.parameters import Parameter, Params
from tsgd_sweep.workload import (
    SEED,
    Code,
    Name,
    arguments_of,
    model_with,
    parameters_of,
    with_defaults,
)

Factory = TypeVar("Factory", bound=Callable[..., Any])
MARK = "_tsgd_sweep_model"
TORCHVISION = "torchvision."
ANY_TORCHVISION = "torchvision's models"
MODEL_OFFER = "model "


class ModelSchema(BaseModel, frozen=True):
    """All that the service knows of a model."""

    name: Name
    parameters: dict[Name, Parameter]
    code: Code | None = None  # Of a plugin, once a worker has said which version it has.

    @property
    def offer(self) -> str:
        """What a worker must offer to train it."""
        return ANY_TORCHVISION if self.name.startswith(TORCHVISION) else MODEL_OFFER + self.name


@dataclass(frozen=True)
class Model:
    factory: Callable[..., Any]
    schema: ModelSchema
    takes_seed: bool


def model(factory: Factory) -> Factory:
    """Make an `nn.Module` class, or a function that returns one, a value of `image`'s `model`.

    It is called with the images' shape, as (channels, height, width), and the number of classes.
    Its further arguments become parameters of the sweep. Those of a type that a sweep file
    cannot hold keep their defaults.
    """
    name, first = factory.__name__, list(arguments_of(factory, skip=0).items())[:2]
    if len(first) < 2 or first[0][1][1] is not ... or re.search("class|chan", first[0][0]):
        raise InvalidInput(
            name, "its first two arguments must take the images' shape and the number of classes."
        )
    parameters: dict[str, Parameter] = {}
    for argument, (kind, default) in (arguments := arguments_of(factory, skip=2)).items():
        try:
            parameters |= parameters_of(model_with(name, {argument: (kind, default)}))
        except InvalidInput:
            if default is ... or argument == SEED:
                raise
    schema = ModelSchema(name=name.lower(), parameters=parameters)
    setattr(factory, MARK, Model(factory, schema, SEED in arguments))
    return factory


def model_of(item: object) -> Model | None:
    """If `model` has marked it. A subclass of a marked class is not marked."""
    found = vars(item).get(MARK) if callable(item) and hasattr(item, "__dict__") else None
    return typing.cast(Model | None, found)


_WIDTH = Parameter(
    type="integer",
    default=64,
    bounds={"minimum": 1, "maximum": limits.WIDTH},
    description="ResNet18's first stage; the FCNN's layers are 8×. Default: 64",
)
_INPUT_SIZE = Parameter(
    type="integer",
    nullable=True,
    bounds={"minimum": 1, "maximum": limits.IMAGE_SIDE},
    description="The side that a torchvision model's images are scaled to. Default: as they are, "
    "or the least that it takes",
)
_TORCHVISION_FAMILIES = {
    "": "alexnet googlenet inception_v3 maxvit_t",
    "convnext_": "tiny small base large",
    "densenet": "121 161 169 201",
    "efficientnet_": "b0 b1 b2 b3 b4 b5 b6 b7 v2_s v2_m v2_l",
    "mnasnet": "0_5 0_75 1_0 1_3",
    "mobilenet_": "v2 v3_small v3_large",
    "regnet_x_": "400mf 800mf 1_6gf 3_2gf 8gf 16gf 32gf",
    "regnet_y_": "400mf 800mf 1_6gf 3_2gf 8gf 16gf 32gf 128gf",
    "resnet": "18 34 50 101 152",
    "resnext": "50_32x4d 101_32x8d 101_64x4d",
    "shufflenet_v2_": "x0_5 x1_0 x1_5 x2_0",
    "squeezenet": "1_0 1_1",
    "swin_": "t s b v2_t v2_s v2_b",
    "vgg": "11 13 16 19 11_bn 13_bn 16_bn 19_bn",
    "vit_": "b_16 b_32 l_16 l_32 h_14",
    "wide_resnet": "50_2 101_2",
}
PAPER_MODELS = {
    name: ModelSchema(name=name, parameters={"width": _WIDTH}) for name in ("resnet18", "fcnn")
}
TORCHVISION_MODELS = {
    family + size: ModelSchema(
        name=TORCHVISION + family + size, parameters={"input_size": _INPUT_SIZE}
    )
    for family, sizes in _TORCHVISION_FAMILIES.items()
    for size in sizes.split()
}


def find_model(typed: str, plugins: Mapping[str, ModelSchema]) -> ModelSchema:
    name = typed.lower()
    found = PAPER_MODELS.get(name) or plugins.get(name)
    if not (found := found or TORCHVISION_MODELS.get(name.removeprefix(TORCHVISION))):
        own = [*PAPER_MODELS, *plugins]
        nearest = suggest(name, [*own, *TORCHVISION_MODELS])
        mend = nearest if nearest.endswith("?") else f"Use {', '.join(own)}, or torchvision's name."
        raise InvalidInput(
            "parameters.model",
            f"{quoted(typed)} is unknown. {mend} "
            "For your own, first start: tsgd-sweep worker --plugin FILE",
        )
    return found


def shared_parameters(models: Iterable[ModelSchema]) -> dict[str, Parameter]:
    """The arguments of all these models as a sweep's parameters. Each model has its own defaults,
    and checks a value for itself."""
    by_name: dict[str, list[Parameter]] = {}
    for schema in models:
        for name, parameter in schema.parameters.items():
            unset = {"default": None, "required": False, "nullable": True}
            by_name.setdefault(name, []).append(parameter.model_copy(update=unset))

    def covering(first: Parameter, *others: Parameter) -> Parameter:
        if all(other == first for other in others):
            return first
        types = {parameter.type for parameter in (first, *others)}
        wider: Any = "number" if types == {"integer", "number"} else "string"
        return Parameter(type=first.type if len(types) == 1 else wider, nullable=True)

    return {name: covering(*parameters) for name, parameters in by_name.items()}


def arguments_for(schema: ModelSchema, given: Params) -> Params:
    """The model's own values. One that it would ignore is refused."""
    for name, value in given.items():
        if name not in schema.parameters and value is not None:
            raise InvalidInput(
                f"parameters.{name}",
                f"{schema.name} does not take it. To give each model values of its own, "
                "use variants.",
            )
    arguments = with_defaults(schema.parameters, given)
    for name, parameter in schema.parameters.items():
        if parameter.required and given.get(name) is None:
            raise InvalidInput(f"parameters.{name}", "it has no default. Give it a value.")
        if given.get(name) is not None:
            arguments[name] = parameter.parse(str(given[name]), f"parameters.{name}")
    return arguments
