"""Which trials need more seeds to settle a parameter. It follows from the results alone, so every
service reaches the same decisions, in whatever order the runs have ended."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from tsgd_sweep import limits
from tsgd_sweep.analysis.comparisons import Comparisons
from tsgd_sweep.analysis.gaps import Counts, Flags, Floats
from tsgd_sweep.analysis.groups import Group
from tsgd_sweep.analysis.intervals import ALPHA
from tsgd_sweep.analysis.outcomes import HAS_RESULT, Outcomes
from tsgd_sweep.analysis.results import TrialResult

NEAR = 0.5  # An effect pinned within this share of the tolerance, on both sides, is borderline.
FEWEST_SEEDS = 3  # For an upper bound.
SEEDS_FOR_DIVERGENCE = 30  # If these do not tie divergence to a value, it is left open.
MOST_FAILURES = 2  # Beyond its results. A trial with more gets no further seeds.
GROWTH = 20  # A trial gets one more seed at a time for every this many that it has.
# For estimates, a gap is taken to be at least this far from the tolerance. A nearer one is usually
# an accident of a few seeds, or else ends as borderline.
LEAST_ROOM = 0.45
CHEAP_SEEDS = 8  # A verdict within this many seeds, or twice the present, beats a borderline one.


@dataclass(frozen=True)
class Needs:
    """Numbers of seeds in all, by the number of the trial."""

    have: Mapping[int, int] = field(default_factory=dict)
    next: Mapping[int, int] = field(default_factory=dict)  # For the next decision.
    expected: Mapping[int, int] = field(default_factory=dict)  # By the end, if the estimates hold.
    is_cheap: bool = False  # Whether a verdict is close.
    is_blocked: bool = False  # Whether a trial that needs seeds cannot get them.

    def __or__(self, other: "Needs") -> "Needs":
        def larger(a: Mapping[int, int], b: Mapping[int, int]) -> dict[int, int]:
            return {**a, **{number: max(count, a.get(number, 0)) for number, count in b.items()}}

        return Needs(
            larger(self.have, other.have),
            larger(self.next, other.next),
            larger(self.expected, other.expected),
            self.is_cheap and other.is_cheap,
            self.is_blocked or other.is_blocked,
        )

    @property
    def more_runs(self) -> int | None:
        return sum(count - self.have[number] for number, count in self.expected.items()) or None

    @property
    def more_seeds(self) -> int | None:
        return (
            max((n - self.have[number] for number, n in self.expected.items()), default=0) or None
        )


def for_noise(groups: Iterable[Group]) -> Needs:
    """Enough seeds to begin with."""
    trials = [trial for group in groups for trial in group.planned.values()]
    return _needs((t, FEWEST_SEEDS - _results(t), FEWEST_SEEDS - _results(t)) for t in trials)


def for_divergence(groups: Iterable[Group]) -> Needs:
    """Only more seeds at every value can show whether divergence belongs to some of them."""
    trials = [trial for group in groups for trial in group.planned.values()]
    counts = ((trial, _results(trial)) for trial in trials)
    return _needs((t, _step(n), min(n, SEEDS_FOR_DIVERGENCE - n)) for t, n in counts)


def for_gaps(
    outcomes: Outcomes,
    rows: Counts,
    found: Comparisons,
    prices: Floats,
    only_sensitive: bool = False,
) -> Needs:
    """If a gap seems to pass the tolerance, seeds go to the pair that would show it most cheaply.
    Otherwise they go to every pair that is not yet shown to be within the tolerance."""
    gaps, tolerance = found.gaps, outcomes.tolerance
    counts = np.append(outcomes.counts, 0)[rows]
    # A pair can have fewer seeds in common than either trial has, as after a failure.
    short = np.minimum(counts[:, :, None], counts[:, None, :]) - gaps.seeds
    is_pinned = found.bounds()[0] >= (1 - NEAR) * tolerance
    room = np.abs(found.mean - tolerance)
    exact = np.where(
        found.mean > tolerance, gaps.seeds_for(found.alpha, room), gaps.seeds_for(ALPHA, room)
    )
    room = np.maximum(room, LEAST_ROOM * tolerance)
    chosen = (found.mean > tolerance) & (gaps.seeds >= FEWEST_SEEDS - 1)
    if chosen.any():
        sides = (np.s_[:, :, None], np.s_[:, None, :])
        cost = sum(prices[side] * np.maximum(exact - counts[side], 1) for side in sides)
        order = np.argsort(np.where(chosen, cost, np.inf), axis=None, kind="stable")
        chosen.flat[order[max(1, int((rows >= 0).sum()) // GROWTH) :]] = False
        is_cheap = bool((exact <= np.maximum(2 * gaps.seeds, CHEAP_SEEDS))[chosen].any())
        needed = gaps.seeds_for(found.alpha, room)
        if is_pinned and found.at_most[chosen].max() <= (1 + NEAR) * tolerance and not is_cheap:
            chosen = found.at_most > (1 + NEAR) * tolerance  # They keep it from being borderline.
            chosen, needed = _through_hub(found, chosen, gaps.seeds_for(ALPHA, room))
    else:
        chosen = found.at_most > tolerance
        is_cheap = bool((exact <= np.maximum(2 * gaps.seeds, CHEAP_SEEDS))[chosen].all())
        chosen, needed = _through_hub(
            found, chosen & (not only_sensitive), gaps.seeds_for(ALPHA, room)
        )
    soon = gaps.seeds + np.maximum(1, gaps.seeds // GROWTH)
    needed = np.fmin(np.fmax(np.ceil(needed), np.maximum(soon, FEWEST_SEEDS)), limits.SEEDS)
    step, total = (_by_trial(np.where(chosen, each + short, 0)) - counts for each in (soon, needed))
    # The other trials are listed too: an idle worker can train their next seeds.
    wanted = (
        (outcomes.trials[rows[at]], int(step[at]), int(total[at]))
        for at in zip(*np.nonzero(rows >= 0), strict=True)
    )
    return _needs(wanted if chosen.any() else (), is_cheap)


def _through_hub(found: Comparisons, chosen: Flags, needed: Floats) -> tuple[Flags, Floats]:
    """Replaces each pair that can use the hub by the one of its two legs that seeds help more."""
    routed = chosen & found.can_use_hub
    to_hub, from_hub = found.legs(found.reach**2 / np.maximum(found.gaps.seeds, 1))
    chosen, needed = chosen & ~routed, needed.copy()
    for group, first, second in np.argwhere(routed):
        hub, own = found.hub[group, 0, 0], needed[group, first, second]
        is_first = to_hub[group, first, 0] >= from_hub[group, 0, second]
        leg = (group, first, hub) if is_first else (group, hub, second)
        chosen[leg] = True
        if not found.gaps.is_usual[leg]:
            needed[leg] = max(needed[leg], own)
    return chosen, needed


def _by_trial(pairs: Floats) -> Floats:
    return np.asarray(np.maximum(pairs.max(axis=1), pairs.max(axis=2)))


def _step(seeds: int) -> int:
    return max(1, seeds // GROWTH)


def _results(trial: TrialResult) -> int:
    return sum(run.state in HAS_RESULT for run in trial.runs)


def _needs(wanted: Iterable[tuple[TrialResult, int, int]], is_cheap: bool = False) -> Needs:
    """From how many more results each trial needs for the next decision, and by the end."""
    have, soon, expected, is_blocked = {}, {}, {}, False
    for trial, step, total in wanted:
        failures = sum(run.state == "failed" for run in trial.runs)
        ended = failures + _results(trial)
        if ended >= limits.SEEDS or failures >= _results(trial) + MOST_FAILURES:
            is_blocked |= total > 0
            continue
        have[trial.number] = ended
        expected[trial.number] = min(ended + max(total, 0), limits.SEEDS)
        if min(step, total) > 0:
            soon[trial.number] = min(ended + min(step, total), limits.SEEDS)
    return (
        Needs(have, soon, expected, is_cheap, is_blocked) if soon else Needs(is_blocked=is_blocked)
    )
