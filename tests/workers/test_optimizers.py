import copy
import functools
import io

import numpy as np
import pytest
import torch
import tsgd as authors
from pytorch_optimizer import QHM, AdaBound
from torch.optim import lr_scheduler as schedulers

from tsgd_sweep.workloads.image.parameters import resolve
from tsgd_workers.optim import TSGD, TAdam
from tsgd_workers.optim.rules import RULES, numbers_for

STEPS = 40
RANDOM = np.random.default_rng(0)
START, TARGETS = RANDOM.normal(size=6), RANDOM.normal(size=(STEPS, 6))


def gradient(theta, step):
    return np.tanh(theta - TARGETS[step]) + 0.1 * theta**3


def path_of(make_optimizer):
    theta = torch.tensor(START, requires_grad=True)
    optimizer, path = make_optimizer([theta]), []
    for step in range(STEPS):
        theta.grad = torch.tensor(gradient(theta.detach().numpy(), step))
        optimizer.step()
        path.append(theta.detach().numpy().copy())
    return np.array(path)


def assert_same(actual, expected):
    # pytorch-optimizer's AdaBound adds 1e-15 under its square root.
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize(("dampening", "weight_decay"), [(0, 0), (0.3, 5e-3)])
def test_tsgd_is_algorithm_1(dampening, weight_decay):
    gamma, ur, lr, beta = 1.2, 0.1, 0.005, 0.9
    theta, m, expected = START, 0, []
    for t in range(1, STEPS + 1):
        g = gradient(theta, t - 1) + weight_decay * theta
        m = beta * m + (1 - dampening) * g
        theta = theta - ((ur - lr) * (1 - t / STEPS) + lr) * ((m - g) / gamma**t + g)
        expected.append(theta)
    options = {"gamma": gamma, "dampening": dampening, "weight_decay": weight_decay}
    assert_same(path_of(lambda p: TSGD(p, STEPS, **options)), expected)


@pytest.mark.parametrize(("gamma", "momentum"), [(1, 0.9), (1e300, 0)])
def test_the_limits_of_gamma_are_momentum_sgd_and_plain_sgd(gamma, momentum):
    assert_same(
        path_of(lambda p: TSGD(p, STEPS, gamma=gamma, ur=0.05, lr=0.05)),
        path_of(lambda p: torch.optim.SGD(p, 0.05, momentum, weight_decay=5e-4)),
    )


def test_tsgd_is_the_authors_package_with_steps_counted_from_one():
    def theirs(params):
        optimizer = authors.TSGD(params, lr=0.1, iters=STEPS, weight_decay=5e-4)
        # As if step 0 had been taken, with no gradient.
        optimizer.state[params[0]] = {"step": 0, "momentum_buffer": torch.zeros_like(params[0])}
        return optimizer

    assert_same(path_of(lambda p: TSGD(p, STEPS)), path_of(theirs))


def test_each_group_follows_its_own_settings():
    other = torch.zeros(1, requires_grad=True)

    def grouped(params):
        groups = [{"params": [other]}, {"params": params, "transition": 0.75, "ur": 0.3}]
        return TSGD(groups, STEPS, gamma=1.5)

    assert_same(path_of(grouped), path_of(lambda p: TSGD(p, STEPS, transition=0.75, ur=0.3)))


def test_a_state_dict_resumes_the_schedule_and_the_momentum():
    def train(model, optimizer):
        for _ in range(5):
            optimizer.zero_grad()
            optimizer.step(lambda: model(torch.ones(3)).square().sum().backward())

    model = torch.nn.Linear(3, 2)
    optimizer = TSGD(model.parameters(), 10)
    train(model, optimizer)
    twin, file = copy.deepcopy(model), io.BytesIO()
    torch.save(optimizer.state_dict(), file)
    resumed = TSGD(twin.parameters(), 999, ur=5)
    resumed.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    train(model, optimizer)
    train(twin, resumed)
    assert torch.equal(model.weight, twin.weight)


def test_a_step_leaves_the_gradients_alone():
    theta = torch.ones(2, requires_grad=True)
    theta.grad = torch.full((2,), 3.0)
    TSGD([theta], 10).step()
    assert theta.grad.tolist() == [3, 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lr": 0.2}, "lower rate"),
        ({"gamma": 0.9}, "gamma ≥ 1"),
        ({"gamma": 2, "transition": 1}, "not both"),
    ],
)
def test_impossible_settings_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        TSGD([torch.ones(1, requires_grad=True)], 10, **options)


class Swept:
    """An optimizer as the trainer runs it, with its numbers as floats or as tensors."""

    def __init__(self, params, settings, as_tensors):
        self.params, self.rule = params, RULES[settings["optimizer"]]
        resolved = resolve(settings | {"epochs": STEPS, "train_size": 2})
        rows = torch.tensor(numbers_for(dict(resolved), range(1, STEPS + 1)), dtype=torch.float64)
        self.numbers = iter(rows if as_tensors else rows.tolist())
        self.buffers = [[torch.zeros_like(params[0])] for _ in range(self.rule.buffers)]

    @torch.no_grad()
    def step(self):
        numbers = self.rule.numbers(*next(self.numbers))
        self.rule.update(self.params, [self.params[0].grad.clone()], self.buffers, numbers)


