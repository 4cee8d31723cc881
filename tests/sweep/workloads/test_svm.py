import json

import numpy as np
import pytest

from tsgd_dashboards import answers
from tsgd_dashboards.figures import selection
from tsgd_sweep.analysis.sensitivity import sensitivity
from tsgd_sweep.contract.datasets import Dataset
from tsgd_sweep.contract.parameters import Parameter
from tsgd_sweep.data.arrays import Raw
from tsgd_sweep.errors import InvalidInput
from tsgd_sweep.planning.catalog import Catalog
from tsgd_sweep.planning.designs import design_of, expand
from tsgd_sweep.planning.extending import extended
from tsgd_sweep.workloads.svm import LinearParams

TABLE = Dataset(name="", train=80, test=20, shape=(4,), classes=3, split_made=True)
KINDS = {
    "flowers": {"named_classes": True, "from_columns": True},
    "prices": {"classes": 0},
    "marks": {"split_made": False},
}
CATALOG = Catalog(
    {name: TABLE.model_copy(update={"name": name} | own) for name, own in KINDS.items()}
)


def design(workload, keys=(), **parameters):
    sweep = {"workload": workload, "parameters": {"dataset": "flowers"} | parameters, **dict(keys)}
    return design_of(json.dumps(sweep).encode(), (), CATALOG)


def test_a_solver_is_given_by_number_by_name_or_by_the_librarys_constant():
    planned = design("liblinear", solver=[2, "SVC_primal", "L2R_L2LOSS_SVC", "7"], C="2^-3")
    assert [
        (c.params["solver"], c.params["eps"], c.params["c"]) for c in planned.configurations
    ] == [
        ("svc_primal", 0.01, 0.125),
        ("logistic_dual", 0.1, 0.125),
    ]
    (only,) = design("libsvm", svm_type="nu-SVC", kernel="poly").configurations
    assert [only.params[key] for key in ("svm_type", "kernel", "kernel_gamma")] == [
        "nu_svc",
        "polynomial",
        0.25,
    ]


@pytest.mark.parametrize(
    ("workload", "keys", "parameters", "metric"),
    [
        ("liblinear", {}, {}, ("cv_accuracy", "maximize")),
        ("liblinear", {}, {"dataset": "prices", "solver": [11, 12]}, ("cv_rmse", "minimize")),
        ("libsvm", {"variants": {"A": {"svm_type": 2}}}, {}, ("cv_balanced_accuracy", "maximize")),
        ("libsvm", {"metric": "fit_seconds"}, {}, ("fit_seconds", "minimize")),
        (
            "libsvm",
            {"metric": "test_rmse"},
            {"dataset": "marks", "svm_type": 4},
            ("test_rmse", "minimize"),
        ),
    ],
)
def test_the_metric_follows_the_task(workload, keys, parameters, metric):
    judged = design(workload, keys, **parameters).spec.metric
    assert (judged.name, judged.goal) == metric


@pytest.mark.parametrize(
    ("workload", "keys", "parameters", "message"),
    [
        ("liblinear", {}, {"solver": 9}, "solver: '9' is unknown. Use one of: logistic_primal"),
        ("liblinear", {}, {"solver": [1, 11]}, "svr_primal is regression, so no metric fits all"),
        ("liblinear", {}, {"solver": 11}, "the labels of flowers are names"),
        ("liblinear", {}, {"dataset": "prices"}, "is a quantity. Use one of svr_primal"),
        ("liblinear", {}, {"solver": 21, "bias": 1}, "bias: one_class has an offset"),
        ("liblinear", {}, {"folds": 101}, "only 100 rows"),
        ("liblinear", {"metric": "test_accuracy"}, {}, "metric.name: 'test_accuracy' is unknown"),
        ("libsvm", {}, {"gamma": 1}, "Did you mean kernel_gamma"),
        ("libsvm", {}, {"nu": [0.1, 0.2]}, "nu: c_svc does not use it, unlike nu_svc"),
        ("libsvm", {}, {"kernel": 4}, "a column for each of the 100 rows"),
        ("libsvm", {"method": "tpe", "trials": 2, "pruner": "median"}, {"c": [1, 2]}, "at its end"),
        ("libsvm", {}, {"kernel": 4, "scale": "minmax"}, "precomputed kernel cannot be scaled"),
        ("image", {}, {}, "flowers is a table"),
    ],
)
def test_what_cannot_be_fitted_is_refused_at_submission(workload, keys, parameters, message):
    with pytest.raises(InvalidInput, match=message):
        design(workload, keys, **parameters)


