"""Cross-validates either library's solver, and reports the metrics of its task."""

import ctypes
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tsgd_sweep import Run
from tsgd_sweep.data.arrays import Array, Data, Rows, stacked
from tsgd_sweep.workloads.svm import METRICS, KernelParams, LinearParams, Task
from tsgd_workers.svm.keeping import keep_model
from tsgd_workers.svm.scaling import Scaling, fit_scaling

SIGN_OF_LIFE_SECONDS = 10
PREDICTED_AT_A_TIME = 2_000


class Fitted(NamedTuple):
    model: Any
    limit: str  # What to say, if the solver stopped at its iteration limit.


class Trained(NamedTuple):
    model: Any
    whole: Any  # All rows, scaled for this model. Its support vectors point into them.
    scaling: Scaling
    seconds: float


@dataclass(frozen=True)
class Learner:
    """One library with one setting. Its `problem` is the library's own structure of rows."""

    problem: Callable[[Rows], Any]
    fit: Callable[[Any], Fitted]
    predict: Callable[[Any, Any], float]
    save: Callable[[bytes, Any], int]


class Listener:
    """Takes what a solver prints. While it prints, the run is not hanging."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._lines: list[bytes] = []
        self._shown = time.monotonic()

    def __call__(self, text: bytes) -> None:
        if b"WARNING" in text or b"#iter" in text:
            self._lines.append(text)
        if time.monotonic() - self._shown > SIGN_OF_LIFE_SECONDS:
            self._shown = time.monotonic()
            self._run.describe()

    def take(self) -> str:
        text, self._lines = b"".join(self._lines).decode(), []
        return text


def validate(run: Run, data: Data, params: LinearParams | KernelParams, learner: Learner) -> None:
    task, folds, data = params.chosen.task, params.folds, data.unfilled()
    x, y = data.as_given()
    given = np.arange(len(y))
    if data.order is None:
        x, y = stacked(x, data.x_test), stacked(y, data.y_test)
    truth, meanings = _targets(run, data, y, given, task)
    if x.ndim > 2:  # Images become rows of pixels from 0 to 1.
        x = sparse.csr_matrix(x.reshape(len(x), -1)) / 255
    # Unless rows are scaled or filled, all fits share one copy of them in the library's form.
    is_fixed = params.scaling is None and data.missing is None
    shared = learner.problem(sparse.csr_matrix(x)) if is_fixed else None
    limits = []

    def fit(rows: Array, what: str) -> Trained:
        rows = rows[truth[rows] == 1] if task == "one-class" else rows
        scaling = fit_scaling(x[rows], params.scaling)
        whole = shared or learner.problem(sparse.csr_matrix(scaling.apply(x)))
        part = _subset(whole, rows, truth)
        ctypes.CDLL(None).srand(run.seed)  # Coordinate descent shuffles with C's rand().
        started = time.thread_time()  # Other runs on the machine do not count.
        model, limit = learner.fit(part)
        seconds = time.thread_time() - started
        print(f"{what}: {len(rows):,} rows in {seconds:.3g} s. {limit}".strip())
        limits.append(limit)
        return Trained(model, whole, scaling, seconds)

    def predict(trained: Trained, rows: Array) -> Array:
        predicted, model, nodes = [], trained.model, trained.whole.x
        for part in np.array_split(rows, math.ceil(len(rows) / PREDICTED_AT_A_TIME)):
            predicted += [learner.predict(model, nodes[row]) for row in part.tolist()]
            run.progress(len(limits) / (folds + 1))  # With many support vectors, this takes long.
        return np.array(predicted)

    fold_of, held_out = _folds(truth[given], folds, run.seed, task), np.empty(len(given))
    for fold in range(folds):
        held, what = fold_of == fold, f"Fold {fold + 1} of {folds}"
        held_out[held] = predict(fit(given[~held], what), given[held])
    final = fit(given, "The final model")
    scores = _scores("cv", held_out, truth[given], task)
    for split, rows in (("train", given), ("test", np.arange(len(given), len(y)))):
        scores |= _scores(split, predict(final, rows), truth[rows], task) if len(rows) else {}
    if hit := [limit for limit in limits if limit]:
        run.describe(warning=f"{hit[0]} ({len(hit)} of {len(limits)} fits)")
    scores |= {"fit_seconds": final.seconds}
    run.report(
        **{name: scores[name] for name in METRICS[task] if name in scores}, hit_limit=int(bool(hit))
    )
    keep_model(run, lambda path: learner.save(path, final.model), data, final.scaling, meanings)


def _targets(
    run: Run, data: Data, y: Array, given: Array, task: Task
) -> tuple[Array, dict[int, str]]:
    """The labels to fit: the file's own where possible, so that a saved model predicts those.
    Where they are not, it also returns the class that each stands for."""
    if data.classes is None:
        return y, {}
    labels = data.classes.tolist()
    if task == "one-class":
        signed = set(labels) == {-1, 1}
        normal = labels.index(1) if signed else int(np.bincount(y[given]).argmax())
        run.describe(inliers=f"the class {labels[normal]}")
        return np.where(y == normal, 1.0, -1.0), {1: str(labels[normal])}
    if task == "regression" or all(type(label) is int and abs(label) < 2**31 for label in labels):
        return np.asarray(data.classes[y], dtype=np.float64), {}
    print("In the model, the classes are:", ", ".join(f"{n} {c}" for n, c in enumerate(labels)))
    return y.astype(np.float64), dict(enumerate(map(str, labels)))


def _folds(truth: Array, folds: int, seed: int, task: Task) -> Array:
    """Each row's fold, from the seed alone. Every class is spread evenly over the folds."""
    order = np.random.RandomState(seed).permutation(len(truth))
    if task != "regression":
        order = order[np.argsort(truth[order], kind="stable")]
    return np.asarray(np.argsort(order) % folds)


def _subset(whole: Any, rows: Array, truth: Array) -> Any:
    """A problem that points at these rows of `whole`, as the libraries' own folds do."""
    part = type(whole).from_buffer_copy(whole)
    addresses = np.ctypeslib.as_array(
        ctypes.cast(whole.x, ctypes.POINTER(ctypes.c_size_t)), (whole.l,)
    )
    part.l, part.n = len(rows), whole.n
    part.arrays = x, y = addresses[rows], truth[rows]  # A bare pointer would not keep them alive.
    part.x, part.y = x.ctypes.data_as(type(whole.x)), y.ctypes.data_as(type(whole.y))
    return part


def _scores(split: str, predicted: Array, truth: Array, task: Task) -> dict[str, float]:
    if task == "classification":
        return {f"{split}_accuracy": float((predicted == truth).mean())}
    if task == "regression":
        squares, spread = float(((predicted - truth) ** 2).mean()), float(truth.var())
        return {
            f"{split}_rmse": squares**0.5,
            f"{split}_r2": 1 - squares / spread if spread else np.nan,
        }
    recalls = {kind: float((predicted[truth == kind] == kind).mean()) for kind in np.unique(truth)}
    return {
        f"{split}_balanced_accuracy": sum(recalls.values()) / len(recalls),
        f"{split}_inlier_rate": recalls.get(1, np.nan),
    }
