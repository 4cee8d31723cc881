import hashlib
import math
import statistics
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from optuna.trial import TrialState

from tests.support.desk import LEASE
from tsgd_sweep.contract.protocol import Checkpoint
from tsgd_sweep.contract.views import RunQuery
from tsgd_sweep.errors import Conflict, InvalidInput

X_RANGE = {"x": {"min": -5, "max": 5}}


def bowl(claim):
    return [{"loss": 99}, {"loss": (claim.params["x"] - 2) ** 2 + claim.seed}]


def save(desk, claim, content, records):
    upload = desk.settings.home / "upload"
    upload.write_bytes(content)
    checkpoint = Checkpoint(digest=hashlib.sha256(content).hexdigest(), records=records)
    desk.service.uploads.save_checkpoint(claim.run_id, claim.token, checkpoint, upload)
    return checkpoint


def test_a_trials_value_is_the_mean_over_its_seeds_in_optuna_too(desk):
    sweep_id = desk.submit({"x": [0, 2, 3]}, seeds=3)
    claims = desk.train(bowl)
    assert [claim.seed for claim in claims] == [1, 1, 1, 2, 2, 2, 3, 3, 3]
    sweep = desk.sweep(sweep_id)
    assert (sweep.state, sweep.best.params["x"], sweep.best.value) == ("finished", 2, 2)
    trials = [(t.number, t.params, t.value) for t in desk.study(sweep_id).trials]
    assert trials == [(0, {"x": 0}, 6), (1, {"x": 2}, 2), (2, {"x": 3}, 3)]


@pytest.mark.parametrize(
    ("parameters", "keys", "points"),
    [({"x": list(range(60))}, {}, 60), (X_RANGE, {"method": "tpe", "trials": 24}, 24)],
)
def test_eight_claimers_get_each_configuration_and_seed_exactly_once(
    desk, parameters, keys, points
):
    sweep_id = desk.submit(parameters, seeds=2, **keys)
    with ThreadPoolExecutor(8) as pool:
        batches = list(pool.map(lambda _: desk.train(bowl), range(8)))
    trained = [(claim.params["x"], claim.seed) for batch in batches for claim in batch]
    assert len(trained) == len(set(trained)) == 2 * points
    desk.settle()
    assert [t.state for t in desk.study(sweep_id).trials] == [TrialState.COMPLETE] * points


def test_tpe_closes_in_on_the_minimum(desk):
    desk.submit(X_RANGE, method="tpe", trials=40, sampler_seed=1)
    distances = [abs(claim.params["x"] - 2) for claim in desk.train(bowl)]
    assert statistics.median(distances[-15:]) < 1.5  # It is 2.5 for uniform draws.


def test_tpe_samples_gamma_minus_one_and_never_trains_lr_above_ur(desk):
    rates = {"min": 0.001, "max": 0.1, "log": True}
    parameters = {"gamma": {"min": 1.000001, "max": 1.01, "log": True}, "ur": rates, "lr": rates}
    sweep_id = desk.submit(parameters, "image", method="tpe", trials=12, sampler_seed=2)
    trained = [claim.params for claim in desk.train(lambda _: [{"val_accuracy": 0.5}])]
    assert len(trained) == 12
    assert all(params["lr"] <= params["ur"] for params in trained)
    assert statistics.median(params["gamma"] - 1 for params in trained) < 1e-3
    assert desk.sweep(sweep_id).left_out > 0
    assert [t.params["gamma"] for t in desk.study(sweep_id).trials] == [p["gamma"] for p in trained]


def test_a_search_with_a_seed_is_the_same_across_a_restart(desk):
    desk.submit(X_RANGE, method="tpe", trials=14, sampler_seed=5)
    undisturbed = [claim.params["x"] for claim in desk.train(bowl)]
    desk.submit(X_RANGE, method="tpe", trials=14, sampler_seed=5)
    first = desk.claim()
    desk.report(first, bowl(first), outcome="complete")
    desk.restart()
    assert [claim.params["x"] for claim in [first, *desk.train(bowl)]] == undisturbed


def test_a_trial_with_a_diverged_seed_is_the_worst_and_is_not_retried(desk):
    sweep_id = desk.submit({"x": [2, 5]}, seeds=2)
    claims = desk.train(lambda c: None if (c.params["x"], c.seed) == (2, 2) else bowl(c))
    sweep = desk.sweep(sweep_id)
    assert (len(claims), sweep.runs["diverged"], sweep.best.params["x"]) == (4, 1, 5)
    assert [trial.value for trial in desk.study(sweep_id).trials] == [math.inf, 10.5]


def test_the_summary_can_be_the_best_record(desk):
    sweep_id = desk.submit({}, metric={"summary": "best"})
    desk.train(lambda _: [{"loss": 3}, {"loss": 1}, {"loss": 2}])
    assert desk.sweep(sweep_id).best.value == 1


