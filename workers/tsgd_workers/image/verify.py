"""Compares a few steps of a fast engine with the plain one, before any run relies on it."""

import torch
from torch import Tensor

from tsgd_workers.image.data import epoch_rows
from tsgd_workers.image.engine import Engine
from tsgd_workers.image.graphs import Batches

# Relative errors. Fused kernels round differently, which tips some ReLUs, so in 16 bits gradients
# agree only loosely. A stale or skipped step is off by about 1.
TOLERANCE = 0.05
GRADIENT_TOLERANCE = 0.5
SAFE_SCALE = 2.0**8  # fp16 must not skip the steps under comparison.


class Mismatch(Exception):
    pass


def verify(fast: Engine, batches: Batches) -> None:
    plain = Engine(fast.blueprint)
    plain.scale.fill_(SAFE_SCALE)
    images = fast.blueprint.images
    augment = "crop_flip" if batches.columns > 1 else "none"
    fast.model.train()
    for size in batches.train:
        for draw, probe in enumerate(fast.blueprint.rule.probes):
            # Each step starts from the same state, so that rounding does not add up.
            fast.load(plain.state())
            before = _parts(plain)
            rows = epoch_rows(images, torch.arange(images.train), augment, 0, draw)[:size].to(
                fast.device
            )
            for engine in (plain, fast):
                torch.manual_seed(draw)  # For dropout.
                engine.step(rows, torch.tensor(probe, device=fast.device))
            expected, actual = _parts(plain), _parts(fast)
            for name, start in before.items():
                what = f"the change to {name} in a step on {size} images"
                tolerance = GRADIENT_TOLERANCE if name in ("weights", "momentum") else TOLERANCE
                _compare(what, expected[name] - start, actual[name] - start, tolerance)
    fast.load(plain.state())
    for engine in (plain, fast):
        engine.model.eval()
    for size in batches.score:
        rows = torch.arange(size, device=fast.device)[:, None]
        for engine in (plain, fast):
            engine.score_totals.zero_()
            torch.manual_seed(0)
            engine.score(rows)
        _compare(
            f"the loss on {size} images", plain.score_totals[0], fast.score_totals[0], TOLERANCE
        )


def _parts(engine: Engine) -> dict[str, Tensor]:
    statistics = [buffer for buffer in engine.model.buffers() if buffer.is_floating_point()]
    groups = {
        "weights": engine.params,
        "momentum": engine.moments[0],
        "BatchNorm's statistics": statistics,
        "the loss": [engine.train_totals[:1]],
    }
    return {
        name: torch.cat([tensor.detach().flatten() for tensor in tensors])
        for name, tensors in groups.items()
        if tensors
    }


def _compare(what: str, expected: Tensor, actual: Tensor, tolerance: float) -> None:
    error, size = float((actual - expected).norm()), float(expected.norm())
    if not error <= tolerance * size:
        raise Mismatch(f"{what} is off by {error:.3g} in {size:.3g}")
