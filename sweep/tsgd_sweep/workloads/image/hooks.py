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
from tsgd_sweep.workloads.image.parameters import IMAGE, ImageRun, resolve

# Any other parameter of a run is an argument of its model.
RESERVED = {*ImageRun.model_fields, VARIANT}
# With the model's arguments, these set the cost of an image. The optimizer's share is too small.
SAME_COST = ("model", "batch_size", "precision")


def _resolve(sweep: Setup, given: Params) -> Params:
    """Only what is given is passed on: each optimizer and model has defaults of its own."""
    known = {name: each for name, each in sweep.workload.parameters.items() if name in given}
    params = with_defaults(known, given)
    return resolve(params, sweep.datasets, sweep.first_metric.name, sweep.models).used()


def _record_count(params: Mapping[str, Any]) -> int:
    every = params.get("record_every")
    return math.ceil(params["steps"] / every) if every else int(params["epochs"])


def _cost(params: Mapping[str, Any], dataset: Dataset) -> tuple[Hashable, float]:
    """In images trained on. Scoring one is a forward pass, which is a third of that."""
    scored = _record_count(params) * (dataset.test + params["val_size"])
    arguments = (params[name] for name in sorted(params.keys() - RESERVED))
    kind = (dataset.shape, *(params[name] for name in SAME_COST), *arguments)
    return kind, params["epochs"] * params["train_size"] + scored / 3


IMAGE_HOOKS = Hooks(
    IMAGE,
    "tsgd_workers.image.train",
    resolve=_resolve,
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
        formats={"gamma": "gamma", "transition": "share", "step_lr": "share", "switch": "share"},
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
    | {"learning_rate", "step_lr", "switch", "nu"},
)
