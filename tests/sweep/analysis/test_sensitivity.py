import math

import numpy as np
import pytest
from scipy import stats

from tests.support.toy import LEVELS, TOLERANCE, UNIT, assess, noisy

DESIGNS = {
    "one_at_a_time": ({"x": LEVELS, "y": LEVELS}, {"method": "one_at_a_time"}),
    "one parameter": ({"x": LEVELS}, {}),
    "grid": ({"x": [0, 2, 4], "y": [0, 1, 2]}, {}),
    "random": ({"x": {"min": 0, "max": 4}, "y": UNIT}, {"method": "random", "trials": 14}),
}


def simulate(name, mean, noise, sweeps, seeds=3):
    random, (parameters, keys) = np.random.default_rng(0), DESIGNS[name]
    return [
        assess(parameters, noisy(random, mean, noise), seeds=seeds, **keys) for _ in range(sweeps)
    ]


@pytest.mark.parametrize("name", ["one_at_a_time", "grid"])
@pytest.mark.slow
def test_95_percent_intervals_cover_93_to_97_percent_with_three_seeds(name):
    means, differences, effects = [], [], []
    for found in simulate(name, lambda p: 0.9 + 0.01 * p["x"], 0.002, 500):
        effect = found.parameters["x"]
        means += [level.ci[0] <= 0.9 + 0.01 * level.value <= level.ci[1] for level in effect.levels]
        differences += [
            level.difference_ci[0]
            <= 0.01 * (level.value - effect.reference)
            <= level.difference_ci[1]
            for level in effect.levels
            if level.value != effect.reference
        ]
        effects.append(effect.effect_ci[0] <= 0.04 <= effect.effect_ci[1])
    print(name, np.mean(means), np.mean(differences), np.mean(effects))
    assert 0.93 <= np.mean(means) <= 0.97
    assert 0.93 <= np.mean(differences) <= 0.97
    assert np.mean(effects) >= 0.95  # It holds for all pairs at once, so it is wider.


@pytest.mark.parametrize("name", DESIGNS)
@pytest.mark.parametrize(
    "noise", [0.002, 0.1, lambda p: 0.1 if p["x"] > 3 else 0.002], ids=["small", "huge", "uneven"]
)
@pytest.mark.slow
def test_pure_noise_is_called_sensitive_in_at_most_5_percent_of_sweeps(name, noise):
    sweeps = simulate(name, lambda _: 0.5, noise, 150)
    alarms = np.mean(
        [any(e.verdict == "sensitive" for e in found.parameters.values()) for found in sweeps]
    )
    print(name, alarms)
    assert alarms <= 0.05


@pytest.mark.parametrize("name", DESIGNS)
@pytest.mark.parametrize("noise", [0.0005, 0.002, 0.005])
def test_an_effect_of_twice_the_tolerance_is_called_insensitive_in_at_most_5_percent(name, noise):
    sweeps = simulate(name, lambda p: 0.9 + 2 * TOLERANCE * p["x"] / 4, noise, 60)
    missed = np.mean([found.parameters["x"].verdict == "insensitive" for found in sweeps])
    print(name, missed)
    assert missed <= 0.05


@pytest.mark.parametrize("name", ["one_at_a_time", "grid"])
def test_clear_cases_are_decided(name):
    sweeps = simulate(name, lambda p: 0.5 + 0.01 * p["x"], 0.0007, 100, seeds=8)
    assert np.mean([found.parameters["x"].verdict == "sensitive" for found in sweeps]) > 0.95
    assert np.mean([found.parameters["y"].verdict == "insensitive" for found in sweeps]) > 0.9


