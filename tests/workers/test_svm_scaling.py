"""Scaling and filling, against scikit-learn's pipelines and LIBSVM's own tools."""

import io
import json
import shutil
import subprocess
import zipfile

import numpy as np
import pandas as pd
import pytest
from libsvm import svmutil
from scipy import sparse
from sklearn import preprocessing
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.impute import SimpleImputer
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, SVR

from tests.support.needs import need, real_data
from tsgd_sweep import Run
from tsgd_sweep.contract.datasets import ReadOptions
from tsgd_sweep.data.formats.reading import read
from tsgd_sweep.data.store import Datasets
from tsgd_sweep.planning.catalog import Catalog
from tsgd_sweep.planning.designs import design_of
from tsgd_workers.svm.kernel import libsvm
from tsgd_workers.svm.linear import liblinear
from tsgd_workers.svm.scaling import fit_scaling
from tsgd_workers.svm.validation import _folds

RANDOM = np.random.default_rng(0)
SCALERS = {
    "standard": preprocessing.StandardScaler(),
    "minmax": preprocessing.MinMaxScaler((-1, 1)),
    "maxabs": preprocessing.MaxAbsScaler(),
}


@pytest.fixture
def train(tmp_path):
    """Adds a file, and trains the trial that the service would make of the parameters."""

    class Keeping(Run):
        def keep_file(self, write, suffix):
            write(tmp_path / "kept")
            self.kept = (tmp_path / "kept").read_bytes()

    def train(workload, source, label=None, **parameters):
        if isinstance(source, pd.DataFrame):
            source.to_csv(tmp_path / "t.csv", index=False)
            source = tmp_path / "t.csv"
        store = Datasets(tmp_path)
        added = store.add("t", read(source, ReadOptions(label=label)))
        sweep = {"workload": workload.schema.name, "parameters": {"dataset": "t"} | parameters}
        (trial,) = design_of(json.dumps(sweep).encode(), (), Catalog(store.all())).configurations
        workload(run := Keeping(dataset_file=store.file(added.digest)), **trial.params)
        (run.record,) = run.history
        return run

    return train


@pytest.mark.parametrize(
    ("file", "label", "c", "gamma", "least"),
    [
        ("wine.data", "14", 2, 2**-5, 0.97),
        ("glass.data", "11", 32, 2**-3, 0.65),
        ("german.csv", "21", 2, 2**-7, 0.74),
        ("penguins.csv", "species", 2, 2**-5, 0.98),
    ],
)
def test_public_tables_score_as_scikit_learns_scaled_pipeline(train, file, label, c, gamma, least):
    path = real_data(f"tables/{file}")
    frame = pd.read_csv(path, header=None if label.isdecimal() else 0)
    y = frame.pop(int(label) - 1 if label.isdecimal() else label).factorize(sort=True)[0]
    x = pd.get_dummies(frame.drop(columns=[0] if file == "glass.data" else [])).to_numpy(float)
    theirs = make_pipeline(SimpleImputer(), SCALERS["standard"], SVC(C=c, gamma=gamma))
    held_out = cross_val_predict(theirs, x, y, cv=PredefinedSplit(_folds(y, 5, 1, "")))
    score = train(libsvm, path, label, c=c, kernel_gamma=gamma).record["cv_accuracy"]
    assert least < score == pytest.approx((held_out == y).mean(), abs=0.015)


