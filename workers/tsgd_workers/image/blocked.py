"""Trains ResNet18 on the CPU with its activations in oneDNN's layout, in blocks of 16 channels.

That brings in oneDNN's BatchNorm, ReLU and sums, which are faster in bf16 than torch's own.
The weights stay ordinary tensors.
"""

import torch
from torch import Tensor, nn

from tsgd_workers.image.networks import Network
from tsgd_workers.image.precision import choose_precision

CHANNELS = 16


def gains(network: Network, device: str, precision: str) -> bool:
    """Whether this layout is faster. It gains little in fp32, and loses with a part-empty block."""
    if network.name != "resnet18" or device != "cpu":
        return False
    width = dict(network.arguments)["width"]
    assert isinstance(width, int)
    return width % CHANNELS == 0 and precision == choose_precision("auto", device) == "bf16"


def block(model: nn.Module) -> None:
    model.register_forward_pre_hook(_enter)
    for module in model.modules():
        if isinstance(module, nn.Conv2d):
            module.__class__ = _Conv
        elif isinstance(module, nn.AdaptiveAvgPool2d):
            module.register_forward_pre_hook(lambda _, inputs: inputs[0].to_dense())


def _enter(model: nn.Module, inputs: tuple[Tensor, ...]) -> Tensor:
    """Scoring stays in torch's layout. oneDNN's ReLU turns NaN into 0, so the test loss is what
    shows that a run has diverged."""
    return inputs[0].bfloat16().to_mkldnn() if model.training else inputs[0]


class _Conv(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        if not input.is_mkldnn:
            return super().forward(input)
        # `conv2d` refuses this layout beside bf16 weights.
        assert not isinstance(self.padding, str)
        return torch.mkldnn_convolution(
            input, self.weight.bfloat16(), None, self.padding, self.stride, self.dilation, 1
        )
