"""Tells running out of memory from other errors."""

import torch

# Only torch's CUDA allocator has an error class for it. The others say it in words.
SIGNS = ("out of memory", "can't allocate memory", "_ALLOC_FAILED", "ALLOCATION_FAILED")


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, torch.OutOfMemoryError | MemoryError):
        return True
    return isinstance(error, RuntimeError) and any(sign in str(error) for sign in SIGNS)