def test_random_features_beside_a_sorted_counter_score_as_chance(train):
    a, b = RANDOM.normal(size=(2, 200))
    frame = pd.DataFrame({"No.": range(1, 201), "a": a, "b": b, "Group": np.repeat([*"AB"], 100)})
    assert train(libsvm, frame, "Group").record["cv_accuracy"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("scale", ["none", *SCALERS])
def test_each_fold_is_filled_and_scaled_by_its_own_training_rows(train, scale):
    """One outlier would shift every other row's fill and scale if it leaked out of its fold."""
    x = RANDOM.normal(size=(40, 3)) * [1, 30, 0.1] + 5
    y = x[:, 0] + x[:, 2] * 10
    x[0, 0], x[RANDOM.permutation(40)[:9], 0] = 500, np.nan
    steps = [SimpleImputer(), SCALERS.get(scale), SVR(gamma=0.1, tol=1e-7)]
    folds = PredefinedSplit(_folds(y, 5, 1, "regression"))
    honest = cross_val_predict(make_pipeline(*steps), x, y, cv=folds)
    leaky = cross_val_predict(steps[-1], make_pipeline(*steps[:-1]).fit_transform(x), y, cv=folds)
    frame = pd.DataFrame(x, columns=[*"abc"]).assign(label=y)
    run = train(libsvm, frame, svm_type="epsilon_svr", kernel_gamma=0.1, eps=1e-7, scale=scale)
    right, wrong = (np.sqrt(((held_out - y) ** 2).mean()) for held_out in (honest, leaky))
    assert wrong != pytest.approx(right, abs=1e-5) == run.record["cv_rmse"]


@pytest.mark.parametrize("scale", SCALERS)
def test_sparse_rows_are_scaled_without_a_shift(scale):
    x = sparse.random(30, 12, 0.2, "csr", rng=0, data_rvs=lambda n: RANDOM.normal(size=n) * 50)
    theirs = preprocessing.StandardScaler(with_mean=False)
    expected = (theirs if scale == "standard" else SCALERS["maxabs"]).fit_transform(x)
    scaled = fit_scaling(x, scale).apply(x)
    assert scaled.nnz == x.nnz
    np.testing.assert_allclose(scaled.toarray(), expected.toarray())


def test_a_scaled_linear_model_has_the_bias_that_centred_features_need(train):
    x = RANDOM.normal(size=200)
    frame = pd.DataFrame({"a": x + 100, "label": (x > 1).astype(int)})
    assert train(liblinear, frame).record["cv_accuracy"] > 0.95
    assert train(liblinear, frame, bias=-1).record["cv_accuracy"] < 0.75


@pytest.mark.slow
@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("scale", SCALERS)
def test_svm_scale_reads_the_range_file_and_gives_the_same_rows(tmp_path, scale, is_sparse):
    x = RANDOM.normal(size=(20, 5)) * [1, 1e4, 1e-4, 0, 0] + [0, 0, 1, 7, 0]
    x[RANDOM.random(x.shape) < [0.3, 0.3, 0, 0, 0]] = 0
    new = np.concatenate([x, 3 * x + 1])  # Beyond the range, and where a feature was constant.
    form = sparse.csr_matrix if is_sparse else np.asarray
    scaling = fit_scaling(form(x), scale)
    (tmp_path / "range").write_text(scaling.range_file())
    dump_svmlight_file(new, np.zeros(40), str(tmp_path / "rows"), zero_based=False)
    command = [need(shutil.which("svm-scale"), "LIBSVM's svm-scale"), "-r", "range", "rows"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    theirs = load_svmlight_file(io.BytesIO(printed), n_features=5, zero_based=False)[0]
    ours = sparse.csr_matrix(scaling.apply(form(new)))
    np.testing.assert_allclose(theirs.toarray(), ours.toarray(), rtol=1e-5, atol=1e-9)


def test_a_kept_model_comes_with_all_that_raw_rows_need(train, tmp_path):
    raw = pd.read_csv(path := real_data("tables/penguins.csv"))
    run = train(libsvm, path, "species", c=0.05)
    zipfile.ZipFile(io.BytesIO(run.kept)).extractall(tmp_path)
    about = json.loads((tmp_path / "svm.model.features.json").read_text())
    x = np.column_stack(
        [
            raw[each["column"]].fillna(each["fill"])
            if "fill" in each
            else raw[each["column"]].fillna("") == each["category"]
            for each in about["features"]
        ]
    )
    _, low, high = np.loadtxt(tmp_path / "svm.model.range", skiprows=2).T
    model = svmutil.svm_load_model(str(tmp_path / "svm.model"))
    predicted = svmutil.svm_predict([], 2 * (x - low) / (high - low) - 1, model, "-q")[0]
    names = [about["classes"][str(int(label))] for label in predicted]
    assert 0.5 < (raw["species"] == names).mean() == run.record["train_accuracy"] < 1
    assert [each["name"] for each in about["features"][2:4]] == [
        "island=Torgersen",
        "bill_length_mm",
    ]


def test_libsvm_text_stays_unscaled_and_its_model_comes_alone(train):
    run = train(libsvm, real_data("heart_scale"))
    y, x = svmutil.svm_read_problem(str(real_data("heart_scale")))
    assert run.kept.startswith(b"svm_type c_svc")
    assert f"total_sv {svmutil.svm_train(y, x, '-q').l}\n".encode() in run.kept
