"""The parameters of the `liblinear` and `libsvm` workloads, which the service checks without
having either library."""

import math
from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field

from tsgd_sweep.authoring.signatures import parameters_of
from tsgd_sweep.contract.datasets import Dataset
from tsgd_sweep.contract.labels import Labels
from tsgd_sweep.contract.metrics import kind_of
from tsgd_sweep.contract.parameters import DatasetName, Params, one_of
from tsgd_sweep.contract.schemas import WorkloadSchema
from tsgd_sweep.data.names import find_dataset
from tsgd_sweep.errors import InvalidInput
from tsgd_sweep.workloads.conditions import Condition, refuse_unused
from tsgd_sweep.workloads.hooks import Hooks, Setup, fill_defaults

Task = Literal["classification", "regression", "one-class"]
Positive = Annotated[float, Field(gt=0)]


class Solver(NamedTuple):
    number: int  # The library's -s.
    constant: str  # The library's name for it.
    task: Task
    eps: float  # The library's default tolerance.


SOLVERS = {
    "logistic_primal": Solver(0, "l2r_lr", "classification", 0.01),
    "svc_dual": Solver(1, "l2r_l2loss_svc_dual", "classification", 0.1),
    "svc_primal": Solver(2, "l2r_l2loss_svc", "classification", 0.01),
    "hinge_svc_dual": Solver(3, "l2r_l1loss_svc_dual", "classification", 0.1),
    "crammer_singer": Solver(4, "mcsvm_cs", "classification", 0.1),
    "l1_svc": Solver(5, "l1r_l2loss_svc", "classification", 0.01),
    "l1_logistic": Solver(6, "l1r_lr", "classification", 0.01),
    "logistic_dual": Solver(7, "l2r_lr_dual", "classification", 0.1),
    "svr_primal": Solver(11, "l2r_l2loss_svr", "regression", 0.0001),
    "svr_dual": Solver(12, "l2r_l2loss_svr_dual", "regression", 0.1),
    "absolute_svr_dual": Solver(13, "l2r_l1loss_svr_dual", "regression", 0.1),
    "one_class": Solver(21, "oneclass_svm", "one-class", 0.01),
}
SVM_TYPES = {
    "c_svc": Solver(0, "c-svc", "classification", 0.001),
    "nu_svc": Solver(1, "nu-svc", "classification", 0.001),
    "one_class": Solver(2, "one-class", "one-class", 0.001),
    "epsilon_svr": Solver(3, "epsilon-svr", "regression", 0.001),
    "nu_svr": Solver(4, "nu-svr", "regression", 0.001),
}
KERNELS = ("linear", "polynomial", "rbf", "sigmoid", "precomputed")  # In the order of -t.
SCALES = {"auto": [], "none": ["false", "no", "off"], "standard": ["true", "yes", "on"]}
SCALES |= {"minmax": [], "maxabs": []}
# Each pair solves one problem, in its primal and in its dual form.
PAIRS = [(f"{problem}_primal", f"{problem}_dual") for problem in ("svc", "logistic", "svr")]
# The first is what a sweep judges, and the last needs a data set with a test split of its own.
METRICS: dict[Task, list[str]] = {
    "classification": ["cv_accuracy", "train_accuracy", "fit_seconds", "test_accuracy"],
    "regression": ["cv_rmse", "train_rmse", "fit_seconds", "cv_r2", "test_rmse"],
    "one-class": [
        "cv_balanced_accuracy",
        "cv_inlier_rate",
        "fit_seconds",
        "train_inlier_rate",
        "test_balanced_accuracy",
    ],
}
FRACTIONS = {*METRICS["classification"], *METRICS["one-class"]} - {"fit_seconds"}


def _spellings(solvers: Mapping[str, Solver]) -> dict[str, list[str]]:
    return {name: [str(solver.number), solver.constant] for name, solver in solvers.items()}


class SvmParams(BaseModel, frozen=True, extra="forbid"):
    dataset: DatasetName = "digits"
    c: Positive = Field(default=1.0, description="The cost of an error")
    nu: float = Field(default=0.5, gt=0, le=1, description="A bound on the share of errors")
    svr_epsilon: float = Field(default=0.1, ge=0, description="The error that regression ignores")
    eps: Positive | None = Field(default=None, description="The tolerance. Default: the solver's")
    folds: int = Field(default=5, ge=2, le=1000)
    scale: str = one_of(SCALES, "auto")

    @property
    def scaling(self) -> str | None:
        """The service has settled `auto` for every trial that has a `scale`. Trials of a sweep
        from release 0.1.0 have none, and stay unscaled."""
        return None if self.scale in ("auto", "none") else self.scale


class LinearParams(SvmParams, frozen=True):
    solver: str = one_of(_spellings(SOLVERS), "svc_dual")
    bias: float | None = Field(
        default=None, description="A constant feature, unless it is negative. Default: 1 if scaled"
    )

    @property
    def chosen(self) -> Solver:
        return SOLVERS[self.solver]


class KernelParams(SvmParams, frozen=True):
    svm_type: str = one_of(_spellings(SVM_TYPES), "c_svc")
    kernel: str = one_of({k: [str(n), k[:4]] for n, k in enumerate(KERNELS)}, "rbf")
    kernel_gamma: Positive | None = Field(default=None, description="Default: 1 / features")
    degree: int = Field(default=3, ge=1, le=100)
    coef0: float = 0.0

    @property
    def chosen(self) -> Solver:
        return SVM_TYPES[self.svm_type]


class SvmLibrary(NamedTuple):
    params: type[LinearParams] | type[KernelParams]
    key: str  # The parameter that picks the solver.
    solvers: Mapping[str, Solver]
    conditions: Mapping[str, Condition]


