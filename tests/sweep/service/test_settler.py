"""The service settles a sweep in the same way, whatever its workers do."""

import contextlib
import itertools
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sqlalchemy import select, text

from benchmarks import settling
from tests.support.desk import LEASE
from tsgd_sweep.analysis.sensitivity import sensitivity
from tsgd_sweep.contract.metrics import Question
from tsgd_sweep.contract.views import Adjustment
from tsgd_sweep.errors import Conflict, InvalidInput
from tsgd_sweep.files import digest_of
from tsgd_sweep.planning.spec_text import sweep_text
from tsgd_sweep.service.queue import settler
from tsgd_sweep.service.store.tables import RunRow, SweepRow

FLAT = {"x": [0, 1, 2]}
AUTO = {"seeds": "auto", "tolerance": 1}
STEPS = 120
BLOCKED = text("SELECT count(*) FROM pg_locks WHERE NOT granted")


def noise(x, seed):
    return float(np.random.default_rng([int(x), seed]).normal(0, 0.25))


def curve(claim):
    x = claim.params["x"]
    return [
        {"loss": -5.0 * x, "cost": 0},
        {"loss": noise(x, claim.seed), "cost": 9 - x + claim.seed / 1e3},
    ]


def runs_of(desk, sweep_id):
    return sorted((run.trial, run.seed, run.state) for run in desk.runs(sweep_id))


def answer(desk, sweep_id, **question):
    return sensitivity(desk.service.results(sweep_id).asked(Question(**question)))


@pytest.fixture(scope="module")
def expected():
    """From the decisions alone, with no service."""
    results = settling.settle(settling.plan(FLAT, 1), lambda p, seed: -noise(p["x"], seed))
    return [(t.number, run.seed, "complete") for t in results.trials for run in t.runs]


def test_one_worker_trains_only_what_the_answer_uses_and_a_second_sweep_reuses_it(desk, expected):
    desk.new_worker(version="1")
    sweep_id = desk.submit(FLAT, **AUTO)
    assert (desk.sweep(sweep_id).total_runs, desk.sweep(sweep_id).max_runs) == (6, 150)
    assert len(desk.train(curve)) == len(expected) > 9
    found, sweep = answer(desk, sweep_id), desk.sweep(sweep_id)
    assert (sweep.state, sweep.note, sweep.runs_ahead, sweep.best) == (
        "finished",
        None,
        None,
        found.best,
    )
    assert (found.settled, found.parameters["x"].verdict) == (True, "insensitive")
    means = [level.mean for level in found.parameters["x"].levels]
    assert [trial.value for trial in desk.study(sweep_id).trials] == pytest.approx(means)
    again = desk.service.sweeps.rerun(sweep_id)
    assert (desk.train(curve), runs_of(desk, again)) == ([], expected)


@pytest.mark.parametrize("workers", [2, 5])
def test_many_workers_stay_busy_and_reach_the_same_runs_through_pauses_and_restarts(
    desk, expected, workers
):
    sweep_id, held, order = desk.submit(FLAT, **AUTO), [], random.Random(workers)
    for turn in itertools.count():
        while len(held) < workers and (claim := desk.claim()):
            held.append(claim)
        if desk.sweep(sweep_id).runs_ahead is None:
            break
        assert len(held) == workers
        desk.finish(held.pop(order.randrange(workers)), curve)
        if turn == 7:
            desk.service.control.pause(sweep_id)
            desk.restart()
            assert desk.claim() is None
            desk.service.control.resume(sweep_id)
    desk.settle()
    assert (desk.sweep(sweep_id).state, runs_of(desk, sweep_id)) == ("finished", expected)
    assert len(desk.beat(*held).lost) == len(held) > 0  # Spare runs that were never asked for.


def test_a_spare_run_waits_for_other_sweeps_and_stays_out_of_the_answer(desk):
    sweep_id = desk.submit(FLAT, **AUTO, priority=5)
    first = [desk.claim() for _ in range(6)]
    other = desk.submit({"x": 7})
    assert desk.claim().sweep_id == other
    desk.finish(spare := desk.claim(), lambda _: [{"loss": -100}])
    for claim in first[:3]:
        desk.finish(claim, curve)
    assert (desk.run(spare).spare, answer(desk, sweep_id).runs) == (True, 3)
    assert desk.sweep(sweep_id).best.value > -1


def with_spare_run(desk, **keys):
    """A sweep, the claims of its first runs, and that of a spare run."""
    sweep_id = desk.submit(FLAT, **AUTO | keys)
    *first, spare = (desk.claim() for _ in range(7))
    return sweep_id, first, spare


