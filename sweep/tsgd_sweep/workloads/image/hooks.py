"""The hooks of `image`."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

from tsgd_sweep.contract.datasets import Dataset
from tsgd_sweep.contract.labels import Labels
from tsgd_sweep.contract.parameters import Params, with_defaults
from tsgd_sweep.contract.schemas import VARIANT
from tsgd_sweep.workloads.hooks import Hooks, Setup
from tsgd_sweep.workloads.image.experiments import EXPERIMENTS
from tsgd_sweep.workloads.image.models import PAPER_MODELS
from tsgd_sweep.workloads.image.optimizers import OPTIMIZERS
from tsgd_sweep.workloads.image.parameters import (
    IMAGE,
    RESERVED,
    ImageRun,
    essential,
    resolved_values,
)

# With the arguments of the model and of a plugin's optimizer, these set the cost of an image.
SAME_COST = ("model", "batch_size", "precision")


def _resolve(sweep: Setup, given: Params) -> Params:
    """Only what is given is passed on: each optimizer and model has defaults of its own."""
    known = {name: each for name, each in sweep.workload.parameters.items() if name in given}
    params = with_defaults(known, given)
    # A trial holds each swept argument, even one that a baseline leaves unset.
    swept: Params = dict.fromkeys(sweep.swept.keys() - ImageRun.model_fields.keys())
    return resolved_values(swept | params, sweep.datasets, sweep.first_metric.name, sweep.parts)


def _record_count(params: Mapping[str, Any]) -> int:
    every = params.get("record_every")
    return math.ceil(params["steps"] / every) if every else int(params["epochs"])


def _cost(params: Mapping[str, Any], dataset: Dataset) -> tuple[Hashable, float]:
    """In images trained on. Scoring one is a forward pass, which is a third of that."""
    scored = _record_count(params) * (dataset.test + params["val_size"])
    arguments = (params[name] for name in sorted(essential(dict(params)).keys() - RESERVED))
    # A built-in optimizer's share is too small to count.
    plugin = () if params["optimizer"] in OPTIMIZERS else (params["optimizer"],)
    kind = (dataset.shape, *(params[name] for name in SAME_COST), *arguments, *plugin)
    return kind, params["epochs"] * params["train_size"] + scored / 3


IMAGE_HOOKS = Hooks(
    IMAGE,
    "tsgd_workers.image.train",
    resolve=_resolve,
    essential=essential,
    own_models=PAPER_MODELS,
    ordered=("ur", "lr"),
    experiments=EXPERIMENTS,
    has_precision=True,
    record_count=_record_count,
    # With TSGD, a late transition or a high rate looks worst early, and often finishes best.
    earliest_pruning=lambda params: params.get("transition", 0.0),
    cost=_cost,
    changes_step=lambda name: name in (*SAME_COST, "dataset") or name not in RESERVED,
    labels=Labels(
        symbols={"gamma": "γ", "ur": "UR", "lr": "LR"},
        formats={
            "gamma": "gamma",
            **dict.fromkeys(("transition", "warmup", "step_lr", "switch"), "share"),
        },
        twins={"gamma": "transition", "transition": "gamma"},
        kinds={name: "fraction" for name in IMAGE.metrics if name.endswith("accuracy")},
    ),
    headings={
        "gamma": "γ, which sets the transition",
        "transition": "The transition, which sets γ",
        "ur": "UR, the upper rate",
        "lr": "LR, the lower rate",
    },
    scheduled={None, VARIANT, "optimizer", "epochs", "gamma", "transition", "ur", "lr"}
    | {"learning_rate", "schedule", "warmup", "step_lr", "switch", "nu"},
)
