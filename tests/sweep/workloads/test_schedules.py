"""How `schedule`, `warmup` and `step_lr` become a trial's values."""

import pytest

from tests.sweep.planning.test_sweep_files import spec_of, trials_of
from tsgd_sweep.errors import InvalidInput


def fingerprint(parameters):
    spec = spec_of(f"parameters: {{{parameters}}}")
    return spec.fingerprint(spec.resolve({}))


def test_a_trial_with_no_schedule_is_the_one_that_the_first_release_stored():
    given = "dataset: digits, model: fcnn, width: 4, epochs: 2, train_size: 300, precision: fp32"
    (params,) = trials_of(f"parameters: {{{given}, optimizer: sgdm}}")
    assert " ".join(params) == (
        "dataset model width epochs batch_size train_size val_size augment record_every optimizer "
        "learning_rate step_lr switch momentum weight_decay precision steps"
    )
    assert fingerprint(f"{given}, optimizer: sgdm") == "b693a9ba68ce32e6b889f518f1c329cb"


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("schedule: constant, warmup: 0", "", True),
        ("schedule: step", "step_lr: 3/4", True),
        ("schedule: step, step_lr: 1/2", "step_lr: 1/2", True),
        ("schedule: step", "", False),
        ("schedule: linear", "schedule: cosine", False),
        ("warmup: 0.1", "", False),
        ("model: vgg11, weights: none", "model: vgg11", True),
        ("model: vgg11, weights: default", "model: vgg11, weights: IMAGENET1K_V1", True),
        ("model: vgg11, weights: default", "model: vgg11", False),
    ],
)
def test_two_spellings_have_one_fingerprint_only_if_they_train_alike(one, other, is_same):
    first, second = (fingerprint(f"optimizer: adam, {each}") for each in (one, other))
    assert (first == second) == is_same


def test_a_baseline_shows_the_schedule_that_it_has_by_default():
    text = "method: one_at_a_time\nparameters: {optimizer: sgd, schedule: [cosine], warmup: [0.1]}"
    assert [(each["schedule"], each["warmup"]) for each in trials_of(text)] == [
        ("constant", 0),
        ("cosine", 0),
        ("constant", 0.1),
    ]


def test_a_baseline_holds_each_optimizer_at_its_own_weight_decay():
    text = "method: one_at_a_time\nparameters: {weight_decay: [0]}\n"
    text += "variants: {A: {}, B: {optimizer: adamw}}"
    assert sorted(each["weight_decay"] for each in trials_of(text)) == [0, 0, 5e-4, 0.01]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ("schedule: cosine", "schedule: tsgd does not use it.* falls from ur to lr"),
        ("optimizer: adam, schedule: cosin", "Did you mean cosine"),
        ("optimizer: adam, warmup: 500", "at least 0 and below 1"),
        ("optimizer: adam, schedule: cosine, step_lr: 0.5", "step_lr: cosine does not use it"),
    ],
)
def test_a_schedule_that_cannot_apply_is_refused(parameters, message):
    with pytest.raises(InvalidInput, match=message):
        trials_of(f"parameters: {{{parameters}}}")