@pytest.mark.parametrize(
    ("dual_seconds", "dual_score", "heading"),
    [
        (4.0, 0.9, "svc_primal suits digits (1,280 rows × 64 features): it is 4.0× as fast."),
        (4.0, 0.95, "svc_dual suits digits (1,280 rows × 64 features): it scores better."),
        (1.1, 0.901, "svc_primal and svc_dual suit digits (1,280 rows × 64 features) alike."),
    ],
)
def test_primal_against_dual_says_which_suits_the_data(desk, dual_seconds, dual_score, heading):
    def record(claim):
        dual, c = claim.params["solver"] == "svc_dual", claim.params["c"]
        seconds, score = (dual_seconds, dual_score) if dual else (1.0, 0.9)
        return [
            {
                "cv_accuracy": score - 0.1 / c,
                "fit_seconds": seconds * c,
                "hit_limit": dual * (c > 1),
            }
        ]

    sweep_id = desk.submit({"c": [1, 8], "solver": [2, 1]}, "liblinear", seeds=2)
    assert "extra [svm]" in desk.sweep(sweep_id).waiting_for
    desk.lacks = set()
    desk.register()
    desk.train(record)
    found = sensitivity(results := desk.service.results(sweep_id))
    said, why = answers.solver(found, *found.solvers)
    assert said == heading
    assert f"At the best, C = 8, it takes 8.0 s against {8 * dual_seconds:.1f} s" in why
    primal, dual, marks = selection.draw(results, "fit_seconds_by_c")["data"]
    assert (primal["y"], dual["y"]) == ([1, 8], [dual_seconds, 8 * dual_seconds])
    assert (marks["x"], marks["y"]) == ([1], [8 * dual_seconds])


def test_a_list_of_one_value_has_an_answer_and_an_extension_keeps_the_metric(desk, tmp_path):
    desk.lacks = set()
    desk.register()
    sweep_id = desk.submit({"dataset": ["digits"]}, "libsvm", metric="test_accuracy")
    desk.train(lambda _: [{"test_accuracy": 0.5}])
    assert answers.near_best(sensitivity(desk.service.results(sweep_id)), "dataset") == "digits"
    desk.service.datasets.add("whole", Raw({"x_train": np.eye(10), "y_train": np.arange(10) % 2}))
    with pytest.raises(InvalidInput, match="would not report test_accuracy"):
        desk.extend(sweep_id, b"parameters: {dataset: [whole]}")


@pytest.mark.parametrize(
    ("workload", "parameters", "settled"),
    [
        ("libsvm", {}, {"scale": "standard"}),
        ("libsvm", {"dataset": "marks"}, {"scale": "none"}),
        ("libsvm", {"dataset": "marks", "scale": True}, {"scale": "standard"}),
        ("liblinear", {}, {"scale": "standard", "bias": 1}),
        ("liblinear", {"scale": False}, {"scale": "none", "bias": -1}),
        ("liblinear", {"dataset": "marks"}, {"scale": "none", "bias": -1}),
        ("liblinear", {"solver": "one_class"}, {"scale": "maxabs", "bias": -1}),
    ],
)
def test_auto_scales_only_what_was_read_from_columns(workload, parameters, settled):
    (only,) = design(workload, **parameters).configurations
    assert {name: only.params[name] for name in settled} == settled


def test_an_extended_sweep_of_release_0_1_0_repeats_no_trial_and_stays_unscaled():
    spec = design("liblinear", dataset=["marks"], c=[1, 2]).spec
    parameters = {name: each for name, each in spec.workload.parameters.items() if name != "scale"}
    parameters["bias"] = Parameter(type="number", default=-1.0)
    old = spec.model_copy(
        update={"workload": spec.workload.model_copy(update={"parameters": parameters})}
    )
    then = {"nu": 0.5, "svr_epsilon": 0.1, "eps": 0.1, "folds": 5, "solver": "svc_dual", "bias": -1}
    trained = [{"dataset": "marks", "c": c} | then for c in (1, 2)]
    wider = extended(old, {"parameters": {"dataset": ["flowers"]}}, CATALOG)
    added = [each.params for each in expand(wider, trained).configurations]
    assert added == [{"dataset": "flowers", "c": c} | then for c in (1, 2)]
    assert LinearParams(**added[0]).scaling is None
