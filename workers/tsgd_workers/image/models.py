"""The paper's two networks."""

import math

from torch import Tensor, nn

Shape = tuple[int, int, int]  # Channels, height and width.
AVX2_FLOATS = 8


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *_normed_conv(inputs, outputs, 3, stride),
            nn.ReLU(inplace=True),
            *_normed_conv(outputs, outputs, 3, 1),
        )
        self.shortcut = nn.Sequential(
            *_normed_conv(inputs, outputs, 1, stride) if stride > 1 else ()
        )

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = self.body(x)
        return out.add_(self.shortcut(x)).relu_()


class _NarrowShortcut(nn.Conv2d):
    """A strided 1×1 convolution that picks its pixels itself. On a CPU with only AVX2, oneDNN's
    corrupts memory in the backward pass if the input has fewer channels than a vector holds."""

    def forward(self, input: Tensor) -> Tensor:
        return nn.functional.conv2d(input[..., :: self.stride[0], :: self.stride[1]], self.weight)


def _normed_conv(inputs: int, outputs: int, size: int, stride: int) -> tuple[nn.Module, ...]:
    kind = _NarrowShortcut if size == 1 and inputs < AVX2_FLOATS else nn.Conv2d
    conv = kind(inputs, outputs, size, stride, padding=size // 2, bias=False)
    return conv, nn.BatchNorm2d(outputs)


def resnet18(shape: Shape, classes: int, width: int) -> nn.Module:
    """The CIFAR form: a 3×3 stem, and no max-pool."""
    layers = [*_normed_conv(shape[0], width, 3, 1), nn.ReLU(inplace=True)]
    inputs = width
    for stage in range(4):
        outputs = width * 2**stage
        layers += [Block(inputs, outputs, stride=2 if stage else 1), Block(outputs, outputs, 1)]
        inputs = outputs
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(inputs, classes))


def fcnn(shape: Shape, classes: int, width: int) -> nn.Module:
    """Two hidden layers, of the paper's 512 units at the default width."""
    hidden = 8 * width
    return nn.Sequential(
        nn.Flatten(),
        nn.Linear(math.prod(shape), hidden),
        nn.ReLU(inplace=True),
        nn.Linear(hidden, hidden),
        nn.ReLU(inplace=True),
        nn.Linear(hidden, classes),
    )