LIBRARIES = {
    "liblinear": SvmLibrary(
        LinearParams,
        "solver",
        SOLVERS,
        {
            "c": Condition("solver", [name for name in SOLVERS if name != "one_class"]),
            "nu": Condition("solver", ["one_class"]),
            "svr_epsilon": Condition(
                "solver", [n for n, s in SOLVERS.items() if s.task == "regression"]
            ),
        },
    ),
    "libsvm": SvmLibrary(
        KernelParams,
        "svm_type",
        SVM_TYPES,
        {
            "c": Condition("svm_type", ["c_svc", "epsilon_svr", "nu_svr"]),
            "nu": Condition("svm_type", ["nu_svc", "one_class", "nu_svr"]),
            "svr_epsilon": Condition("svm_type", ["epsilon_svr"]),
            "kernel_gamma": Condition("kernel", ["polynomial", "rbf", "sigmoid"]),
            "degree": Condition("kernel", ["polynomial"]),
            "coef0": Condition("kernel", ["polynomial", "sigmoid"]),
        },
    ),
}


def _tailor(sweep: Setup) -> WorkloadSchema:
    """Gives the schema the metrics of the task that the sweep's solvers share."""
    library, values = LIBRARIES[sweep.workload.name], sweep.values
    tasks = {library.solvers[str(name)].task: name for name in values(library.key)}
    if len(tasks) > 1:
        kinds = " and ".join(f"{name} is {task}" for task, name in tasks.items())
        raise InvalidInput(
            f"parameters.{library.key}", f"{kinds}, so no metric fits all. Sweep them apart."
        )
    refuse_unused(sweep.swept, library.conditions, values)
    (task,) = tasks
    metrics = METRICS[task][: -1 if any(d.split_made for d in sweep.datasets.values()) else None]
    judged = {"metric": metrics[0], "goal": kind_of(metrics[0], {}).goal, "metrics": metrics}
    return sweep.workload.model_copy(update=judged)


def _resolve(sweep: Setup, params: Params) -> Params:
    """Check the values against the data, and work out those left open."""
    library = LIBRARIES[sweep.workload.name]
    given = library.params.model_validate(fill_defaults(sweep, params))
    dataset, task = find_dataset(given.dataset, sweep.datasets), given.chosen.task
    place, name = f"parameters.{library.key}", dataset.name
    rows, features = dataset.given_rows, math.prod(dataset.shape)
    if task != "regression" and dataset.classes == 0:
        fitting = ", ".join(n for n, each in library.solvers.items() if each.task == "regression")
        raise InvalidInput(
            place,
            f"the label of {name} is a quantity. Use one of {fitting}; "
            "or add the data again with --target classes.",
        )
    if task == "regression" and dataset.named_classes:
        raise InvalidInput(place, f"regression needs numbers, and the labels of {name} are names.")
    if task == "classification" and dataset.classes == 1:
        raise InvalidInput(place, f"{name} has a single class. Use one_class.")
    if given.folds > rows:
        raise InvalidInput("parameters.folds", f"{name} has only {rows} rows. Give fewer.")
    resolved: Params = dict(given)
    resolved |= {"dataset": name, "eps": given.eps or given.chosen.eps}
    del resolved["scale"]
    if "scale" in sweep.workload.parameters:  # A sweep from release 0.1.0 lacks it.
        resolved["scale"] = _scale(given, dataset)
    if isinstance(given, LinearParams):
        if task == "one-class" and given.bias is not None and given.bias >= 0:
            raise InvalidInput("parameters.bias", "one_class has an offset of its own. Remove it.")
        # Without a bias, a model of centred features would have to pass through their mean.
        needs_bias = resolved.get("scale", "none") != "none" and task != "one-class"
        usual = 1.0 if needs_bias else -1.0
        return resolved | {"bias": usual if given.bias is None else given.bias}
    if given.kernel == "precomputed" and features - rows not in (0, 1):
        raise InvalidInput(
            "parameters.kernel",
            f"precomputed needs a column for each of the {rows} rows, and {name} has {features}.",
        )
    return resolved | {"kernel_gamma": given.kernel_gamma or 1 / features}


def _scale(given: LinearParams | KernelParams, dataset: Dataset) -> str:
    kernel = given.kernel if isinstance(given, KernelParams) else "linear"
    if kernel == "precomputed" and given.scaling:
        raise InvalidInput("parameters.scale", "a precomputed kernel cannot be scaled. Remove it.")
    if given.scale != "auto":
        return given.scale
    if kernel == "precomputed" or not dataset.from_columns:
        return "none"
    # All but the RBF kernel part one class from the origin, where centring would put it.
    return "maxabs" if given.chosen.task == "one-class" and kernel != "rbf" else "standard"


def _majorities(sweep: Setup) -> dict[str, float]:
    scores = {}
    for name, data in sweep.datasets.items():
        own = {"cv": data.majority, "train": data.majority, "test": data.test_majority}
        if (score := own.get(sweep.metric.name.removesuffix("_accuracy"))) is not None:
            scores[name] = score
    return scores


SVM_HOOKS = [
    Hooks(
        WorkloadSchema(
            name=name,
            metric="cv_accuracy",
            goal="maximize",
            curves=False,
            diverged_as=diverged_as,
            parameters=parameters_of(LIBRARIES[name].params),
        ),
        f"tsgd_workers.svm.{module}",
        library=f"{name}-official",
        extra="svm",
        tailor=_tailor,
        resolve=_resolve,
        labels=Labels(symbols={"c": "C"}, kinds=dict.fromkeys(FRACTIONS, "fraction")),
        solver_pairs=PAIRS,
        majorities=_majorities,
    )
    for name, module, diverged_as in [
        ("liblinear", "linear", "diverged"),
        ("libsvm", "kernel", "infeasible"),
    ]
]
