"""Checks a device's fast path against fp32, and times it, on made-up images."""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from tsgd_sweep import Run, SweepError
from tsgd_sweep.contract.metrics import Record
from tsgd_sweep.contract.parameters import Value
from tsgd_sweep.data.names import STANDARD_DATASETS
from tsgd_sweep.workloads.image.parameters import resolve
from tsgd_workers.image import builder, engine_choice
from tsgd_workers.image.data import images_of
from tsgd_workers.image.graphs import GraphEngine, cuda_capture
from tsgd_workers.image.streams import Streams
from tsgd_workers.image.train import image

CIFAR = STANDARD_DATASETS["cifar10"]


class _Timed(Run):
    def _add(self, record: Record) -> None:
        super()._add(record | {"at": time.perf_counter()})


def made_up_cifar(images: int) -> dict[str, Any]:
    """Noise in CIFAR-10's shape, with this many training images and test images in proportion."""
    random, arrays = np.random.default_rng(0), dict[str, Any]()
    for split, size in (("train", images), ("test", images * CIFAR.test // CIFAR.train)):
        arrays[f"x_{split}"] = random.integers(256, size=(size, *CIFAR.shape), dtype=np.uint8)
        arrays[f"y_{split}"] = np.arange(size) % CIFAR.classes
    return arrays


def seconds_per_epoch(device: str, images: int) -> float:
    """Of CIFAR-10's size, scaled up from the second epoch on this many images."""
    # With no rate, noise cannot make it diverge, and the steps cost the same.
    params = resolve({"epochs": 2, "ur": 0, "lr": 0, "train_size": images})
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file.name, **made_up_cifar(images))
        image(run := _Timed(1, device, Path(file.name)), **dict(params))
    first, second = (record["at"] or 0 for record in run.history)
    return (second - first) * CIFAR.train / images


def check_fast_path(device: str, compiled: bool = False, **parameters: Value) -> dict[str, str]:
    """Returns the `precision` and the `path` that passed, or raises a SweepError with the cause.

    `parameters` are the image workload's. The default is the paper's ResNet18 on CIFAR-10's shape.
    """
    params = resolve(parameters)
    params = params.model_copy(update={"train_size": params.batch_size})
    plan = engine_choice.plan_for(
        images_of(made_up_cifar(params.batch_size)), Run(0, device), params
    )
    streams = Streams() if device == "cuda" else None
    new_capture = cuda_capture if streams else None
    engine, fallback = builder.submit(
        lambda: engine_choice.build(plan, new_capture), streams.training if streams else None
    ).result()
    if streams and not isinstance(engine, GraphEngine):
        raise SweepError(fallback)
    forms = engine_choice.compiled_forms(engine, plan.batches, new_capture) if compiled else {}
    if not forms and not streams:  # Of the uncompiled engines, `build` checks only a graph.
        forms = {f"The {engine.path} path": lambda: engine}
    passed, causes = builder.submit(
        lambda: engine_choice.first_verified(forms, engine.blueprint, plan.batches),
        streams.compiling if streams else None,
    ).result()
    if forms and passed is None:
        raise SweepError(" ".join(causes))
    return {"precision": engine.blueprint.precision, "path": (passed or engine).path}
