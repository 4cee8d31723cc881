"""Verdicts are right whenever a sweep stops, and settling spends runs where they decide."""

import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

from benchmarks import settling
from tests.support.needs import need
from tests.support.toy import assess, results_of
from tsgd_sweep.analysis import spending
from tsgd_sweep.analysis.gaps import Gaps
from tsgd_sweep.analysis.sensitivity import needs_of, sensitivity

FIVE = {"x": [0, 1, 2, 3, 4]}


def settled(values, mean, noise, seed=0, diverges=lambda *_: False, **keys):
    random = np.random.default_rng(seed)
    shared = random.normal(0, 1, 1001)

    def outcome(point, seed):
        value = mean(point) + shared[seed] + random.normal(0, noise(point))
        return None if diverges(point, random) else value

    results = settling.settle(settling.plan(values, 1, **keys), outcome)
    return sensitivity(results), [len(trial.runs) for trial in results.trials]


def test_a_random_walk_crosses_the_boundaries_as_often_as_the_spending_says():
    seeds = np.arange(1, 61)
    z = np.random.default_rng(0).normal(size=(60_000, 60)).cumsum(axis=1) / np.sqrt(seeds)
    crossed = np.maximum.accumulate(special.ndtr(-z) < spending.levels(0.05, 60)[seeds], axis=1)
    for count in (3, 10, 60):
        assert crossed[:, count - 1].mean() == pytest.approx(
            0.05 * spending.spent_by(count), rel=0.15
        )
    assert spending.spent_by(10**9) < 1


def test_the_moments_of_trials_with_their_own_seeds_are_those_of_their_shared_gaps():
    scores = np.random.default_rng(0).exponential(size=(1, 2, 9)) + 1e6
    scores[0, 0, [2, 8]] = scores[0, 1, 5] = np.nan
    gaps, own = Gaps.among(scores), np.delete(scores[0, 0] - scores[0, 1], [2, 5, 8])
    found = [each[0, 0, 1] for each in (gaps.seeds, gaps.mean, gaps.variance, gaps.skew)]
    assert found == pytest.approx([6, own.mean(), own.var(ddof=1), stats.skew(own)])


@pytest.mark.parametrize("case", settling.CASES)
def test_a_reader_who_looks_after_every_seed_is_misled_at_most_5_percent_each_way(case):
    scores = settling.draw(case, 1.0, (1500, 20), np.random.default_rng(0))
    assert max(settling.watched(scores)) <= 0.05


@pytest.mark.parametrize("case", ["Two values", "Two ends, and three values between"])
def test_results_in_steps_as_large_as_the_tolerance_mislead_no_more_often(case):
    random = np.random.default_rng(0)
    scores = settling.draw(case, 0.7, (1500, 20), random)
    assert max(settling.watched(np.floor(scores + random.random(scores.shape)))) <= 0.05


def test_runs_go_only_to_the_trials_that_can_decide():
    values = {"x": [0, 1, 2, 3], "y": [0, 1, 2]}
    found, seeds = settled(
        values,
        lambda p: 8 * (p["x"] == 3) - 4 * (p["x"] == 2),
        lambda _: 0.4,
        method="one_at_a_time",
    )
    assert [(e.verdict, e.settled) for e in found.parameters.values()] == [
        ("sensitive", True),
        ("insensitive", True),
    ]
    assert (seeds[1], min(seeds[0], *seeds[4:]) > 4, found.more_runs) == (2, True, None)


def test_a_grid_is_settled_in_every_slice():
    values = {"x": [0, 1], "y": [0, 1, 2], "z": [0, 1]}
    found, _ = settled(values, lambda p: 4 * p["x"] * (p["y"] == 2), lambda _: 0.3)
    assert [e.verdict for e in found.parameters.values()] == [
        "sensitive",
        "sensitive",
        "insensitive",
    ]
    assert found.parameters["x"].where["y"] == 2


@pytest.mark.parametrize("seed", range(5))
def test_an_effect_at_the_tolerance_is_settled_as_borderline(seed):
    found, _ = settled({"x": [0, 1, 2]}, lambda p: p["x"] / 2, lambda _: 0.3, seed)
    effect = found.parameters["x"]
    assert (effect.verdict, effect.basis, effect.settled) == ("inconclusive", "borderline", True)
    assert 0.5 <= effect.at_least < 1 < effect.at_most <= 1.5


