"""Every sentence of the answer says only what the runs show."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.toy import LEVELS, assess, noisy, results_of
from tsgd_dashboards import answers, tables
from tsgd_dashboards.figures import selection
from tsgd_dashboards.view import Reading
from tsgd_sweep.analysis.narrowing import narrowing
from tsgd_sweep.analysis.sensitivity import sensitivity
from tsgd_sweep.contract.labels import Labels
from tsgd_sweep.errors import InvalidInput

LOSS = {"metric": "loss", "seeds": 1}


def effects(values, mean, noise, sweeps, **keys):
    random = np.random.default_rng(0)
    return [
        assess({"x": values}, noisy(random, mean, noise), **keys).parameters["x"]
        for _ in range(sweeps)
    ]


def test_equal_values_get_no_advice_and_none_is_singled_out():
    found = effects([0, 1, 2, 3, 4, 5], lambda _: 0.98, 0.005, 200)
    assert np.mean([len(effect.near_best) < 6 for effect in found]) <= 0.05
    assert np.mean([effect.edge is not None for effect in found]) <= 0.05


def test_values_that_are_a_tolerance_behind_are_seldom_called_good_or_worse():
    found = effects(LEVELS, lambda p: 0.9 - 0.005 * (p["x"] > 0), 0.001, 200, seeds=12)
    for standing in ("good", "worse"):
        assert np.mean([standing in [at.standing for at in e.levels[1:]] for e in found]) <= 0.05
    assert np.mean([effect.levels[0].standing == "good" for effect in found]) > 0.9


def test_an_unstable_value_leaves_the_others_their_standing():
    means = {0: 0.9, 1: 0.9, 2: 0.9, 3: 0.88, 4: 0.6}
    outcome = noisy(
        np.random.default_rng(0), lambda p: means[p["x"]], lambda p: 0.05 if p["x"] == 4 else 5e-4
    )
    found = assess({"x": LEVELS}, outcome, seeds=12)
    assert answers.bound(found, "x").startswith("Changes accuracy by at least ")
    assert answers.remarks(found, "x") == (
        "Shown to be within the tolerance of the best: 0 to 2. Shown to be worse: 3, 4."
    )


def test_a_harmless_parameters_value_is_not_good_if_it_is_infeasible_where_the_best_is():
    outcome = noisy(np.random.default_rng(0), lambda p: 0.5 + p["y"] / 10, 1e-4)
    results = results_of({"x": [0, 1, 2], "y": [0, 1]}, outcome, seeds=8)
    feasible = [trial for trial in results.trials if trial.point != {"x": 2, "y": 1}]
    effect = sensitivity(replace(results, trials=feasible)).parameters["x"]
    assert effect.verdict == "insensitive"
    assert [level.standing for level in effect.levels] == ["good", "good", "worse"]


def test_the_bounds_of_an_accuracy_never_close_in_from_beyond_100_points():
    random = np.random.default_rng(0)
    results = results_of({"x": [0, 1]}, lambda *_: random.uniform(0.2, 0.9))
    assert [stage.at_most for stage in narrowing(results)["x"]] == [1]


def test_a_bound_is_rounded_outwards():
    labels = Labels(kinds={"hits": "fraction"})
    assert labels.change(0.03119, "hits", "down") == "3.11 points"
    assert labels.change(0.00401, "hits", "up") == "0.41 points"
    assert labels.change(23401.0, "loss", "up") == "23,500"


@pytest.mark.parametrize("others", [{}, {"y": {"min": 0, "max": 1}}])
def test_two_minima_give_two_ranges(others):
    space = {"x": {"min": -1.5, "max": 1.5}} | others
    found = assess(
        space,
        lambda p, _: 1 + (p["x"] ** 2 - 1) ** 2,
        method="sobol",
        trials=64,
        tolerance=0.2,
        **LOSS,
    )
    assert np.ravel(found.parameters["x"].near_best_ranges) == pytest.approx(
        [-1.2, -0.74, 0.74, 1.2], abs=0.08
    )
    assert answers.near_best(found, "x").count(" to ") == 2


def test_a_search_names_the_range_that_diverged_and_marks_it_in_its_history():
    space = {"x": {"min": 0, "max": 4}, "y": {"min": 0, "max": 1}}
    results = results_of(
        space, lambda p, _: None if p["x"] > 2.5 else p["x"], method="sobol", trials=32, **LOSS
    )
    x, y = sensitivity(results).parameters.values()
    assert (np.ravel(x.diverged_ranges), y.diverged_ranges) == (
        pytest.approx([2.5, 4], abs=0.13),
        [],
    )
    crosses = selection.draw(results, "history")["data"][-1]
    assert (crosses["name"], len(crosses["x"])) == ("Diverged", 12)


def test_a_search_over_a_list_names_its_values_exactly():
    found = assess(
        {"x": [1, 2], "y": {"min": 0, "max": 1}},
        lambda p, _: p["x"] + p["y"],
        method="random",
        trials=30,
        **LOSS,
    )
    assert "with 1 ahead of 2." in answers.finding(found, "x")
    assert "with about 0." in answers.finding(found, "y")


def test_a_failed_seed_does_not_cost_the_best_trial_its_place():
    found = assess(
        {"x": LEVELS},
        lambda p, seed: "failed" if (p["x"], seed) == (4, 1) else p["x"] / 10 + seed / 1e4,
    )
    assert (found.best.trial, found.compared) == (4, 5)


def test_intervals_stay_within_what_an_accuracy_can_be():
    random = np.random.default_rng(0)
    results = results_of(
        {"x": [0, 1, 2, 3], "y": [0, 1, 2, 3]}, lambda *_: random.uniform(0.2, 0.9), seeds=2
    )
    ends = [at.ci + (at.difference_ci or ()) for at in sensitivity(results).parameters["x"].levels]
    assert all(0 <= each[0] < each[1] <= 1 and max(map(abs, each)) <= 1 for each in ends)
    assert "(0.00% to 100.00%)" in str(tables.levels(results, "x").rows)
    means = selection.draw(results, "result_by_x")["data"][-1]
    assert max(np.add(means["y"], means["error_y"]["array"])) == pytest.approx(1)
    wild = assess({"x": [0, 1]}, lambda *_: random.uniform(0.2, 0.9))
    assert wild.parameters["x"].effect_ci == (0, 1)


def test_results_have_the_digits_that_their_interval_supports():
    large = results_of(
        {"x": [0, 2, 4]}, lambda p, seed: 23450 + p["x"] + (seed - 2) / 2, metric="loss"
    )
    assert [row[1] for row in tables.levels(large, "x").rows] == [
        f"23,45{n}.0 ± 1.2" for n in (0, 2, 4)
    ]
    steady = results_of({"x": [0, 1]}, lambda _, seed: 50 + (seed - 2) / 190, metric="loss")
    assert tables.levels(steady, "x").rows[0][1] == "50.000 ± 0.013"


def test_results_at_the_limits_of_a_float_get_a_table_and_equal_ones_no_winner():
    huge = results_of({"x": [0, 1]}, lambda _, seed: (-1) ** seed * 1.7e308, metric="loss")
    assert tables.levels(huge, "x").rows[0][1] == "-5.66667e+307"
    assert answers.explanation(sensitivity(huge), "x") == "No gap was seen."
    grid = results_of({"x": [-1, 1], "y": [0, 1]}, lambda p, _: p["x"] * 1.7e308, metric="loss")
    assert selection.draw(grid, "map")["data"][0]["text"][0] == ["-1.7e+308", "1.7e+308"]


def test_a_best_loss_near_zero_does_not_make_the_tolerance_vanish():
    assert assess({"x": [1e-12, 2, 3]}, lambda p, _: p["x"], **LOSS).tolerance == pytest.approx(
        0.002
    )


def test_holding_a_value_asks_about_that_slice_alone():
    outcome = noisy(np.random.default_rng(0), lambda p: 0.5 + p["x"] * p["y"] / 10, 1e-4)
    results = results_of({"x": [0, 1], "y": [0, 1]}, outcome, seeds=6)

    def verdict(*hold):
        return sensitivity(Reading(hold=hold).of(results)).parameters["x"].verdict

    assert [verdict(), verdict("y=0"), verdict("y:1")] == ["sensitive", "insensitive", "sensitive"]
    with pytest.raises(InvalidInput, match="y has no value"):
        verdict("y=2")


def test_a_held_number_is_found_however_it_is_written():
    results = results_of({"x": [0, 1], "y": [1e-5, 0.1, 0.10000001]}, lambda p, _: p["x"])
    given = ["y=1e-5", "y=0.00001", "y=0.1", "y=0.10000001"]
    held = [Reading(hold=[each]).of(results).held["y"] for each in given]
    assert held == [1e-5, 1e-5, 0.1, 0.10000001]


def test_an_insensitive_verdict_says_how_rare_a_failure_it_could_have_missed():
    """Ten seeds miss a rate of 25% more often than 1 time in 20, and a rate of 26% less often."""
    found = assess({"x": [0, 1]}, lambda _, seed: 0.9 + seed / 1e4, seeds=10)
    assert (
        "With 10 seeds at a value, divergence in under 26% of" in answers.overall(found, ["x"])[-1]
    )
