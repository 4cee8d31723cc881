"""The networks that `image` has built in: the paper's and torchvision's."""

import re

from tsgd_sweep import limits
from tsgd_sweep.contract.parameters import Parameter, Value
from tsgd_sweep.contract.schemas import TORCHVISION, PartSchema

# Their position embeddings fit one size of image.
TRANSFORMERS = (f"{TORCHVISION}vit_", f"{TORCHVISION}maxvit_")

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
    "or the least that it takes, or that of its pretrained weights",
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
_V1, _V2 = "IMAGENET1K_V1", "IMAGENET1K_V2"
_SWAG = ("IMAGENET1K_SWAG_E2E_V1", "IMAGENET1K_SWAG_LINEAR_V1")
# By the first pattern that fits a model's name, with torchvision's default first. VGG16's
# IMAGENET1K_FEATURES is left out, since the weights of its last three layers are NaN.
_WEIGHTS: dict[str, tuple[str, ...]] = {
    "regnet_y_128gf|vit_h_14": _SWAG,
    "regnet_y_(16|32)gf": (_V2, _V1, *_SWAG),
    "vit_[bl]_16": (_V1, *_SWAG),
    "efficientnet_b1|mobilenet_(v2|v3_large)|regnet_.*|resnet(50|101|152)|.*_32x.d|wide_.*": (
        _V2,
        _V1,
    ),
    ".*": (_V1,),
}


def _weights_of(name: str) -> Parameter:
    """`default` is replaced by a name here, so a later torchvision cannot change its meaning."""
    names = next(names for pattern, names in _WEIGHTS.items() if re.fullmatch(pattern, name))
    return Parameter(
        type="string",
        nullable=True,
        choices=list[Value](names),
        aliases={"default": names[0]},
        description="The name of a torchvision model's pretrained weights. Default: untrained",
    )


PAPER_MODELS = {
    name: PartSchema(name=name, parameters={"width": _WIDTH}) for name in ("resnet18", "fcnn")
}
TORCHVISION_MODELS = {
    family + size: PartSchema(
        name=TORCHVISION + family + size,
        parameters={"input_size": _INPUT_SIZE, "weights": _weights_of(family + size)},
    )
    for family, sizes in _TORCHVISION_FAMILIES.items()
    for size in sizes.split()
}
