"""Which number format a device multiplies fastest in."""

import torch

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def choose_precision(asked: str, device: str) -> str:
    if asked != "auto":
        return asked
    if device == "cpu":
        # Emulated bf16 is far slower than fp32.
        native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
        return "bf16" if native and torch.backends.mkldnn.is_available() else "fp32"
    if torch.cuda.is_bf16_supported(including_emulation=False):
        return "bf16"
    has_tensor_cores = torch.cuda.get_device_capability() >= (7, 0)
    return "fp16" if has_tensor_cores else "fp32"
