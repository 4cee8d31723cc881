import itertools
import statistics
import threading

import pytest
from optuna.trial import TrialState

from tsgd_sweep.analysis.sensitivity import sensitivity
from tsgd_sweep.service.search import sampling

X_RANGE = {"x": {"min": -5, "max": 5}}
SQLITE = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def falling(claim):
    return [{"loss": claim.params["x"] ** 2 + 1 / epoch} for epoch in range(1, 28)]


@SQLITE
@pytest.mark.parametrize(("method", "trials"), [("tpe", 40), ("gp", 20)])
def test_a_search_learns_to_avoid_divergence(desk, method, trials):
    sweep_id = desk.submit(X_RANGE, method=method, trials=trials, sampler_seed=3)
    claims = desk.train(
        lambda c: None if c.params["x"] > 0 else [{"loss": (c.params["x"] + 3) ** 2}]
    )
    assert statistics.mean(claim.params["x"] > 0 for claim in claims[10:]) <= 0.25
    assert desk.sweep(sweep_id).best.value < 0.1


@SQLITE
def test_the_gp_keeps_away_from_points_in_progress(desk):
    desk.submit(X_RANGE, method="gp", trials=14, sampler_seed=1)
    for _ in range(10):
        desk.report(claim := desk.claim(), [{"loss": abs(claim.params["x"])}], outcome="complete")
    points = [desk.claim().params["x"] for _ in range(4)]
    assert min(abs(a - b) for a, b in itertools.combinations(points, 2)) > 0.005


def test_a_restart_after_three_of_six_trials_repeats_none(desk):
    desk.submit(X_RANGE, method="tpe", trials=6, sampler_seed=1)
    before = [desk.claim().params["x"] for _ in range(3)]
    desk.restart()
    after = [claim.params["x"] for claim in desk.train(falling)]
    assert len({*before, *after}) == 6 == len(before + after)


def test_neither_a_lucky_seed_nor_a_diverged_first_run_is_best(desk):
    losses = {0: [None, 0, 0], 1: [0, 9, 9], 2: [5, 5, 5]}
    sweep_id = desk.submit({"x": [0, 1, 2]}, seeds=3)
    desk.train(
        lambda c: None if (loss := losses[c.params["x"]][c.seed - 1]) is None else [{"loss": loss}]
    )
    best = (desk.sweep(sweep_id).best, sensitivity(desk.service.results(sweep_id)).best)
    assert [each.trial for each in best] == [2, 2] == [desk.study(sweep_id).best_trial.number] * 2


def test_the_test_result_stands_beside_the_validation_one(desk):
    sweep_id = desk.submit(
        {"ur": [0.1]}, "image", method="tpe", trials=1, metric={"summary": "best"}
    )
    pairs = [(0.5, 0.9), (0.7, 0.6), (0.6, 0.8)]
    desk.train(lambda _: [{"val_accuracy": val, "test_accuracy": test} for val, test in pairs])
    assert (desk.sweep(sweep_id).best.value, desk.sweep(sweep_id).best.test_value) == (0.7, 0.6)


@pytest.mark.parametrize("pruner", ["median", "hyperband"])
def test_a_pruner_stops_bad_trials_with_all_their_seeds_and_keeps_the_winner(desk, pruner):
    parameters = X_RANGE | {"epochs": 27}
    keys = {"method": "random", "trials": 30, "seeds": 2, "pruner": pruner, "sampler_seed": 1}
    sweep_id = desk.submit(parameters, **keys)
    claims = desk.train(falling)
    runs, found = desk.runs(sweep_id), sensitivity(desk.service.results(sweep_id))
    pruned = [run for run in runs if run.state == "pruned"]
    assert len(pruned) == 2 * len({run.trial for run in pruned}) >= 16
    assert len(claims) == 60 - len(pruned) // 2
    assert all(
        run.value is None and len(desk.service.status.run(run.id).history) < 27 for run in pruned
    )
    assert abs(found.best.params["x"]) == min(abs(run.params["x"]) for run in runs)
    assert sum(level.n for level in found.parameters["x"].levels) == 60 - len(pruned)
    states = [trial.state for trial in desk.study(sweep_id).trials]
    assert states.count(TrialState.PRUNED) == len(pruned) // 2

    again = desk.submit(parameters, **keys)
    for _ in range(12):
        desk.finish(desk.claim(), falling)
    desk.restart()
    desk.train(falling)
    assert [run.state for run in desk.runs(again)] == [run.state for run in runs]


@SQLITE
@pytest.mark.parametrize(
    ("pruner", "safe"), [("median", None), ({"name": "median", "after": 0}, 0)]
)
def test_no_run_is_pruned_before_its_own_transition(desk, pruner, safe):
    parameters = {"transition": {"min": 0.2, "max": 0.9}, "epochs": 20}
    sweep_id = desk.submit(
        parameters, "image", method="random", trials=20, pruner=pruner, sampler_seed=1
    )
    desk.train(lambda claim: [{"val_accuracy": 1 - claim.params["transition"]}] * 20)
    pruned = [
        desk.service.status.run(run.id) for run in desk.runs(sweep_id) if run.state == "pruned"
    ]
    late_enough = [len(run.history) >= 20 * run.params["transition"] for run in pruned]
    assert set(late_enough) == {safe is None}


def test_a_slow_sampler_holds_up_no_other_sweep(desk, monkeypatch):
    begun, release, propose = threading.Event(), threading.Event(), sampling.propose

    def slow(*arguments):
        begun.set()
        release.wait()
        return propose(*arguments)

    monkeypatch.setattr(sampling, "propose", slow)
    searching = desk.submit(X_RANGE, method="tpe", trials=2, priority=1)
    (waiting := threading.Thread(target=desk.claim)).start()
    begun.wait()
    try:
        other = desk.submit({})
        claim = desk.claim()
        assert (claim.sweep_id, desk.beat(claim).lost, desk.sweep(searching).total_runs) == (
            other,
            [],
            2,
        )
    finally:
        release.set()
        waiting.join()


def test_a_sampler_that_fails_stops_its_sweep_and_no_other(desk, monkeypatch):
    monkeypatch.setattr(sampling, "propose", lambda *_: 1 / 0)
    broken, other = desk.submit(X_RANGE, method="tpe", trials=2, priority=1), desk.submit({})
    assert desk.claim().sweep_id == other
    assert "ZeroDivisionError" in desk.sweep(broken).error


@SQLITE
def test_values_that_clash_only_together_are_left_out_of_a_search(desk):
    sizes = {"train_size": {"min": 200, "max": 1150}, "val_size": {"min": 100, "max": 400}}
    sweep_id = desk.submit(
        sizes | {"dataset": "digits"}, "image", method="tpe", trials=12, sampler_seed=8
    )
    assert len(desk.train(lambda claim: [{"val_accuracy": claim.params["train_size"]}])) == 12
    assert desk.sweep(sweep_id).left_out > 0