def test_one_unstable_value_costs_the_steady_ones_no_seeds_and_no_precision():
    def noise(point):
        return 1 if point["x"] == 4 else 0.03

    found, seeds = settled(FIVE, lambda _: 0, noise)
    assert found.parameters["x"].verdict == "insensitive"
    assert sorted(seeds)[2] <= seeds[4] / 2


def test_rare_divergence_that_has_been_seen_is_never_called_harmless_and_is_traced_to_its_value():
    def diverges(point, random):
        return point["x"] == 4 and random.random() < 0.3

    ends = [settled(FIVE, lambda _: 0, lambda _: 0.4, seed, diverges)[0] for seed in range(20)]
    seen = [found.parameters["x"] for found in ends if found.diverged]
    assert len(seen) >= 17
    assert all(effect.settled and effect.verdict != "insensitive" for effect in seen)
    traced = [effect for effect in seen if effect.basis == "divergence"]
    assert len(traced) >= 15
    assert {effect.levels[4].standing for effect in traced} == {"worse"}


@pytest.mark.parametrize("rate", [0.05, 0.5])
def test_divergence_that_strikes_all_values_alike_is_not_blamed_on_the_parameter(rate):
    def diverges(_, random):
        return random.random() < rate

    ends = [
        settled({"x": [0, 1, 2]}, lambda _: 0, lambda _: 0.3, s, diverges)[0] for s in range(20)
    ]
    assert sum(found.parameters["x"].verdict == "sensitive" for found in ends) <= 1
    assert all(found.settled for found in ends)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1e-300, 1e-170, 1e-99, 1, 1e300])
def test_odd_results_give_finite_figures_and_intervals_around_their_means(scale):
    random = np.random.default_rng(0)

    def outcome(point, _):
        value = float(scale * (point["x"] / 100 + random.normal(0, 0.01)))
        return [value, None, "failed", "cancelled"][random.choice(4, p=chances)]

    for chances in ([1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0.6, 0.1, 0.1, 0.2]):  # noqa: B007
        for keys in ({"seeds": 1}, {"seeds": 2, "tolerance": 0}, {"seeds": 8}):
            found = assess({"x": [0, 1, 2], "y": [0, 1]}, outcome, **keys)
            json.dumps(found.model_dump(), allow_nan=False)
            levels = [at for effect in found.parameters.values() for at in effect.levels if at.ci]
            assert all(at.ci[0] <= at.mean <= at.ci[1] for at in levels)


@pytest.mark.parametrize(
    ("outcome", "basis"),
    [(lambda p, _: p["x"], "one_seed"), (lambda _, seed: seed % 2 or None, "some_diverged")],
)
def test_a_parameter_is_not_settled_while_a_value_has_never_been_trained(outcome, basis):
    results = results_of(
        {"x": [0, 1, 2]}, lambda p, seed: "cancelled" if p["x"] == 2 else outcome(p, seed), seeds=30
    )
    results = replace(results, history=lambda _: [])  # So seeds with equal results are identical.
    effect = sensitivity(results).parameters["x"]
    assert (effect.basis, effect.settled, list(needs_of(results).next)) == (basis, False, [2])


def test_trials_with_no_seed_in_common_leave_the_effect_without_an_upper_bound():
    def outcome(point, seed):
        is_missing = point["x"] == 1 + seed % 2
        return "failed" if is_missing else 0.5 + (seed * (1 + point["x"]) % 5) / 1e5

    effect = assess({"x": [0, 1, 2]}, outcome, seeds=12).parameters["x"]
    assert (effect.basis, effect.at_most) == ("incomplete", None)


def test_replays_of_real_runs_end_with_the_tables_own_verdicts():
    folder = Path(os.environ.get("TSGD_TEST_DATA", "."))
    table = need(next(folder.glob("runs/mnist.csv"), None), "runs/mnist.csv in TSGD_TEST_DATA")
    found = settling.replay(table, "test_accuracy", 0.005, 20)
    assert (found["all right"] >= 0.9, found["any wrong"], found["mean runs"] < 120) == (
        True,
        0,
        True,
    )
