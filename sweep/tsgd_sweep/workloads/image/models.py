"""The networks that `image` can train: the paper's, torchvision's, and those of plugins."""

from collections.abc import Iterable, Mapping
from typing import Any

from tsgd_sweep import limits
from tsgd_sweep.contract.parameters import Parameter, Params, with_defaults
from tsgd_sweep.contract.schemas import TORCHVISION, ModelSchema
from tsgd_sweep.errors import InvalidInput, quoted, suggest
from tsgd_sweep.workloads.conditions import Condition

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


def is_built_in(name: str) -> bool:
    return name in PAPER_MODELS or name.removeprefix(TORCHVISION) in TORCHVISION_MODELS


def find_model(typed: str, plugins: Mapping[str, ModelSchema]) -> ModelSchema:
    name = typed.lower()
    found = PAPER_MODELS.get(name) or plugins.get(name)
    if not (found := found or TORCHVISION_MODELS.get(name.removeprefix(TORCHVISION))):
        own = [*PAPER_MODELS, *plugins]
        nearest = suggest(name, [*own, *TORCHVISION_MODELS])
        fix = nearest if nearest.endswith("?") else f"Use {', '.join(own)}, or torchvision's name."
        raise InvalidInput(
            "parameters.model",
            f"{quoted(typed)} is unknown. {fix} "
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


def conditions_of(names: Iterable[str], models: Iterable[ModelSchema]) -> dict[str, Condition]:
    """For these arguments of models."""
    known, advice = [*PAPER_MODELS.values(), *models], "To give each model its own, use variants."
    return {
        name: Condition("model", {m.name: m for m in known if name in m.parameters}, advice)
        for name in names
    }


def arguments_for(schema: ModelSchema, given: Params) -> Params:
    """The model's own values, each checked as that model defines it."""
    arguments = with_defaults(schema.parameters, given)
    for name, parameter in schema.parameters.items():
        if parameter.required and given.get(name) is None:
            raise InvalidInput(f"parameters.{name}", "it has no default. Give it a value.")
        if given.get(name) is not None:
            arguments[name] = parameter.parse(str(given[name]), f"parameters.{name}")
    return arguments