def test_a_spare_run_that_was_handed_back_still_waits_for_other_sweeps(desk):
    sweep_id, _, spare = with_spare_run(desk, priority=5)
    desk.report(spare, outcome="released")
    other = desk.submit({"x": 7})
    assert desk.claim().sweep_id == other
    assert (desk.claim().run_id, desk.sweep(sweep_id).total_runs) == (spare.run_id, 7)


@pytest.mark.parametrize("ending", ["cancel", "max_hours"])
def test_a_sweep_that_is_stopped_between_decisions_keeps_no_spare_run_and_can_go_on(
    desk, expected, ending, tmp_path
):
    sweep_id, first, spare = with_spare_run(desk, keep_weights=True, max_hours=1 / 3600)
    (weights := tmp_path / "upload").write_bytes(b"weights")
    desk.service.uploads.save_weights(spare.run_id, spare.token, digest_of(weights), ".pt", weights)
    desk.pass_time(10, [*first, spare])
    for claim in [spare, *first]:
        desk.finish(claim, curve)
    if ending == "cancel":
        desk.service.control.cancel(sweep_id)
    else:
        desk.service.upkeep._close_sweeps()
    assert [run.state for run in desk.runs(sweep_id)] == ["complete"] * 6
    assert not list(tmp_path.glob("weights/*/*"))
    desk.service.control.adjust(sweep_id, Adjustment(max_hours=None))
    desk.service.control.retry(sweep_id)
    desk.train(curve)
    assert runs_of(desk, sweep_id) == expected


def test_a_spare_run_neither_blocks_a_new_metric_nor_saves_a_sweep_that_only_fails(desk):
    sweep_id, first, spare = with_spare_run(desk)
    desk.finish(first[0], curve)
    desk.finish(spare, lambda _: [{"loss": 0}])
    desk.service.control.adjust(sweep_id, Adjustment(metric="cost", goal="minimize"))
    desk.service.control.cancel(sweep_id)

    sweep_id, first, spare = with_spare_run(desk)
    desk.finish(spare, curve)
    for claim in first[:5]:
        desk.finish(claim, lambda _: [{"other": 1}])
    desk.settle()
    assert desk.sweep(sweep_id).state == "failed"


