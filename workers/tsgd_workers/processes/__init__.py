"""The processes that import torch: how they are started, watched and ended."""
