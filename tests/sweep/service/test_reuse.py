from datetime import timedelta

import pytest


def curve(claim):
    if claim.params["ur"] > 1:
        return None
    return [
        {"test_accuracy": 0.9, "train_loss": 2},
        {"test_accuracy": claim.params["ur"], "train_loss": 1},
    ]


@pytest.fixture
def desk(desk):
    desk.new_worker("v1")
    return desk


def trained(desk, parameters, **keys):
    desk.submit(parameters, "image", **keys)
    return [claim.params["ur"] for claim in desk.train(curve)]


def test_a_shared_value_is_trained_once_and_outlives_its_first_sweep(desk):
    assert trained(desk, {"ur": [0.05, 0.1]}) == [0.05, 0.1]
    second = desk.submit({"ur": [0.1, 0.2]}, "image")
    assert [(run.state, run.reused) for run in desk.runs(second)] == [
        ("complete", True),
        ("queued", False),
    ]
    assert [claim.params["ur"] for claim in desk.train(curve)] == [0.2]
    desk.service.control.delete(1)
    assert [
        r["test_accuracy"] for r in desk.service.status.run(desk.runs(second)[0].id).history
    ] == [0.9, 0.1]
    assert [trial.value for trial in desk.study(second).trials] == [0.1, 0.2]


def test_sweeps_queued_together_train_their_shared_default_once(desk):
    sweeps = [
        desk.submit({name: values}, "image")
        for name, values in [("ur", [0.1]), ("lr", [0.005]), ("transition", ["3/8"])]
    ]
    claim = desk.claim()
    assert desk.claim() is None
    desk.report(claim, curve(claim), outcome="complete")
    assert desk.train(curve) == []
    assert [desk.sweep(sweep_id).state for sweep_id in sweeps] == ["finished"] * 3


def test_a_reused_run_is_judged_by_its_own_sweeps_metric_and_divergence_is_reused(desk):
    trained(desk, {"ur": [0.1, 5]})
    assert trained(desk, {"ur": [0.1, 5]}, metric={"summary": "best"}) == []
    assert [(run.state, run.value) for run in desk.runs(2)] == [
        ("complete", 0.9),
        ("diverged", None),
    ]


def replace_data(desk):
    index = desk.settings.home / "datasets/cifar10.json"
    index.write_text(index.read_text().replace("0" * 64, "1" * 64))


@pytest.mark.parametrize(
    ("change", "keys"),
    [
        (replace_data, {}),
        (lambda desk: desk.new_worker("v1", "bf16"), {}),
        (lambda desk: None, {"seeds": [2]}),
        (lambda desk: None, {"reuse": False}),
        (lambda desk: None, {"keep_weights": True}),
    ],
)
def test_nothing_stale_is_reused(desk, change, keys):
    trained(desk, {})
    change(desk)
    assert trained(desk, {}, **keys) == [0.1]


def loss(claim):
    return [{"loss": 1}]


def test_a_plugins_run_is_reused_only_by_the_same_code_with_the_same_version(desk):
    counts = []
    for version, text in [("v1", "a"), ("v1", "a"), ("v1", "b"), ("v2", "b"), (None, "b")] * 2:
        desk.new_worker(version, text=text)
        desk.submit({})
        counts.append(len(desk.train(loss)))
    assert counts == [1, 0, 1, 1, 1, 0, 0, 0, 0, 1]


def test_code_edited_while_no_worker_ran_trains_afresh(desk):
    desk.submit({})
    desk.train(loss)
    desk.service.roster.leave(desk.worker)
    desk.submit({})
    desk.new_worker("v1", text="edited")
    assert len(desk.train(loss)) == 1


def test_a_run_that_imported_a_module_by_a_computed_name_is_not_reused(desk):
    desk.submit({})
    desk.report(desk.claim(), loss(None), outcome="complete", imports={"a.py": "0" * 64})
    assert desk.runs(desk.submit({}))[0].state == "queued"


def other_precision(desk):
    desk.worker, desk.precision = "1" * 32, "bf16"  # Beside the first worker.
    desk.register()


@pytest.mark.parametrize("change", [replace_data, other_precision])
def test_a_run_does_not_wait_for_a_twin_that_it_could_not_reuse(desk, change):
    desk.submit({}, "image")
    desk.claim()
    change(desk)
    other = desk.submit({}, "image")
    assert desk.claim().sweep_id == other


def test_a_copy_that_is_no_result_by_its_metric_spoils_no_later_sweep(desk):
    desk.submit({})
    desk.train(lambda _: [{"loss": 1, "odd": None}])
    for name in ("odd", "absent"):
        desk.submit({}, metric={"name": name, "goal": "maximize"})
    desk.service.control.delete(1)
    assert [desk.runs(sweep_id)[0].state for sweep_id in (2, 3)] == ["diverged", "failed"]
    assert desk.runs(desk.submit({}))[0].state == "queued"


def test_reused_runs_do_not_shorten_the_time_left_or_linger_in_optuna(desk):
    trained(desk, {"ur": [0.3]})
    sweep_id = desk.submit({"ur": [0.1, 0.2, 0.3]}, "image")
    claim = desk.claim()
    desk.now += timedelta(seconds=50)
    desk.report(claim, progress=0.5)
    desk.settle()
    assert desk.sweep(sweep_id).seconds_left == pytest.approx(150)
    desk.service.control.cancel(sweep_id)
    desk.settle()
    assert all(trial.state.is_finished() for trial in desk.study(sweep_id).trials)
