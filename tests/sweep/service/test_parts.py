"""The service's side of plugins' optimizers and of pretrained weights."""

import pytest

from examples.lion import Lion
from tests.support.desk import Desk
from tests.support.plugins import dropper
from tsgd_sweep.authoring.decorators import part_of
from tsgd_sweep.contract.protocol import ClaimRequest
from tsgd_sweep.errors import InvalidInput
from tsgd_workers.plugins.parts import offered, settled

LION = offered(settled(part_of(Lion), "").schema)
FILE, PUBLISHED = "resnet50-11ad3fa6.pth", "11ad3fa6" + "0" * 56


@pytest.fixture
def desk(tmp_path):
    yield (desk := Desk(tmp_path, None))
    desk.close()


def train(desk):
    return desk.train(lambda _: [{"test_accuracy": 1}])


def test_only_the_runs_of_a_plugins_optimizer_get_its_code_and_a_process_of_their_own(desk):
    desk.new_worker(models=[LION])
    desk.submit({"optimizer": ["tsgd", "Lion"]}, "image")
    request = ClaimRequest(worker=desk.worker, token="0" * 32, paper_models_only=True)
    assert desk.service.claims.claim(request).claim is None
    assert [(claim.is_paper_model, claim.code) for claim in train(desk)] == [
        (True, ()),
        (False, (desk.models[0].code,)),
    ]


def test_a_sweep_stays_on_one_version_of_its_optimizer(desk):
    desk.new_worker(models=[LION])
    first = desk.submit({"optimizer": "lion", "beta1": [0.8, 0.9]}, "image")
    desk.finish(desk.claim(), lambda _: [{"test_accuracy": 1}])
    desk.new_worker(text="edited", models=[LION])
    assert (desk.claim(), desk.sweep(first).is_stranded) == (None, True)
    desk.submit({"optimizer": "lion", "beta1": 0.8}, "image")
    assert [claim.code for claim in train(desk)] == [(desk.models[0].code,)]


def test_the_baseline_beside_a_plugins_optimizer_is_reused_after_an_edit(desk):
    for text, expected in (("first", ["tsgd", "lion"]), ("edited", ["lion"]), ("edited", ["lion"])):
        desk.new_worker(text=text, models=[LION])
        desk.submit({"optimizer": ["tsgd", "lion"]}, "image")
        assert [claim.params["optimizer"] for claim in train(desk)] == expected


def test_a_model_and_an_optimizer_of_one_name_are_both_kept_with_no_worker_connected(desk):
    desk.new_worker(models=[LION, part_of(dropper).schema.model_copy(update={"name": "lion"})])
    desk.new_worker()
    desk.restart()
    sweep_id = desk.submit({"model": "lion", "optimizer": "lion", "share": 0, "beta1": 0}, "image")
    assert "model lion and optimizer lion" in desk.sweep(sweep_id).waiting_for


def test_a_sweep_is_extended_with_an_optimizer_that_came_after_it(desk):
    sweep_id = desk.submit({"optimizer": ["adam"], "dataset": "digits"}, "image")
    with pytest.raises(InvalidInput, match="'lion' is unknown"):
        desk.extend(sweep_id, b"parameters: {optimizer: [lion]}")
    desk.new_worker(models=[LION])
    desk.extend(sweep_id, b"parameters: {optimizer: [lion]}")
    assert [claim.params["learning_rate"] for claim in train(desk)] == [1e-3, 3e-4]


@pytest.mark.parametrize(("digest", "is_reused"), [(PUBLISHED, True), ("1" * 64, False)])
def test_a_pretrained_run_is_reused_only_if_its_file_was_torchvisions(desk, digest, is_reused):
    desk.details["weights"] = f"{FILE} {digest}"
    for expected in (1, 0 if is_reused else 1):
        desk.submit({"model": "resnet50", "weights": "default"}, "image")
        assert len(train(desk)) == expected


def test_workers_with_different_files_of_weights_are_not_pooled(desk):
    desk.submit({"model": "resnet50", "weights": "default"}, "image", seeds=2)
    for digest in (PUBLISHED, "1" * 64):
        desk.details["weights"] = f"{FILE} {digest}"
        desk.finish(claim := desk.claim(), lambda _: [{"test_accuracy": 1}])
    assert (desk.run(claim).value, f"another {FILE}" in desk.run(claim).cause) == (None, True)
