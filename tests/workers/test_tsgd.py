import copy
import io

import numpy as np
import pytest
import torch
import tsgd as authors

from tsgd_workers.optim import TSGD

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
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-13)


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
