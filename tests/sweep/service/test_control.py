import json
from datetime import timedelta

import optuna
import pytest
from optuna.trial import TrialState

from tsgd_sweep.analysis.sensitivity import sensitivity
from tsgd_sweep.contract.views import Adjustment
from tsgd_sweep.errors import Conflict, InvalidInput, NotFound
from tsgd_sweep.service import lifecycle

X_RANGE = {"x": {"min": 0, "max": 1}}


def plus_seed(claim):
    return [{"loss": claim.params["x"] + claim.seed}]


def extend(desk, sweep_id, **more):
    desk.extend(sweep_id, json.dumps(more).encode())
    return [(claim.params["x"], claim.seed) for claim in desk.train(plus_seed)]


def test_extending_trains_only_what_is_new_and_optuna_follows(desk):
    sweep_id = desk.submit({"x": [1, 2]})
    desk.train(plus_seed)
    assert extend(desk, sweep_id, seeds=2) == [(1, 2), (2, 2), (1, 3), (2, 3)]
    assert [trial.value for trial in desk.study(sweep_id).trials] == [3, 4]
    assert extend(desk, sweep_id, parameters={"x": [2, 0]}) == [(0, 1), (0, 2), (0, 3)]
    assert extend(desk, sweep_id, seeds=[3]) == []
    assert [(t.params["x"], t.value) for t in desk.study(sweep_id).trials] == [
        (1, 3),
        (2, 4),
        (0, 2),
    ]
    assert (desk.sweep(sweep_id).state, desk.sweep(sweep_id).best.value) == ("finished", 2)


@pytest.mark.parametrize("method", ["random", "sobol", "tpe"])
def test_more_trials_are_new_ones_from_the_wider_range(desk, method):
    sweep_id = desk.submit(X_RANGE, method=method, trials=4, sampler_seed=1)
    first = [claim.params["x"] for claim in desk.train(plus_seed)]
    more = [
        x for x, _ in extend(desk, sweep_id, trials=5, parameters={"x": {"min": 0, "max": 100}})
    ]
    assert (len({*first, *more}), max(more) > 1) == (9, True)
    assert len(desk.study(sweep_id).trials) == 9


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"trials": 3}, "Add values instead"),
        ({"parameters": {"epochs": [4]}}, "does not vary it"),
        ({}, "say what"),
    ],
)
def test_an_extension_that_cannot_be_is_refused(desk, more, message):
    with pytest.raises(InvalidInput, match=message):
        extend(desk, desk.submit({"x": [1]}), **more)


def test_a_paused_sweep_gives_up_its_runs_and_starts_none(desk):
    sweep_id = desk.submit({"x": [1, 2]})
    claim = desk.claim()
    desk.service.control.pause(sweep_id)
    assert (desk.beat(claim).paused, desk.claim()) == ([claim.token], None)
    desk.report(claim, outcome="released")
    desk.service.control.resume(sweep_id)
    assert len(desk.train(plus_seed)) == 2
    with pytest.raises(Conflict, match="has ended"):
        desk.service.control.pause(sweep_id)


def test_retry_repeats_failed_runs_but_no_result(desk):
    sweep_id = desk.submit({"x": [1, 2, 3]})
    while claim := desk.claim():
        outcome = {1: "complete", 2: "diverged", 3: "failed"}[claim.params["x"]]
        desk.report(claim, plus_seed(claim), outcome=outcome)
    desk.settle()
    desk.service.control.retry(sweep_id)
    assert [claim.params["x"] for claim in desk.train(plus_seed)] == [3]
    assert [trial.state for trial in desk.study(sweep_id).trials] == [TrialState.COMPLETE] * 3


def test_higher_priority_goes_first_and_equal_sweeps_share_the_workers(desk):
    def next_sweeps(count):
        for _ in range(count):
            desk.now += timedelta(seconds=1)
            yield desk.claim().sweep_id

    first, second, urgent = (desk.submit({"x": list(range(9))}, priority=p) for p in (0, 0, 5))
    assert list(next_sweeps(2)) == [urgent, urgent]
    desk.service.control.adjust(urgent, Adjustment(priority=-1))
    assert list(next_sweeps(4)) == [first, second, first, second]