def test_an_error_in_the_analysis_fails_its_sweep_and_holds_up_no_other(desk, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(settler, "needs_of", lambda _: 1 / 0)
        by_claim, by_upkeep = (desk.submit(FLAT, **AUTO, priority=n) for n in (2, 1))
        claims = [desk.claim() for _ in range(12)]
        assert desk.claim() is None
        other = desk.submit({"x": 7})
        for claim in claims[:6]:
            desk.finish(claim, curve)
        desk.finish(desk.claim(), curve)
        for claim in claims[6:]:
            desk.finish(claim, curve)
        desk.settle()
    assert desk.sweep(other).state == "finished"
    for sweep_id in (by_claim, by_upkeep):
        assert desk.sweep(sweep_id).error.startswith("The analysis failed. ZeroDivisionError")
    desk.service.control.retry(by_claim)
    desk.train(curve)
    assert answer(desk, by_claim).settled


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
@pytest.mark.parametrize("action", ["decide", "cancel", "adjust", "delete"])
def test_a_run_with_a_result_is_locked_before_its_sweep(desk, action):
    """A repeated report holds such a run, while the other reports of its batch need the sweep."""
    sweep_id, first, spare = with_spare_run(desk)
    for claim in [*first, spare]:
        desk.finish(claim, curve)
    control, database = desk.service.control, desk.service.database
    act = {
        "decide": desk.service.upkeep.tidy,
        "cancel": lambda: control.cancel(sweep_id),
        "adjust": lambda: control.adjust(sweep_id, Adjustment(summary="best")),
        "delete": lambda: control.delete(sweep_id),
    }[action]
    held = first[0] if action in ("adjust", "delete") else spare
    with ThreadPoolExecutor(1) as pool:
        with database.write() as session:
            session.get(RunRow, held.run_id, with_for_update=True)
            acting = pool.submit(act)
            while not session.scalar(BLOCKED):
                assert not acting.done()
            assert session.scalar(select(SweepRow.id).with_for_update(nowait=True)) == sweep_id
        acting.result()


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_adding_a_seed_does_not_wait_for_the_runs_that_settling_has_given_it(desk):
    sweep_id = desk.submit(FLAT, **AUTO, max_runs=9)
    desk.train(curve)
    with ThreadPoolExecutor(1) as pool, desk.service.database.write() as session:
        session.execute(select(RunRow.id).with_for_update())
        extending = pool.submit(desk.extend, sweep_id, b"seeds: 2")
        while not extending.done():
            assert not session.scalar(BLOCKED)
    assert desk.sweep(sweep_id).max_runs == 12


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_whatever_users_and_workers_do_it_ends_settled_within_its_budget(desk, seed):
    order, control, held = random.Random(seed), desk.service.control, []
    sweep_id = desk.submit(FLAT, **AUTO, max_runs=10)

    def take():
        held.extend(filter(None, [desk.claim()]))

    def report(**fields):
        if held:
            claim = held.pop(order.randrange(len(held)))
            desk.report(claim, curve(claim), **fields)

    actions = [
        *[take] * 8,
        *[lambda: report(outcome="complete")] * 6,
        lambda: report(outcome="released"),
        lambda: report(outcome="failed"),
        lambda: desk.pass_time(LEASE + 20, held[1:]),
        desk.service.upkeep.tidy,
        lambda: control.pause(sweep_id),
        *[lambda: control.resume(sweep_id)] * 3,
        lambda: control.cancel(sweep_id),
        lambda: control.retry(sweep_id),
        lambda: control.settle(sweep_id, desk.sweep(sweep_id).max_runs + 2),
        lambda: desk.extend(sweep_id, order.choice([b"seeds: 1", b"parameters: {x: [3]}"])),
        lambda: control.adjust(sweep_id, Adjustment(summary=order.choice(["last", "best"]))),
    ]
    for _ in range(STEPS):
        with contextlib.suppress(Conflict):
            order.choice(actions)()
        sweep, runs = desk.sweep(sweep_id), desk.runs(sweep_id)
        asked = [run for run in runs if not run.spare and run.state != "cancelled"]
        assert len(asked) <= sweep.max_runs
        assert sweep.runs_ahead is not None or not any(run.spare for run in runs)
        known = desk.service.results(sweep_id).trials
        assert {run.id for trial in known for run in trial.runs} == {
            run.id for run in runs if not run.spare
        }
    control.cancel(sweep_id)
    control.adjust(sweep_id, Adjustment(summary="last"))
    control.settle(sweep_id, 500)
    desk.train(curve)
    found, sweep = answer(desk, sweep_id), desk.sweep(sweep_id)
    assert (sweep.state, sweep.note, found.settled) == ("finished", None, True)
    assert sweep.best == found.best
    means = [level.mean for level in found.parameters["x"].levels]
    assert [trial.value for trial in desk.study(sweep_id).trials] == pytest.approx(means)


def test_retrying_a_sweep_without_results_keeps_its_seeds_and_its_budget(desk):
    sweep_id = desk.submit(FLAT, seeds=[7])
    desk.service.control.settle(sweep_id, 4)
    desk.service.control.cancel(sweep_id)
    desk.service.control.retry(sweep_id)
    assert (desk.sweep(sweep_id).seeds, desk.sweep(sweep_id).max_runs) == ([7], 4)


def test_it_stops_at_its_budget_and_goes_on_when_asked(desk, expected):
    sweep_id = desk.submit(FLAT, **AUTO, max_runs=9)
    assert len(desk.train(curve)) == 9
    assert desk.sweep(sweep_id).note == "It used its 9 runs before x could be settled."
    assert (answer(desk, sweep_id).settled, answer(desk, sweep_id).more_runs > 0) == (False, True)
    with pytest.raises(InvalidInput, match="starts from 9 runs"):
        desk.service.control.settle(sweep_id, 8)
    desk.service.control.settle(sweep_id, None)
    desk.train(curve)
    assert (desk.sweep(sweep_id).note, runs_of(desk, sweep_id)) == (None, expected)


def test_a_cancelled_sweep_is_settled_with_the_seeds_that_it_had_planned(desk):
    sweep_id = desk.submit({"x": [0, 1, 2, 3]}, seeds=[7, 9], tolerance=1)
    for _ in range(2):
        desk.finish(desk.claim(), curve)
    desk.service.control.cancel(sweep_id)
    desk.service.control.settle(sweep_id, None)
    desk.train(curve)
    assert answer(desk, sweep_id).settled
    assert [run.seed for run in desk.runs(sweep_id) if run.trial == 3][:4] == [7, 9, 8, 10]
    assert desk.sweep(sweep_id).runs["cancelled"] == 0
    again = desk.sweep(desk.service.sweeps.rerun(sweep_id))
    assert (again.seeds, again.max_runs) == ([7, 9], desk.sweep(sweep_id).max_runs)


def test_a_new_value_and_more_seeds_are_settled_too(desk):
    sweep_id = desk.submit(FLAT, **AUTO)
    desk.train(curve)
    desk.extend(sweep_id, b"{seeds: 1, parameters: {x: [3]}}")
    desk.train(curve)
    effect = answer(desk, sweep_id).parameters["x"]
    assert (effect.verdict, len(effect.levels), desk.sweep(sweep_id).state) == (
        "insensitive",
        4,
        "finished",
    )


@pytest.mark.parametrize("failing", [{2}, set(range(200))])
def test_a_failed_seed_is_passed_over_and_a_trial_that_always_fails_is_given_up(desk, failing):
    sweep_id = desk.submit(FLAT, **AUTO)
    desk.train(lambda c: [{"other": 1}] if c.params["x"] == 2 and c.seed in failing else curve(c))
    effect, sweep = answer(desk, sweep_id).parameters["x"], desk.sweep(sweep_id)
    ending = ("difference", True, 1) if len(failing) == 1 else ("incomplete", False, 2)
    assert (sweep.state, effect.basis, effect.settled, sweep.runs["failed"]) == (
        "finished",
        *ending,
    )
    assert str(sweep.note).startswith("None" if effect.settled else "Too many runs failed for x")


def test_after_a_cancelled_start_the_true_best_is_found_on_later_seeds(desk):
    sweep_id = desk.submit({"x": [4, 3, 2, 1]})
    for _ in range(2):
        desk.finish(desk.claim(), lambda c: [{"loss": c.params["x"] - 100}])
    desk.service.control.cancel(sweep_id)
    desk.extend(sweep_id, b"seeds: 2")
    desk.train(lambda c: [{"loss": c.params["x"] + c.seed}])
    found = answer(desk, sweep_id)
    assert (found.best.params["x"], found.compared, desk.sweep(sweep_id).best) == (1, 4, found.best)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"method": "random", "trials": 3}, "random cannot be settled by adding seeds"),
        ({"max_runs": 5}, "starts from 6 runs"),
        ({"seeds": 3, "max_runs": 50}, "it limits 'seeds: auto'"),
        ({"seeds": "automatic"}, "a number, a list or auto"),
    ],
)
def test_what_cannot_be_settled_is_refused(desk, keys, words):
    with pytest.raises(InvalidInput, match=words):
        desk.submit(FLAT, **AUTO | keys)


