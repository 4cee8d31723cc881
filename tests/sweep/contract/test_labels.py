"""A workload's own names and declared kinds decide how things are written, and no other's do."""

import json
from dataclasses import replace

import pytest

from tsgd_dashboards import tables
from tsgd_dashboards.figures import selection
from tsgd_sweep import Gamma, workload
from tsgd_sweep.analysis.ranking import ranked
from tsgd_sweep.analysis.results import Results, RunResult, TrialResult
from tsgd_sweep.analysis.sensitivity import sensitivity
from tsgd_sweep.planning.catalog import Catalog
from tsgd_sweep.planning.designs import design_of

KINDS = {"hits": "fraction", "test_accuracy": "number", "cost": "loss"}


@workload(metric="hits", goal="maximize", metrics=KINDS)
def mine(
    run, lr: float = 0.5, c: float = 1.0, switch: float = 0.375, decay: Gamma = 1.00001234
): ...


def results_of(parameters, name="mine", seeds=lambda _: 2, **keys):
    text = json.dumps({"workload": name, "parameters": parameters, "seeds": 5, **keys}).encode()
    design = design_of(text, (), Catalog(plugins={"mine": mine.schema}))
    trials = [
        TrialResult(
            number,
            each.point,
            each.params,
            [
                RunResult(0, seed, "complete", 0.5 + number / 10 + (seed * (number + 1)) % 3 / 1000)
                for seed in range(1, seeds(number) + 1)
            ],
        )
        for number, each in enumerate(design.configurations)
    ]
    return Results(design.spec, trials, lambda run: [dict.fromkeys(KINDS, run.value)])


def test_a_plugins_parameters_are_not_relabelled_as_ours():
    results = results_of({})
    params = results.trials[0].params
    assert results.labels.settings(params, params) == (
        "lr = 0.5, c = 1, switch = 0.375, decay = 1.00001234"
    )
    ours = results_of({"optimizer": "sgdm", "switch": 0.375}, "image")
    assert ours.labels.settings(["switch"], ours.trials[0].params) == "switch = 3/8"
    assert (ours.labels.name("lr"), results_of({}, "libsvm").labels.name("c")) == ("LR", "C")


@pytest.mark.parametrize(
    ("metric", "goal", "tolerance", "written", "axis"),
    [
        ("hits", "maximize", 0.005, "60.15%", {"tickformat": ".3~%"}),
        ({"name": "test_accuracy", "goal": "maximize"}, "maximize", 0.006015, "0.6015", {}),
        ("cost", "minimize", 0.005015, "0.6015", {"type": "log", "tickformat": "~g"}),
    ],
)
def test_a_metrics_goal_tolerance_and_format_follow_from_its_kind(
    metric, goal, tolerance, written, axis
):
    results = results_of({"lr": [1, 2]}, metric=metric)
    found = sensitivity(results)
    assert (found.metric.goal, found.tolerance) == (goal, pytest.approx(tolerance))
    assert tables.levels(results, "lr").rows[1][1].startswith(f"{written} ±")
    drawn = selection.draw(results, f"{found.metric.name}_by_lr")["layout"]["yaxis"]
    assert {key: drawn[key] for key in ("type", "tickformat") if key in drawn} == axis


def test_trials_with_their_own_numbers_of_seeds_are_compared_on_those_that_they_share():
    results = results_of({"lr": [1, 2, 3]}, seeds=[1, 5, 4].__getitem__)
    found = sensitivity(results)
    assert (found.compared, found.seeds, found.parameters["lr"].verdict) == (3, 1, "sensitive")
    assert [row[2] for row in tables.levels(results, "lr").rows] == ["1", "5", "4"]
    subtitle = selection.draw(results, "hits_by_lr")["layout"]["title"]["subtitle"]["text"]
    assert subtitle.startswith("Mean of 1 to 5 seeds")


def test_only_a_declared_fraction_is_multiplied_by_100():
    assert results_of({}).labels.change(1.5, "val_accuracy") == "1.5"
    for name, metric in [("image", "val_accuracy"), ("libsvm", "cv_inlier_rate")]:
        assert results_of({}, name).labels.change(0.015, metric) == "1.50 points"


def with_values(*rows):
    """A word in place of a value is the state of a run without one."""
    results = results_of({"lr": list(range(1, len(rows) + 1))})
    runs = [
        [
            RunResult(0, seed, *((each, None) if isinstance(each, str) else ("complete", each)))
            for seed, each in enumerate(row, 1)
        ]
        for row in rows
    ]
    trials = [replace(trial, runs=own) for trial, own in zip(results.trials, runs, strict=True)]
    return replace(results, trials=trials)


def test_the_best_trial_is_ahead_on_the_seeds_that_it_shares_with_its_rival():
    results = with_values([0.9], [0.91, 0.5, 0.5], [0.8, 0.4, 0.4])
    assert [trial.number for trial in ranked(results)] == [1, 0, 2]
    assert sensitivity(results).best.value == pytest.approx(1.91 / 3)


def test_trials_that_the_answer_leaves_out_are_still_ranked_by_value():
    results = with_values([0.5, "failed", 0.5], [0.6, 0.6, "failed"], ["failed", 0.9, 0.9])
    assert [trial.number for trial in ranked(results)] == [2, 1, 0]
