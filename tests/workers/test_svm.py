import math

import numpy as np
import pytest
from liblinear import liblinearutil
from libsvm import svmutil
from scipy import sparse
from sklearn import datasets, svm
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from tests.support.needs import real_data
from tsgd_sweep import Diverged, Run
from tsgd_sweep.data.arrays import Raw
from tsgd_sweep.data.formats.reading import read
from tsgd_sweep.data.store import Datasets
from tsgd_sweep.workloads.svm import KERNELS, METRICS, SOLVERS, SVM_TYPES
from tsgd_workers.svm.kernel import libsvm
from tsgd_workers.svm.linear import liblinear
from tsgd_workers.svm.validation import _folds

X, CLASSES = datasets.make_classification(90, 6, n_informative=4, n_classes=3, random_state=0)
Y = np.array([3, 1, 2, *(CLASSES[3:] + 1)])


@pytest.fixture
def fit(tmp_path):
    """Returns the run, whose model is in its `file`."""

    class Keeping(Run):
        file = tmp_path / "kept"

        def keep_file(self, write, suffix):
            write(self.file)

    def fit(workload, raw=None, seed=1, **params):
        store = Datasets(tmp_path)
        added = store.add("mine", raw or Raw({"x_train": X, "y_train": Y}))
        workload(run := Keeping(seed, dataset_file=store.file(added.digest)), **params)
        (run.record,) = run.history
        return run

    return fit


@pytest.mark.parametrize(("solver", "right"), [(1, 228), (2, 228), (0, 226), (7, 226)])
def test_heart_scale_gives_the_known_training_accuracy(fit, solver, right):
    run = fit(liblinear, read(real_data("heart_scale")), solver=solver, c=1, eps=1e-4)
    assert run.record["train_accuracy"] == right / 270


def test_the_solvers_numbers_names_and_tolerances_are_the_librarys():
    for solver in SOLVERS.values():
        theirs = liblinearutil.parameter(f"-s {solver.number}")
        assert (liblinearutil.solver_names(solver.number).name.lower(), theirs.eps) == (
            solver.constant,
            solver.eps,
        )
    assert len(SOLVERS) == len(liblinearutil.solver_names)
    assert [form.name.lower() for form in svmutil.svm_forms] == list(SVM_TYPES)
    assert [name.name.lower()[:3] for name in svmutil.kernel_names] == [k[:3] for k in KERNELS]


@pytest.mark.parametrize("name", SOLVERS)
def test_every_linear_solver_saves_the_model_that_the_library_trains(fit, name):
    solver = SOLVERS[name]
    bias = -1 if solver.task == "one-class" else 2
    run = fit(liblinear, solver=name, c=0.05, bias=bias, eps=1e-5)
    assert list(run.record) == [*METRICS[solver.task][:-1], "hit_limit"]
    rows = np.bincount(Y).argmax() == Y if solver.task == "one-class" else slice(None)
    theirs = liblinearutil.train(
        Y[rows], X[rows], f"-q -s {solver.number} -c 0.05 -B {bias} -e 1e-5"
    )
    ours = liblinearutil.load_model(str(run.file))
    expected, actual = (liblinearutil.predict(Y, X, model, "-q") for model in (theirs, ours))
    np.testing.assert_allclose(actual[2], expected[2], atol=2e-2)
    if solver.task == "classification":
        assert ours.get_labels() == [3, 1, 2]
        assert run.record["train_accuracy"] == pytest.approx(actual[1][0] / 100)
    if solver.task == "regression":
        assert run.record["train_rmse"] == pytest.approx(math.sqrt(actual[1][1]))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("svm_type", ["c_svc", "nu_svc", "epsilon_svr", "nu_svr"])
