import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tsgd_sweep.workloads.image.transition import (
    Schedule,
    gamma_for,
    transition_for,
    transition_table,
)

PRINTED = ["1.000460", "1.000230", "1.000153", "1.000115", "1.000092", "1.000076"]


def test_table_6_truncates_to_the_printed_values():
    table = transition_table(80_000)
    assert [f"{row.gamma:.12f}"[:8] for row in table] == PRINTED
    assert [row.step for row in table] == [10_000, 20_000, 30_000, 40_000, 50_000, 60_000]


@given(st.floats(0.01, 1), st.integers(10, 10**7))
def test_momentum_weighs_one_percent_at_the_transition(transition, steps):
    gamma = gamma_for(transition, steps)
    assert math.exp(-transition * steps * math.log(gamma)) == pytest.approx(0.01, rel=1e-6)
    assert transition_for(gamma, steps) == pytest.approx(transition, rel=1e-6)


def test_gamma_one_has_no_transition():
    assert transition_for(1.0, 1000) is None


def test_the_rate_ends_at_lr_and_stays_there():
    schedule = Schedule(gamma=1.1, ur=0.5, lr=0.1, steps=4)
    assert [schedule.rate(t) for t in (1, 2, 4, 99)] == pytest.approx([0.4, 0.3, 0.1, 0.1])
