"""Trains ResNet18 on the CPU on images so small that its last layers see only a few pixels.

Most of a kernel's taps then meet only padding, and oneDNN's convolutions spend their time on
setting up. A matrix product with one row for each image is faster.
"""

import functools
import math

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, unfold

from tsgd_workers.image.engine import Blueprint
from tsgd_workers.image.flat import FlatEngine

FEW_PIXELS = 4  # Of an output. With 16, the matrix is mostly zeros and the product is slower.
# The last stage then has one pixel. At 16×16, small batches did not repay building the matrices.
LARGEST_SIDE = 8

Pair = tuple[int, ...]


def gains(blueprint: Blueprint) -> bool:
    return blueprint.network.name == "resnet18" and max(blueprint.images.shape[:2]) <= LARGEST_SIDE


class TinyImageEngine(FlatEngine):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.path = "tiny images, oneDNN layout" if blueprint.blocked else "tiny images"
        for module in self.model.modules():
            if isinstance(module, nn.Conv2d):
                module.forward = functools.partial(_convolve, module)  # type: ignore[method-assign]


def _convolve(conv: nn.Conv2d, input: Tensor) -> Tensor:
    batch, channels, *sides = input.shape
    # ResNet18 pads each convolution by half of its kernel.
    output_sides = [math.ceil(side / step) for side, step in zip(sides, conv.stride, strict=True)]
    pixels = math.prod(output_sides)
    if pixels > FEW_PIXELS:
        return type(conv).forward(conv, input)
    nhwc = input.to_dense().permute(0, 2, 3, 1)
    if conv.kernel_size == (1, 1):
        picked = nhwc[:, :: conv.stride[0], :: conv.stride[1]]
        output = linear(picked.reshape(-1, channels), conv.weight.flatten(1))
    else:
        taps = conv.weight.permute(2, 3, 0, 1).flatten(2).flatten(0, 1)
        blocks = _tap_choices(tuple(sides), conv.kernel_size, conv.stride) @ taps
        matrix = blocks.view(pixels, -1, conv.out_channels, channels).transpose(1, 2)
        output = linear(nhwc.flatten(1), matrix.reshape(pixels * conv.out_channels, -1))
    if pixels == 1:
        # These are the strides that the gradient will have. BatchNorm's backward pass is several
        # times slower if the two differ.
        return output[..., None, None]
    return output.view(batch, *output_sides, -1).permute(0, 3, 1, 2)


@functools.cache
def _tap_choices(sides: Pair, kernel: Pair, stride: Pair) -> Tensor:
    """A row for each pair of an output pixel and an input pixel, and a column for each tap of the
    kernel. It is 1 where that tap joins the pair, and 0 elsewhere."""
    single_pixels = torch.eye(math.prod(sides)).view(-1, 1, *sides)
    padding = tuple(size // 2 for size in kernel)
    patches = unfold(single_pixels, kernel, padding=padding, stride=stride)
    return patches.permute(2, 0, 1).flatten(0, 1).contiguous()
