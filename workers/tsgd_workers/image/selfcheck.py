"""Tries a device's fast path against fp32 on made-up images, for `tsgd-sweep doctor`."""

import torch

from tsgd_sweep import Run, SweepError
from tsgd_sweep.image import resolve
from tsgd_sweep.parameters import Value
from tsgd_workers.image import builder, paths
from tsgd_workers.image.data import Images
from tsgd_workers.image.graphs import GraphEngine, cuda_capture
from tsgd_workers.image.streams import Streams


def check_fast_path(device: str, compiled: bool = False, **parameters: Value) -> dict[str, str]:
    """Returns the `precision` and the `path` that passed, or raises a SweepError with the cause.

    `parameters` are the image workload's. The default is the paper's ResNet18 on CIFAR-10's shape.
    """
    params = resolve(parameters)
    params = params.model_copy(update={"train_size": params.batch_size})
    plan = paths.plan_for(_made_up(params.batch_size), Run(0, device), params)
    streams = Streams() if device == "cuda" else None
    new_capture = cuda_capture if streams else None
    engine, fallback = builder.submit(
        lambda: paths.build(plan, new_capture), streams.training if streams else None
    ).result()
    if streams and not isinstance(engine, GraphEngine):
        raise SweepError(fallback)
    forms = paths.compiled_forms(engine, plan.batches, new_capture) if compiled else {}
    if not forms and not streams:  # Of the uncompiled engines, `build` checks only a graph.
        forms = {f"The {engine.path} path": lambda: engine}
    passed, causes = builder.submit(
        lambda: paths.first_verified(forms, engine.blueprint, plan.batches),
        streams.compiling if streams else None,
    ).result()
    if forms and passed is None:
        raise SweepError(" ".join(causes))
    return {"precision": engine.blueprint.precision, "path": (passed or engine).path}


def _made_up(count: int) -> Images:
    """`count` images to train on, and as many to score."""
    random = torch.Generator().manual_seed(0)
    pixels = torch.randint(256, (2 * count, 32, 32, 3), dtype=torch.uint8, generator=random)
    labels = torch.randint(10, (2 * count,), generator=random)
    return Images(pixels, labels, count, 10, torch.full((3,), 127.5), torch.full((3,), 74.0))