def test_repeated_and_late_requests_count_once(desk):
    desk.submit({"x": [1, 2]})
    token = uuid.uuid4().hex
    claim = desk.claim(token)
    assert desk.claim(token) == claim
    early = desk.report(claim, [{"loss": 3}])
    desk.report(claim, [{"loss": 3}, {"loss": 2}])
    desk.send(claim, early)
    for _ in range(2):
        desk.report(claim, [{"loss": 1}], start=2, outcome="complete")
    run = desk.run(claim)
    assert (run.attempts, [record["loss"] for record in run.history]) == (1, [3, 2, 1])


def test_a_worker_that_lost_its_lease_changes_nothing(desk):
    desk.submit({})
    former = desk.claim()
    desk.pass_time(LEASE + 20)
    successor = desk.claim()
    assert successor.run_id == former.run_id
    assert desk.beat(former, successor).lost == [former.token]
    with pytest.raises(Conflict):
        desk.report(former, [{"loss": 0}], outcome="complete")
    with pytest.raises(Conflict):
        save(desk, former, b"stale", 0)
    assert (desk.run(successor).state, desk.run(successor).history) == ("running", [])


def test_time_in_which_the_service_was_away_does_not_count_against_a_lease(desk):
    desk.submit({})
    claim = desk.claim()
    desk.pass_time(5 * LEASE, renewing=[claim])
    desk.now += timedelta(hours=1)
    desk.pass_time(LEASE - 10)
    assert desk.run(claim).state == "running"
    desk.pass_time(30)
    assert desk.run(claim).state == "queued"


def test_handing_a_run_back_uses_up_no_attempt_but_failures_are_bounded(desk):
    desk.submit({})
    for _ in range(12):
        desk.report(desk.claim(), outcome="released")
    for _ in range(3):
        desk.report(claim := desk.claim(), outcome="failed", cause="ValueError: no")
    assert desk.claim() is None
    assert (desk.run(claim).state, desk.run(claim).attempts) == ("failed", 3)


def test_a_sweep_whose_first_runs_all_fail_stops_and_says_why(desk):
    sweep_id = desk.submit({"x": list(range(50))})
    while claim := desk.claim():
        desk.report(claim, outcome="failed", cause="ValueError: no")
        desk.settle()
    sweep = desk.sweep(sweep_id)
    assert (sweep.state, sweep.runs["failed"], sweep.runs["cancelled"]) == ("failed", 5, 45)
    assert sweep.error.endswith("ValueError: no")


def test_a_resumed_run_replaces_the_records_after_its_checkpoint(desk):
    desk.submit({})
    claim = desk.claim()
    desk.report(claim, [{"loss": n} for n in (5, 4, 3, 2)])
    saved = [save(desk, claim, b"%d" % n, n) for n in (1, 2, 3)]
    desk.report(claim, start=4, outcome="released")
    claim = desk.claim()
    assert claim.checkpoints == [saved[2], saved[1]]
    desk.report(claim, [{"loss": 30}], start=2, outcome="complete")
    assert [record["loss"] for record in desk.run(claim).history] == [5, 4, 30]
    desk.settle()
    assert not list(desk.settings.home.glob("checkpoints/*/*"))


def test_cancelling_keeps_results_and_takes_the_rest_back(desk):
    sweep_id = desk.submit({"x": [1, 2, 3]})
    done, running = desk.claim(), desk.claim()
    desk.report(done, bowl(done), outcome="complete")
    desk.service.control.cancel(sweep_id)
    desk.settle()
    sweep = desk.sweep(sweep_id)
    assert (sweep.state, sweep.runs["cancelled"], sweep.best.value) == ("cancelled", 2, 2)
    assert (desk.claim(), desk.beat(running).lost) == (None, [running.token])
    assert [t.state for t in desk.study(sweep_id).trials] == [TrialState.COMPLETE, TrialState.FAIL]


def test_an_idempotency_key_queues_one_sweep_even_when_requests_race(desk):
    submit = desk.service.sweeps.submit
    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(lambda _: submit(b"workload: bowl", key="k"), range(6)))) == 1
    assert desk.service.status.sweeps("/", 10, 0).total == 1
    with pytest.raises(Conflict, match="Use a new key"):
        submit(b"workload: image", key="k")


def test_a_refused_sweep_stores_nothing(desk):
    with pytest.raises(InvalidInput):
        desk.submit({"train_size": [100, 10**6]}, "image")
    assert desk.service.status.sweeps("/", 10, 0).total == 0
    assert desk.service.database.optuna.get_all_studies() == []


def test_the_time_left_follows_the_pace_so_far(desk):
    sweep_id = desk.submit({"x": [1, 2, 3]})
    claim = desk.claim()
    desk.now += timedelta(seconds=10)
    desk.report(claim, progress=0.5)
    sweep = desk.sweep(sweep_id)
    assert (sweep.progress, sweep.seconds_left) == pytest.approx((1 / 6, 50))


def test_a_run_that_no_worker_can_serve_says_what_it_waits_for(desk):
    sweep_id = desk.submit({})
    assert desk.sweep(sweep_id).waiting_for is None
    desk.now += timedelta(seconds=2 * LEASE)
    (run,) = desk.service.status.runs(sweep_id, RunQuery()).items
    assert "a worker with the workload bowl" in run.waiting_for
