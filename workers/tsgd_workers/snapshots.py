"""What a checkpoint can hold."""

from collections.abc import Mapping
from typing import Any

import torch


def snapshot(value: Any) -> Any:
    """A copy on the host that training cannot change, and that loads without running code."""
    if isinstance(value, torch.Tensor):
        return value.detach().to("cpu", copy=True)
    if isinstance(value, Mapping):
        return {snapshot(key): snapshot(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(snapshot, value))
    if value is None or type(value) in (bool, int, float, str, bytes, torch.dtype):
        return value
    raise TypeError(
        f"A checkpoint cannot hold a {type(value).__module__}.{type(value).__name__}. "
        "Use tensors, numbers, strings, lists and dicts."
    )
