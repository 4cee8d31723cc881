"""The service's side of keeping a sweep on one version of the code and one precision."""

import pytest

from tests.support.plugins import dropper
from tsgd_dashboards import answers
from tsgd_sweep.analysis.sensitivity import sensitivity
from tsgd_sweep.authoring.decorators import part_of
from tsgd_sweep.errors import InvalidInput


def test_a_sweep_waits_for_a_worker_with_the_precision_that_it_started_in(desk):
    desk.new_worker(precision="bf16")
    sweep_id = desk.submit({"ur": [0.1, 0.2]}, "image")
    desk.finish(claim := desk.claim(), lambda _: [{"test_accuracy": 1}])
    desk.new_worker(precision="fp32")
    assert (claim.auto_precision, desk.claim()) == ("bf16", None)
    assert "the precision bf16" in desk.sweep(sweep_id).waiting_for
    again = desk.service.sweeps.rerun(sweep_id)
    assert ((claim := desk.claim()).sweep_id, claim.auto_precision) == (again, "fp32")


def test_runs_that_fell_back_to_another_precision_are_not_pooled_silently(desk):
    desk.new_worker(precision="bf16")
    sweep_id = desk.submit({"ur": [0.1, 0.2]}, "image")
    for desk.details in ({"precision": "bf16"}, {"precision": "fp32"}):
        desk.finish(desk.claim(), lambda _: [{"test_accuracy": 1}])
    (caution,) = answers.cautions(sensitivity(desk.service.results(sweep_id)))
    assert "in bf16 and others in fp32" in caution


def test_a_sweep_of_another_version_of_image_is_not_trained(desk, monkeypatch):
    sweep_id = desk.submit({}, "image")
    monkeypatch.setattr("tsgd_workers.built_in.installed", lambda: {"image": ["image@next"]})
    desk.new_worker()
    assert (desk.claim(), desk.sweep(sweep_id).is_stranded) == (None, True)


def test_workers_that_disagree_on_a_module_with_a_computed_name_are_not_pooled(desk):
    desk.submit({"x": [1, 2]})
    for digest in "01":
        claim = desk.claim()
        desk.report(claim, [{"loss": 1}], outcome="complete", imports={"net.py": digest * 64})
    assert (desk.run(claim).value, "another net.py" in desk.run(claim).cause) == (None, True)


def test_retry_restarts_the_runs_under_way_only_if_the_code_has_changed(desk):
    sweep_id = desk.submit({"x": [1, 2]})
    held = desk.claim()
    desk.service.control.retry(sweep_id)
    assert desk.beat(held).lost == []
    desk.worker = "1" * 32  # The first worker falls silent, and keeps its lease.
    desk.now = desk.now.replace(second=30)
    desk.new_worker(text="edited")
    desk.service.control.retry(sweep_id)
    assert desk.beat(held).lost == [held.token]
    assert {claim.code for claim in desk.train(lambda _: [{"loss": 1}])} == {
        (desk.schemas[0].code,)
    }


def test_a_sweep_is_not_extended_with_a_model_from_an_edited_plugin(desk):
    first = part_of(dropper).schema
    both = [first, first.model_copy(update={"name": "second"})]
    desk.new_worker(models=both)
    kept, edited = (
        desk.submit({"model": ["dropper"], "dataset": "digits"}, "image") for _ in range(2)
    )
    desk.extend(kept, b"parameters: {model: [second]}")
    desk.new_worker(text="edited", models=both)
    with pytest.raises(InvalidInput, match="has been edited"):
        desk.extend(edited, b"parameters: {model: [second]}")