def test_max_hours_ends_a_sweep_cleanly_and_a_larger_budget_goes_on(desk):
    sweep_id = desk.submit(X_RANGE, method="tpe", trials=5, max_hours=1)
    for _ in range(2):
        claim = desk.claim()
        desk.now += timedelta(minutes=35)
        desk.report(claim, plus_seed(claim), outcome="complete")
        desk.settle()
    sweep = desk.sweep(sweep_id)
    assert (sweep.state, sweep.total_runs, sweep.note) == (
        "finished",
        2,
        "It used its 1 hours of device time.",
    )
    with pytest.raises(Conflict, match="max_hours"):
        desk.service.control.retry(sweep_id)
    desk.service.control.adjust(sweep_id, Adjustment(max_hours=None))
    desk.service.control.retry(sweep_id)
    assert len(desk.train(plus_seed)) == 3


def test_deleting_takes_the_study_and_the_leases_with_it(desk):
    sweep_id = desk.submit({"x": [1, 2]})
    claim = desk.claim()
    desk.settle()
    desk.service.control.delete(sweep_id)
    desk.settle()
    assert (desk.beat(claim).lost, desk.service.database.optuna.get_all_studies()) == (
        [claim.token],
        [],
    )
    with pytest.raises(NotFound):
        desk.sweep(sweep_id)
    assert desk.submit({}) != sweep_id


def test_cancelling_more_seeds_or_values_keeps_every_result(desk):
    sweep_id = desk.submit({"x": [1, 2]}, seeds=3)
    desk.train(plus_seed)
    desk.extend(sweep_id, b"{seeds: 1, parameters: {x: [0]}}")
    claim = desk.claim()
    desk.finish(claim, plus_seed)
    desk.service.control.cancel(sweep_id)
    desk.settle()
    found = sensitivity(desk.service.results(sweep_id))
    assert (claim.params["x"], claim.seed) == (0, 1)
    assert (desk.sweep(sweep_id).best.value, found.best.value, found.most_seeds) == (1, 1, 3)
    assert [trial.value for trial in desk.study(sweep_id).trials] == [3, 4, 1]


def test_waiting_for_the_service_is_not_device_time(desk):
    sweep_id = desk.submit({}, max_hours=1)
    claim = desk.claim()
    desk.now += timedelta(hours=8, seconds=10)
    desk.report(claim, plus_seed(claim), outcome="complete", waited=8 * 3600)
    assert desk.sweep(sweep_id).device_seconds == 10


def test_a_failed_sweep_tries_the_value_that_it_is_extended_by(desk):
    sweep_id = desk.submit({"x": [1, 2, 3, 4, 5, 6]})
    while claim := desk.claim():
        desk.report(claim, outcome="failed")
        desk.settle()
    desk.extend(sweep_id, b"parameters: {x: [0]}")
    desk.settle()
    assert len(desk.train(plus_seed)) == 1
    assert desk.sweep(sweep_id).state == "finished"


@pytest.mark.parametrize("meddling", ["delete", "enqueue"])
def test_a_study_that_was_changed_from_outside_is_built_anew(desk, meddling):
    sweep_id = desk.submit({"x": [1, 2]})
    desk.finish(desk.claim(), plus_seed)
    desk.settle()
    if meddling == "delete":
        name = desk.sweep(sweep_id).study_name
        optuna.delete_study(study_name=name, storage=desk.service.database.optuna)
    else:
        desk.study(sweep_id).enqueue_trial({"x": 1})
    desk.train(plus_seed)
    desk.settle()
    assert desk.sweep(sweep_id).state == "finished"
    assert [trial.value for trial in desk.study(sweep_id).trials] == [2, 3]


def test_a_retry_does_not_show_how_far_the_last_download_came(desk):
    sweep_id = desk.submit({"dataset": "mnist"}, "image")
    first = desk.sweep(sweep_id).waiting_for
    with desk.service.database.write() as session:
        lifecycle.lock_sweep(session, sweep_id).awaits_data = "the download of mnist: 3 of 9 MB"
    desk.service.control.cancel(sweep_id)
    desk.service.control.retry(sweep_id)
    assert desk.sweep(sweep_id).waiting_for == first == "the download of mnist: starting"
