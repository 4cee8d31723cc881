"""The search for the best number of slots, against cards whose rates are known."""

import random

import pytest

from tsgd_workers.tuning import SlotTuner


def tuned(tuner, rate, kind="net", stalls=0.0):
    """Simulate two minutes, in which each run tells its progress five times a second."""
    draw = random.Random(0)
    for tick in range(600):
        running = dict.fromkeys(range(tuner.slots(kind)), kind)
        for slot in running:
            steps = 0.2 * rate(len(running)) / len(running) * (draw.random() >= stalls)
            tuner.observe(slot, steps, running, now=0.2 * tick)
    return tuner.slots(kind)


@pytest.mark.parametrize(
    ("rate", "most", "best"),
    [
        (lambda runs: 100, 8, 1),
        (lambda runs: 100 * min(runs, 2), 8, 2),
        (lambda runs: 100 * min(runs, 3), 8, 4),
        (lambda runs: 100 * runs, 8, 8),
        (lambda runs: 100 * runs, 5, 5),
        (lambda runs: 100 * runs**0.04, 8, 1),
        (lambda runs: {1: 100, 2: 150}.get(runs, 60), 8, 2),
    ],
)
def test_it_finds_the_fewest_runs_that_fill_the_card_and_remembers_them(tmp_path, rate, most, best):
    assert tuned(SlotTuner("card", most, tmp_path), rate, stalls=0.01) == best
    again = SlotTuner("card", most, tmp_path)
    assert f"net: {best} at a time. Steps a second: " in again.explanation("net")
    assert (again.slots("other net"), SlotTuner("other card", most, tmp_path).slots("net")) == (
        1,
        1,
    )


def test_it_measures_nothing_while_runs_are_too_few_or_unlike(tmp_path):
    (tmp_path / "slots.json").write_text('{"card: net": {"1": 100}}')
    tuner = SlotTuner("card", 8, tmp_path)
    for running in ({0: "net"}, {0: "net", 1: "other net"}):
        assert not any(
            tuner.observe(slot, 1, running, now) for now in range(99) for slot in running
        )
    assert "trying 2 at a time" in tuner.explanation("net")