def after_each_step(optimizer, change):
    optimizer.register_step_post_hook(lambda *_: change(next(counter)))
    counter = iter(range(1, STEPS + 1))
    return optimizer


def with_step_lr(optimizer):
    scheduler = schedulers.StepLR(optimizer, step_size=30)
    return after_each_step(optimizer, lambda _: scheduler.step())


def torch_scheduler(optimizer, schedule, warmup, steps=STEPS):
    """What `schedule` and `warmup` stand for, made of torch's own schedulers."""
    rising = round(warmup * steps)
    if schedule in ("constant", "step"):
        parts = [schedulers.LinearLR(optimizer, 1 / rising, 1, rising - 1)] if rising else []
        drops = [round(0.75 * steps)] if schedule == "step" else []
        return schedulers.ChainedScheduler([*parts, schedulers.MultiStepLR(optimizer, drops)])
    if schedule == "linear":
        decay = schedulers.LinearLR(optimizer, 1, 0, steps - rising)
    else:
        decay = schedulers.CosineAnnealingLR(optimizer, steps - rising)
    if not rising:
        return decay
    rise = schedulers.LinearLR(optimizer, 1 / rising, 1, rising - 1)
    return schedulers.SequentialLR(optimizer, [rise, decay], [rising])


def scheduled(name, schedule, warmup, params):
    scheduler = torch_scheduler(optimizer := REFERENCES[name](params), schedule, warmup)
    return after_each_step(optimizer, lambda _: scheduler.step())


def switched(optimizer):
    return after_each_step(
        optimizer, lambda t: t == 15 and optimizer.param_groups[0].update(momentum=0)
    )


DECAY = {"weight_decay": 5e-4}
REFERENCES = {
    "tsgd": lambda p: TSGD(p, STEPS),
    "tadam": lambda p: TAdam(p, STEPS),
    "sgd": lambda p: torch.optim.SGD(p, 0.1, **DECAY),
    "sgdm": lambda p: torch.optim.SGD(p, 0.1, 0.9, **DECAY),
    "nsgd": lambda p: torch.optim.SGD(p, 0.1, 0.9, nesterov=True, **DECAY),
    "qhm": lambda p: QHM(p, lr=1.0, momentum=0.999, nu=0.7, weight_decouple=False, **DECAY),
    "adam": lambda p: torch.optim.Adam(p, **DECAY),
    "adamw": torch.optim.AdamW,
    "amsgrad": lambda p: torch.optim.Adam(p, amsgrad=True, **DECAY),
    "adagrad": lambda p: torch.optim.Adagrad(p, **DECAY),
    "adabound": lambda p: AdaBound(p, weight_decouple=False, **DECAY),
}
CASES = [
    *(({"optimizer": name}, reference) for name, reference in REFERENCES.items()),
    *(
        (
            {"optimizer": name, "step_lr": 0.75},
            lambda p, name=name: with_step_lr(REFERENCES[name](p)),
        )
        for name in REFERENCES
        if name != "tsgd"
    ),
    *(
        (
            {"optimizer": name, "schedule": schedule, "warmup": warmup},
            functools.partial(scheduled, name, schedule, warmup),
        )
        for name in REFERENCES
        for schedule in ("constant", "linear", "cosine", "step")
        for warmup in (0, 0.2)
        if name in ("sgdm", "adamw") or (name != "tsgd" and warmup and schedule == "cosine")
    ),
    (
        {"optimizer": "adamw", "learning_rate": 0.1, "weight_decay": 0.5, "beta1": 0.5},
        lambda p: torch.optim.AdamW(p, 0.1, (0.5, 0.999), weight_decay=0.5),
    ),
    ({"optimizer": "sgdm", "switch": 3 / 8}, lambda p: switched(REFERENCES["sgdm"](p))),
    # With these, AMSGrad's maximum and AdaBound's upper bound come into play.
    (
        {"optimizer": "amsgrad", "beta2": 0.5},
        lambda p: torch.optim.Adam(p, betas=(0.9, 0.5), amsgrad=True, **DECAY),
    ),
    (
        {"optimizer": "adabound", "learning_rate": 0.5, "final_rate": 0.001},
        lambda p: AdaBound(p, 0.5, 0.001, weight_decouple=False, **DECAY),
    ),
]


@pytest.mark.filterwarnings("ignore:Detected call of")
@pytest.mark.parametrize("as_tensors", [False, True])
@pytest.mark.parametrize(("settings", "reference"), CASES, ids=[str(case[0]) for case in CASES])
def test_each_swept_optimizer_is_its_reference_step_for_step(settings, reference, as_tensors):
    assert_same(path_of(lambda p: Swept(p, settings, as_tensors)), path_of(reference))


def test_tadam_is_algorithm_2():
    theta, m, v, expected = START, 0, 0, []
    for t in range(1, STEPS + 1):
        g = gradient(theta, t - 1)
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
        theta = theta - 0.001 * ((m - g) / 1.2**t + g) / (np.sqrt(v) + 1e-8)
        expected.append(theta)
    assert_same(path_of(lambda p: TAdam(p, STEPS, gamma=1.2, weight_decay=0)), expected)


def test_tadam_with_gamma_one_and_bias_correction_is_adam():
    ours = path_of(lambda p: TAdam(p, STEPS, gamma=1, bias_correction=True))
    assert_same(ours, path_of(REFERENCES["adam"]))
