"""The `image` workload's parameters. They live here so that the service, which never imports
torch, can check and resolve them."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from tsgd_sweep import limits
from tsgd_sweep.authoring.signatures import parameters_of
from tsgd_sweep.contract.datasets import Dataset
from tsgd_sweep.contract.parameters import DatasetName, Gamma, Params
from tsgd_sweep.contract.schemas import ANY_TORCHVISION, ModelSchema, WorkloadSchema
from tsgd_sweep.data.names import STANDARD_DATASETS, find_dataset
from tsgd_sweep.errors import Infeasible, InvalidInput
from tsgd_sweep.workloads.conditions import refuse_unused, unused
from tsgd_sweep.workloads.image import models, optimizers
from tsgd_sweep.workloads.image.optimizers import Optimizer
from tsgd_sweep.workloads.image.transition import TransitionPoint, transition_point

AUGMENTED = ("cifar10", "cifar100")

ShareOfRun = Annotated[float, Field(gt=0, le=1)]
Weight = Annotated[float, Field(ge=0, le=1)]
Decay = Annotated[float, Field(ge=0, lt=1)]
Rate = Annotated[float, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=1)]
Precision = Literal["auto", "fp32", "bf16", "fp16"]


class ImageParams(BaseModel, frozen=True, extra="allow"):
    """The defaults are the paper's CIFAR-10 run. Any further values are the model's arguments."""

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
    optimizer: Optimizer = "tsgd"
    # These have each optimizer's own default, and an optimizer refuses those it does not use.
    gamma: Gamma | None = Field(default=None, description="Momentum's weight at step t is 1/γ^t")
    transition: ShareOfRun | None = Field(
        default=None, description="The share of the run at which that weight is 0.01"
    )
    ur: Rate | None = Field(default=None, description="TSGD's upper rate, at the first step")
    lr: Rate | None = Field(default=None, description="TSGD's lower rate, at the last step")
    learning_rate: Positive | None = Field(default=None, description="Other optimizers' rate")
    step_lr: ShareOfRun | None = Field(
        default=None, description="The share of the run after which that rate is divided by 10"
    )
    switch: ShareOfRun | None = Field(
        default=None, description="The share of the run after which SGDM turns into plain SGD"
    )
    momentum: Decay | None = None
    dampening: Weight | None = None
    nu: Weight | None = Field(default=None, description="QHM's weight on its momentum")
    beta1: Decay | None = None
    beta2: Decay | None = None
    eps: Positive | None = None
    bias_correction: bool | None = None
    final_rate: Rate | None = Field(default=None, description="Where AdaBound's bounds meet")
    weight_decay: Rate = optimizers.WEIGHT_DECAY
    precision: Precision = "auto"


class ImageRun(ImageParams, frozen=True):
    """The parameters of one run, with nothing left open but the precision."""

    train_size: int
    val_size: int
    transition: float | None = None  # With a small γ, it lies beyond the run's end.
    steps: int

    @property
    def model_arguments(self) -> Params:
        return self.model_extra or {}

    def used(self) -> Params:
        """The run's values, without the parameters that only other optimizers use."""
        others = unused(optimizers.CONDITIONS, lambda _: [self.optimizer])
        own = {name: value for name, value in self if name not in others}
        return {"dataset": self.dataset, "model": self.model} | self.model_arguments | own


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
    | models.shared_parameters([models.PAPER_MODELS["fcnn"], models.TORCHVISION_MODELS["vgg11"]]),
)


def resolve(
    params: Params,
    datasets: Mapping[str, Dataset] = STANDARD_DATASETS,
    metric: str = IMAGE.metric,
    plugins: Mapping[str, ModelSchema] | None = None,
) -> ImageRun:
    """Check the values against each other and the data, and work out those left open."""
    given = ImageParams.model_validate(params)
    dataset = find_dataset(given.dataset, datasets)
    if len(dataset.shape) != 3:
        raise InvalidInput(
            "parameters.dataset",
            f"{dataset.name} is a table, not images. Use the workload liblinear or libsvm.",
        )
    network = models.find_model(given.model, plugins or {})
    chosen: dict[str, list[Any]] = {"optimizer": [given.optimizer], "model": [network.name]}
    others = models.conditions_of(given.model_extra or (), [network, *(plugins or {}).values()])
    values = {name: value for name, value in params.items() if value is not None}
    refuse_unused(values, optimizers.CONDITIONS | others, chosen.__getitem__)
    defaults = optimizers.DEFAULTS[given.optimizer]
    own: dict[str, Any] = {name: values.get(name, usual) for name, usual in defaults.items()}
    if "ur" in own and own["lr"] > own["ur"]:
        raise Infeasible(
            "parameters.lr",
            f"{own['lr']:g} is above ur ({own['ur']:g}). In TSGD, lr is the lower rate: "
            "raise ur or lower lr.",
        )
    train_size, val_size = _split_sizes(given, dataset, needs_val=metric.startswith("val_"))
    last_batch = (train_size - 1) % given.batch_size + 1
    arguments = models.arguments_for(network, given.model_extra or {})
    side = int(arguments.get("input_size") or max(dataset.shape[:2]))
    # By how much each shrinks an image before its last BatchNorm.
    shrinks = 32 if network.offer == ANY_TORCHVISION else 8 * (network.name == "resnet18")
    if side <= shrinks and last_batch == 1:
        raise Infeasible(
            "parameters.batch_size",
            f"{given.batch_size} leaves a batch of one image, too few for BatchNorm on images "
            "this small. Change batch_size or train_size.",
        )
    steps = given.epochs * math.ceil(train_size / given.batch_size)
    if steps > (given.record_every or steps) * limits.RECORDS:
        raise InvalidInput(
            "parameters.record_every", f"a run holds at most {limits.RECORDS:,} records. Raise it."
        )
    if "gamma" in own:
        try:
            point = transition_point(steps, given.transition, given.gamma)
        except InvalidInput as error:
            raise error.within("parameters") from None
        own |= {"gamma": point.gamma, "transition": point.transition}
    usual_augment = "crop_flip" if dataset.name in AUGMENTED else "none"
    return ImageRun.model_validate(
        {name: getattr(given, name) for name in ImageParams.model_fields}
        | arguments
        | own
        | {
            "dataset": dataset.name,
            "model": network.name,
            "train_size": train_size,
            "val_size": val_size,
            "augment": usual_augment if given.augment == "auto" else given.augment,
            "steps": steps,
        }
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