@pytest.mark.parametrize("name", [*DESIGNS, "saltelli"])
@pytest.mark.parametrize("seeds", [{1}, {1, 2, 3}])
def test_a_parameter_that_causes_divergence_is_never_insensitive(name, seeds):
    parameters, keys = DESIGNS.get(
        name, (DESIGNS["random"][0], {"method": "saltelli", "trials": 16})
    )
    found = assess(
        parameters, lambda p, seed: None if p["x"] > 3 and seed in seeds else 0.9, **keys
    )
    certain = len(seeds) == 3 and name != "random"
    assert found.parameters["x"].verdict == ("sensitive" if certain else "inconclusive")
    assert found.best.params["x"] <= 3
    assert found.parameters["x"].levels[-1].diverged > 0


def test_a_paired_difference_is_scipys():
    values = {0: [0.90, 0.93, 0.91], 2: [0.91, 0.95, 0.915]}
    found = assess({"x": [0, 2]}, lambda p, seed: values[p["x"]][seed - 1], method="one_at_a_time")
    level = found.parameters["x"].levels[0]
    assert level.difference_ci == pytest.approx(
        stats.ttest_rel(values[0], values[2]).confidence_interval()
    )
    assert found.seed_noise == pytest.approx(
        math.sqrt(np.var(list(values.values()), axis=1, ddof=1).mean())
    )


def test_one_seed_claims_no_certainty():
    found = assess({"x": LEVELS, "y": [0, 1]}, lambda p, _: p["x"] / 10, seeds=1)
    assert [(e.verdict, e.basis) for e in found.parameters.values()] == [
        ("inconclusive", "one_seed")
    ] * 2
    assert (found.seed_noise, found.tied, found.parameters["x"].effect_ci) == (None, [], None)


def test_an_effect_that_cancels_on_average_is_found():
    found = assess(
        {"x": [-1, 1], "y": [-1, 1]}, lambda p, seed: 0.5 + p["x"] * p["y"] / 10 + seed / 100
    )
    effect = found.parameters["x"]
    assert (effect.verdict, effect.first_order) == ("sensitive", pytest.approx(0, abs=1e-9))
    assert effect.total_order == pytest.approx(0.01 / (0.01 + np.var([0.01, 0.02, 0.03])))


def test_a_grids_shares_are_the_true_ones_and_noise_gets_none():
    outcome = noisy(np.random.default_rng(1), lambda p: 0.02 * p["x"] + 0.01 * p["y"], 0.01)
    found = assess({"x": LEVELS, "y": LEVELS, "z": LEVELS}, outcome)
    total = 8e-4 + 2e-4 + 1e-4
    shares = [effect.total_order for effect in found.parameters.values()]
    assert [*shares, found.noise_share] == pytest.approx(
        [8e-4 / total, 2e-4 / total, 0, 1e-4 / total], abs=0.03
    )


def test_it_names_the_values_near_the_best_its_ties_and_only_a_shown_edge():
    means = {0: 0.8, 1: 0.88, 2: 0.897, 3: 0.8999, 4: 0.9}
    found = assess(
        {"x": LEVELS}, lambda p, seed: means[p["x"]] + (-1) ** (seed + p["x"]) * 1e-4 * (seed - 2)
    )
    assert (found.parameters["x"].near_best, found.parameters["x"].edge) == ([2, 3, 4], None)
    assert (found.best.trial, found.tied[0]) == (4, 3)
    rising = assess({"x": LEVELS}, noisy(np.random.default_rng(0), lambda p: p["x"] / 10, 1e-3))
    assert (rising.parameters["x"].edge, rising.tied) == ("high", [])


def test_the_estimated_extra_seeds_settle_most_open_questions():
    def effect_with(sweep, seeds):
        def outcome(p, seed):
            noise = np.random.default_rng([sweep, int(p["x"]), seed]).normal(0, 0.003)
            return 0.5 + 0.01 * p["x"] + noise

        return assess({"x": [0, 1]}, outcome, seeds=seeds).parameters["x"]

    needs = {sweep: effect_with(sweep, 3).more_seeds for sweep in range(100)}
    settled = [effect_with(n, 3 + more).verdict == "sensitive" for n, more in needs.items() if more]
    assert len(settled) > 30
    assert np.mean(settled) > 0.5