def test_another_question_is_answered_and_stored_without_training(desk):
    sweep_id = desk.submit(FLAT, seeds=4, tolerance=3)
    with pytest.raises(Conflict, match="No run is complete yet"):
        desk.service.control.adjust(sweep_id, Adjustment(metric="cost", goal="minimize"))
    desk.train(curve)
    assert answer(desk, sweep_id, summary="best").best.value == -10
    for question, words in [
        ({"metric": "cost"}, "say whether"),
        ({"metric": "lost", "goal": "minimize"}, "loss"),
    ]:
        with pytest.raises(InvalidInput, match=words):
            answer(desk, sweep_id, **question)
    asked = answer(desk, sweep_id, metric="cost", goal="maximize")
    assert (asked.best.value, asked.tolerance) == pytest.approx((9.0025, 0.090025))
    assert (asked.planned.metric.name, asked.planned.tolerance) == ("loss", 3)

    desk.service.control.adjust(sweep_id, Adjustment(metric="cost", goal="maximize"))
    assert desk.train(curve) == []
    study = desk.study(sweep_id)
    assert (answer(desk, sweep_id), desk.sweep(sweep_id).best) == (asked, asked.best)
    assert (study.best_value, desk.runs(sweep_id)[0].value) == pytest.approx((9.0025, 9.001))
    assert "name: loss" in sweep_text(desk.service.results(sweep_id).spec)
    desk.service.control.adjust(sweep_id, Adjustment(metric="loss"))
    assert (answer(desk, sweep_id).planned, answer(desk, sweep_id).tolerance) == (None, 3)


def test_a_metric_that_would_cost_a_run_its_result_can_be_asked_for_but_not_stored(desk):
    sweep_id = desk.submit(FLAT)
    desk.train(lambda c: [{"loss": 1, "val_loss": c.params["x"] or None}])
    assert answer(desk, sweep_id, metric="val_loss").diverged == 1
    with pytest.raises(InvalidInput, match="run 1 has no finite val_loss"):
        desk.service.control.adjust(sweep_id, Adjustment(metric="val_loss"))
    assert (desk.sweep(sweep_id).metric.name, desk.runs(sweep_id)[1].value) == ("loss", 1)