def test_cross_validation_is_scikit_learns_on_the_same_folds(fit, svm_type, kernel):
    shared = {"degree": 2, "coef0": 0.5}
    theirs = {"c_svc": svm.SVC, "nu_svc": svm.NuSVC, "epsilon_svr": svm.SVR, "nu_svr": svm.NuSVR}[
        svm_type
    ](kernel=kernel.replace("nomial", ""), gamma=0.02, tol=1e-6, **shared)
    x, task = X @ X.T if kernel == "precomputed" else X, SVM_TYPES[svm_type].task
    raw = Raw({"x_train": x, "y_train": Y})
    run = fit(
        libsvm,
        raw,
        4,
        svm_type=svm_type,
        kernel=kernel,
        kernel_gamma=0.02,
        eps=1e-6,
        folds=3,
        **shared,
    )
    held_out = cross_val_predict(theirs, x, Y, cv=PredefinedSplit(_folds(Y, 3, 4, task)))
    if task == "classification":  # A tie between three classes goes by their order, which differs.
        assert run.record["cv_accuracy"] == pytest.approx((held_out == Y).mean(), abs=0.04)
    else:
        assert run.record["cv_rmse"] == pytest.approx(
            np.sqrt(((held_out - Y) ** 2).mean()), abs=1e-3
        )


def test_a_saved_kernel_model_predicts_the_files_own_labels(fit):
    run = fit(libsvm, c=4)
    ours, theirs = svmutil.svm_load_model(str(run.file)), svmutil.svm_train(Y, X, "-q -c 4")
    predicted = svmutil.svm_predict(Y, X, ours, "-q")[0]
    assert predicted == svmutil.svm_predict(Y, X, theirs, "-q")[0]
    assert (ours.get_labels(), run.record["train_accuracy"]) == ([3, 1, 2], (predicted == Y).mean())


def test_one_class_learns_the_largest_class_and_is_scored_on_the_others(fit):
    x = np.concatenate([X, X[:20] + 50])
    raw = Raw({"x_train": x, "y_train": np.array(["fine"] * 90 + ["broken"] * 20)})
    run = fit(libsvm, raw, svm_type=2, nu=0.2, kernel_gamma=0.01)
    assert run.details["inliers"] == "the class fine"
    assert run.record["cv_inlier_rate"] == pytest.approx(0.8, abs=0.08)
    assert run.record["cv_balanced_accuracy"] == pytest.approx(
        (run.record["cv_inlier_rate"] + 1) / 2
    )


def test_a_given_test_split_is_scored_and_never_trained_on(fit):
    y = (X[:, 0] > 0).astype(int)
    run = fit(liblinear, Raw({"x_train": X, "y_train": y, "x_test": X, "y_test": 1 - y}))
    assert run.record["test_accuracy"] == pytest.approx(1 - run.record["train_accuracy"])
    assert run.record["cv_accuracy"] > 0.9


def test_the_folds_and_the_result_follow_the_seed(fit):
    first, again, other = (
        fit(liblinear, seed=seed).record | {"fit_seconds": 0} for seed in (1, 1, 2)
    )
    assert first == again != other
    for label in (1, 2, 3):
        assert np.ptp(np.bincount(_folds(Y, 5, 1, "classification")[label == Y])) <= 1


@pytest.mark.parametrize("workload", [liblinear, libsvm])
def test_sparse_data_stays_sparse(fit, workload):
    """Dense, it would take 160 GB."""
    y = np.arange(2000) % 2
    x = sparse.csr_matrix((np.ones(2000), 9_999_998 + y, np.arange(2001)))
    options = {"kernel": "linear"} if workload is libsvm else {}
    run = fit(workload, Raw({"x_train": x, "y_train": y}), folds=2, **options)
    assert run.record["cv_accuracy"] == 1


def test_a_solver_at_its_iteration_limit_is_marked(fit):
    assert (fit(liblinear, c=0.01).record["hit_limit"], fit(libsvm).record["hit_limit"]) == (0, 0)
    run = fit(liblinear, c=1000, eps=1e-6)
    assert run.record["hit_limit"] == 1
    assert (
        run.details["warning"]
        == "It hit its iteration limit and went on with the primal solver (6 of 6 fits)"
    )
    tangled = Raw({"x_train": X[:12] * 1e4, "y_train": np.arange(12) % 2})
    assert fit(libsvm, tangled, kernel="linear", c=1e6, folds=2).record["hit_limit"] == 1


def test_an_infeasible_nu_is_a_result_that_names_the_largest(fit):
    raw = Raw({"x_train": X, "y_train": (np.arange(90) < 10).astype(int)})
    with pytest.raises(Diverged, match=r"ν = 0.5 is infeasible: classes of 8 and 64 .* 0.222"):
        fit(libsvm, raw, svm_type="nu_svc")
    assert fit(libsvm, raw, svm_type="nu_svc", nu=0.22).record["train_accuracy"] > 0.8
