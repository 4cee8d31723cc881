"""The `image` workload's parameters. They live here so that the service, which never imports
torch, can check and resolve them."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from tsgd_sweep import limits
from tsgd_sweep.authoring.signatures import parameters_of
from tsgd_sweep.contract.datasets import Dataset
from tsgd_sweep.contract.parameters import DatasetName, Params
from tsgd_sweep.contract.schemas import (
    ANY_TORCHVISION,
    TORCHVISION,
    VARIANT,
    PartSchema,
    WorkloadSchema,
)
from tsgd_sweep.data.names import STANDARD_DATASETS, find_dataset
from tsgd_sweep.errors import Infeasible, InvalidInput
from tsgd_sweep.workloads.conditions import refuse_unused
from tsgd_sweep.workloads.image import models, optimizers, parts
from tsgd_sweep.workloads.image.transition import TransitionPoint, transition_point

AUGMENTED = ("cifar10", "cifar100")

Count = Annotated[int, Field(ge=1)]
Precision = Literal["auto", "fp32", "bf16", "fp16"]


class ImageParams(BaseModel, frozen=True, extra="allow"):
    """The defaults are the paper's CIFAR-10 run. Further values are its parts' arguments."""

    dataset: DatasetName = "cifar10"
    model: str = Field(default="resnet18", description="Or fcnn, torchvision's name, or a plugin's")
    epochs: int = Field(default=200, ge=1, le=limits.EPOCHS)
    batch_size: int = Field(default=128, ge=1, le=limits.BATCH_SIZE)
    train_size: Count | None = Field(default=None, description="Images trained on. Default: all")
    val_size: Annotated[int, Field(ge=0)] | None = Field(
        default=None,
        description="Training images held out. Default: a tenth if the metric needs them",
    )
    augment: Literal["auto", "none", "crop", "crop_flip"] = Field(
        default="auto", description="auto is crop_flip for CIFAR, and none otherwise"
    )
    record_every: Count | None = Field(
        default=None, description="Steps between records. Default: an epoch"
    )
    optimizer: str = Field(default="tsgd", json_schema_extra={"enum": [*optimizers.OPTIMIZERS]})
    precision: Precision = "auto"


class ImageRun(ImageParams, frozen=True):
    """The parameters of one run, with nothing left open but the precision."""

    train_size: int
    val_size: int
    steps: int

    @property
    def arguments(self) -> Params:
        """Those of its model and of its optimizer."""
        return self.model_extra or {}


# No model's argument has one of these names.
RESERVED = {*ImageRun.model_fields, *optimizers.ARGUMENTS, VARIANT}

IMAGE = WorkloadSchema(
    name="image",
    metric="test_accuracy",
    goal="maximize",
    search_metric="val_accuracy",
    # Raise it when the experiment changes: the data's order, a model, an update or a metric.
    # Sweeps under way then need a worker of the old version, and no older run is reused. A change
    # of rounding or of speed keeps it. tests/workers/image/test_experiment.py tells the two apart.
    version="1",
    metrics=[
        "test_accuracy",
        "train_accuracy",
        "train_loss",
        "test_loss",
        "val_accuracy",
        "val_loss",
    ],
    parameters=parameters_of(ImageParams)
    | optimizers.ARGUMENTS
    | parts.shared_parameters([*models.PAPER_MODELS.values(), *models.TORCHVISION_MODELS.values()]),
)


def resolve(
    params: Params,
    datasets: Mapping[str, Dataset] = STANDARD_DATASETS,
    metric: str = IMAGE.metric,
    plugins: Mapping[str, PartSchema] | None = None,
) -> ImageRun:
    return ImageRun.model_validate(resolved_values(params, datasets, metric, plugins or {}))


def resolved_values(
    params: Params, datasets: Mapping[str, Dataset], metric: str, plugins: Mapping[str, PartSchema]
) -> Params:
    """Check the values against each other and the data, and work out those left open.

    Stored trials are told apart by the order of these values too, so keep that order.
    """
    given = ImageParams.model_validate(params)
    dataset = find_dataset(given.dataset, datasets)
    if len(dataset.shape) != 3:
        raise InvalidInput(
            "parameters.dataset",
            f"{dataset.name} is a table, not images. Use the workload liblinear or libsvm.",
        )
    network = parts.find_part("model", given.model, plugins)
    optimizer = parts.find_part("optimizer", given.optimizer, plugins)
    _check_names(extra := given.model_extra or {}, network, optimizer, plugins)
    train_size, val_size = _split_sizes(given, dataset, needs_val=metric.startswith("val_"))
    arguments = parts.arguments_for(network, extra)
    _check_input(network, arguments, dataset, given.batch_size, train_size)
    steps = given.epochs * math.ceil(train_size / given.batch_size)
    if steps > (given.record_every or steps) * limits.RECORDS:
        raise InvalidInput(
            "parameters.record_every", f"a run holds at most {limits.RECORDS:,} records. Raise it."
        )
    usual_augment = "crop_flip" if dataset.name in AUGMENTED else "none"
    values: Params = {
        "dataset": dataset.name,
        "model": network.name,
        **arguments,
        "epochs": given.epochs,
        "batch_size": given.batch_size,
        "train_size": train_size,
        "val_size": val_size,
        "augment": usual_augment if given.augment == "auto" else given.augment,
        "record_every": given.record_every,
        "optimizer": optimizer.name,
        **optimizers.completed(optimizer.name, parts.arguments_for(optimizer, extra), steps),
        "precision": given.precision,
        "steps": steps,
    }
    shown = essential(values).keys() | params.keys()
    return {name: value for name, value in values.items() if name in shown}


def essential(values: Params) -> Params:
    """Without the values that add nothing to the others. A trial holds those only if its sweep
    names them, and its fingerprint never does. So it is the same trial as one that was stored
    before these parameters existed."""
    implied = {
        "schedule": values.get("schedule") in ("constant", "step"),  # step_lr tells them apart.
        "warmup": not values.get("warmup"),
        "weights": not values.get("weights") and str(values["model"]).startswith(TORCHVISION),
    }
    return {name: value for name, value in values.items() if not implied.get(name)}


def _check_names(
    given: Params, network: PartSchema, optimizer: PartSchema, plugins: Mapping[str, PartSchema]
) -> None:
    """Each argument must belong to exactly one of the two parts."""
    for name in sorted(network.parameters.keys() & optimizer.parameters.keys()):
        raise InvalidInput(
            f"parameters.{name}",
            f"the model {network.name} and the optimizer {optimizer.name} both have this "
            "argument. Rename one of them.",
        )
    stray = {name for name, value in given.items() if value is not None}
    stray -= network.parameters.keys() | optimizer.parameters.keys()
    chosen: dict[str, list[Any]] = {part.kind: [part.name] for part in (network, optimizer)}
    refuse_unused(stray, parts.conditions_of(stray, plugins.values()), chosen.__getitem__)


def _check_input(
    network: PartSchema, arguments: Params, dataset: Dataset, batch_size: int, train_size: int
) -> None:
    size, is_pretrained = arguments.get("input_size"), bool(arguments.get("weights"))
    if size and is_pretrained and network.name.startswith(models.TRANSFORMERS):
        raise Infeasible(
            "parameters.input_size",
            f"the pretrained {network.name} takes only the size that it was trained on. Remove it.",
        )
    # By how much each shrinks an image before its last BatchNorm.
    shrinks = 32 if network.offer == ANY_TORCHVISION else 8 * (network.name == "resnet18")
    if shrinks and (size or not is_pretrained):
        side, last_batch = int(size or max(dataset.shape[:2])), (train_size - 1) % batch_size + 1
        if side <= shrinks and last_batch == 1:
            raise Infeasible(
                "parameters.batch_size",
                f"{batch_size} leaves a batch of one image, too few for BatchNorm on images "
                "this small. Change batch_size or train_size.",
            )


def convert(steps: int, transition: str | None, gamma: str | None) -> TransitionPoint:
    """Gives both γ and the transition from either one, typed as in a sweep file."""
    given: dict[str, Any] = {
        name: IMAGE.parameters[name].parse(text or "", name)
        for name, text in (("transition", transition), ("gamma", gamma))
    }
    return transition_point(steps, **given)


def _split_sizes(given: ImageParams, dataset: Dataset, needs_val: bool) -> tuple[int, int]:
    val_size = given.val_size
    if val_size is None:
        val_size = max(1, dataset.train // 10) if needs_val else 0
    if val_size >= dataset.train or (needs_val and val_size == 0):
        raise InvalidInput(
            "parameters.val_size",
            f"give from {int(needs_val)} to {dataset.train - 1} for {dataset.name} with this "
            f"metric, not {val_size}.",
        )
    available = dataset.train - val_size
    if given.train_size is not None and given.train_size > available:
        held = f" after {val_size} are held out for validation" if val_size else ""
        raise InvalidInput(
            "parameters.train_size",
            f"{dataset.name} has {available} training images{held}. Give at most that many.",
        )
    return given.train_size or available, val_size