def test_unfinished_runs_enter_no_mean_and_a_missing_value_is_not_cleared():
    running = assess({"x": [0, 1]}, lambda p, seed: "running" if (p["x"], seed) == (1, 3) else seed)
    assert (running.seeds, [level.mean for level in running.parameters["x"].levels]) == (
        2,
        [2, 1.5],
    )
    assert running.parameters["x"].effect == 0  # On the seeds that both have.
    early = assess(
        {"x": [0, 1]}, lambda p, seed: ["running", None, 1][seed - 1] if p["x"] else seed
    )
    assert (early.compared, early.parameters["x"].levels[-1].diverged) == (1, 0)
    failed = assess({"x": [0, 1, 2]}, lambda p, _: "failed" if p["x"] == 2 else 0.9).parameters["x"]
    assert (failed.verdict, failed.basis) == ("inconclusive", "incomplete")


def test_ishigamis_sobol_indices_are_the_analytic_ones():
    def ishigami(p, _):
        return math.sin(p["x"]) * (1 + 0.1 * p["z"] ** 4) + 7 * math.sin(p["y"]) ** 2

    space = dict.fromkeys("xyz", {"min": -math.pi, "max": math.pi})  # noqa: RUF024
    effects = assess(space, ishigami, method="saltelli", trials=1024, seeds=1).parameters.values()
    assert [effect.first_order for effect in effects] == pytest.approx(
        [0.3139, 0.4424, 0], abs=0.05
    )
    assert [effect.total_order for effect in effects] == pytest.approx(
        [0.5576, 0.4424, 0.2437], abs=0.05
    )


def test_the_noise_floor_is_what_an_inert_parameter_gets():
    outcome = noisy(np.random.default_rng(0), lambda p: 0.03 * p["x"], 0.01)
    found = assess({"x": UNIT, "y": UNIT}, outcome, method="saltelli", trials=512)
    assert found.parameters["y"].total_order == pytest.approx(found.noise_floor, abs=0.05)
    assert found.noise_floor > 0.2
    assert [effect.verdict == "sensitive" for effect in found.parameters.values()] == [True, False]


def test_importance_is_withheld_for_noise_and_right_for_a_signal():
    space, keys, random = (
        {"x": UNIT, "y": UNIT},
        {"method": "random", "trials": 80},
        np.random.default_rng(0),
    )
    noise = assess(space, noisy(random, lambda _: 0.5, 0.01), **keys)
    assert [effect.importance for effect in noise.parameters.values()] == [None, None]
    signal = assess(space, noisy(random, lambda p: p["x"] / 2, 0.01), **keys)
    assert [effect.importance for effect in signal.parameters.values()] == pytest.approx(
        [1, 0], abs=0.2
    )
    assert [effect.verdict for effect in signal.parameters.values()] == [
        "sensitive",
        "inconclusive",
    ]


def test_advice_in_a_grid_follows_the_best_trial_and_never_leads_into_divergence():
    def outcome(p, _):
        return None if (p["x"], p["y"]) == (2, 1) else 0.9 - p["x"] / 10 if p["y"] else p["x"] / 10

    effect = assess({"x": [0, 1, 2], "y": [0, 1]}, outcome).parameters["x"]
    assert (effect.near_best, effect.edge, effect.where) == ([0], "low", {"y": 0})


def test_an_unfinished_saltelli_design_claims_nothing():
    found = assess(
        {"x": UNIT}, lambda p, _: "failed" if p["x"] > 0.9 else p["x"], method="saltelli", trials=16
    )
    assert (found.parameters["x"].effect, found.parameters["x"].basis) == (None, "incomplete")


def test_divergence_at_random_is_not_blamed_on_a_parameter_of_a_saltelli_design():
    random = np.random.default_rng(0)
    found = assess(
        {"x": UNIT}, lambda *_: random.choice([None, 0.9]), method="saltelli", trials=128
    )
    assert (found.parameters["x"].verdict, found.parameters["x"].basis) == (
        "inconclusive",
        "some_diverged",
    )
