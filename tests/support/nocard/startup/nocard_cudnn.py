"""Replaces torch's cuDNN operators with ones that count launches and return empty tensors."""

import ctypes
import warnings

import torch
from torch._prims_common import suggest_memory_format

_stand_in = ctypes.CDLL(None)


def _launched(shape, *inputs):
    """The result of one kernel. As in cuDNN, it is in channels_last if any input is."""
    if error := _stand_in.nocard_launch(ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)):
        _stand_in.cudaGetLastError()
        raise torch.cuda.CudaError(error)
    layouts = set(map(suggest_memory_format, inputs)) - {torch.contiguous_format}
    layout = layouts.pop() if layouts else torch.contiguous_format
    return torch.empty(shape, dtype=inputs[0].dtype, device=inputs[0].device, memory_format=layout)


def convolution(images, weight, bias, stride, padding, dilation, transposed, *_):
    if transposed:
        raise NotImplementedError("The CUDA stand-in has no transposed convolution.")
    sides = []
    for axis, (side, kernel) in enumerate(zip(images.shape[2:], weight.shape[2:], strict=True)):
        step, pad, spacing = (each[axis % len(each)] for each in (stride, padding, dilation))
        sides.append((side + 2 * pad - spacing * (kernel - 1) - 1) // step + 1)
    result = _launched((len(images), len(weight), *sides), images, weight)
    return result if bias is None else result.add_(bias.view(-1, *[1] * len(sides)))


def convolution_backward(gradient, images, weight, *settings):
    for_images, for_weight, for_bias = settings[-1]
    return (
        _launched(images.shape, images, weight) if for_images else None,
        _launched(weight.shape, weight, images) if for_weight else None,
        gradient.sum([0, *range(2, gradient.dim())]) if for_bias else None,
    )


def cudnn_batch_norm(images, weight, *_):
    mean, variance = torch.empty_like(weight), torch.empty_like(weight)
    return _launched(images.shape, images), mean, variance, images.new_empty(0, dtype=torch.uint8)


def cudnn_batch_norm_backward(images, gradient, weight, *_):
    return _launched(images.shape, images), torch.empty_like(weight), torch.empty_like(weight)


_operators = torch.library.Library("aten", "IMPL")
with warnings.catch_warnings(action="ignore"):  # torch warns of each operator that is replaced.
    for each in (convolution, convolution_backward, cudnn_batch_norm, cudnn_batch_norm_backward):
        _operators.impl(each.__name__, each, "CUDA")
