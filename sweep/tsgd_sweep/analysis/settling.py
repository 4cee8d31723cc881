"""Which trials need more seeds to settle a parameter. It follows from the results alone, so every
service reaches the same decisions, in whatever order the runs have ended."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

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


class _Choice(NamedTuple):
    """Which pairs of trials get more seeds. The arrays have the axes of `Gaps`."""

    pairs: Flags
    seeds: Floats  # About how many each pair needs in all.
    is_cheap: bool


def is_borderline(at_least: float, at_most: float, tolerance: float) -> bool:
    return (1 - NEAR) * tolerance <= at_least and at_most <= (1 + NEAR) * tolerance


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
    Otherwise they go to every pair that is not yet shown to be within the tolerance, unless
    `only_sensitive` says that this verdict is ruled out."""
    tolerance, shared = outcomes.tolerance, found.gaps.seeds
    counts = np.append(outcomes.counts, 0)[rows]  # An empty place gets the 0.
    seems_beyond = (found.mean > tolerance) & (shared >= FEWEST_SEEDS - 1)
    if seems_beyond.any():
        choice = _to_show_sensitive(found, tolerance, seems_beyond, counts, prices)
    elif only_sensitive:
        return Needs()
    else:
        choice = _to_show_within(found, tolerance, tolerance)
    if not choice.pairs.any():
        return Needs()
    # A pair can have fewer seeds in common than either trial has, as after a failure.
    unshared = np.minimum(counts[:, :, None], counts[:, None, :]) - shared

    def lacking(seeds: Counts | Floats) -> Floats:
        """How many runs each trial lacks, for its chosen pairs to have these seeds in common."""
        by_pair = np.where(choice.pairs, seeds + unshared, 0)
        return np.asarray(np.maximum(by_pair.max(axis=1), by_pair.max(axis=2)) - counts)

    soon = shared + np.maximum(1, shared // GROWTH)
    in_all = np.fmin(np.fmax(np.ceil(choice.seeds), np.maximum(soon, FEWEST_SEEDS)), limits.SEEDS)
    step, total = lacking(soon), lacking(in_all)
    # The other trials are listed too: an idle worker can train their next seeds.
    wanted = (
        (outcomes.trials[rows[at]], int(step[at]), int(total[at]))
        for at in zip(*np.nonzero(rows >= 0), strict=True)
    )
    return _needs(wanted, choice.is_cheap)


def _to_show_sensitive(
    found: Comparisons, tolerance: float, candidates: Flags, counts: Counts, prices: Floats
) -> _Choice:
    """The candidates whose new runs cost least: one for every `GROWTH` trials."""
    seeds = _seeds_for_verdict(found, tolerance)
    sides = (np.s_[:, :, None], np.s_[:, None, :])  # A pair's first trial, and its second.
    first, second = (prices[side] * np.maximum(seeds - counts[side], 1) for side in sides)
    places = np.flatnonzero(candidates)
    cheapest = places[np.argsort((first + second).flat[places], kind="stable")]
    pairs = np.zeros_like(candidates)
    pairs.flat[cheapest[: max(1, int(np.count_nonzero(counts)) // GROWTH)]] = True
    is_cheap = bool(_are_cheap(found, seeds)[pairs].any())
    low, high = float(found.bounds()[0]), float(found.at_most[pairs].max())
    if is_borderline(low, high, tolerance) and not is_cheap:
        # These pairs are pinned, so only the others can keep the effect from being borderline.
        return _to_show_within(found, tolerance, (1 + NEAR) * tolerance)._replace(is_cheap=False)
    reach = found.gaps.mean - found.at_least
    return _Choice(pairs, _expected(found, tolerance, found.alpha, reach), is_cheap)


def _to_show_within(found: Comparisons, tolerance: float, limit: float) -> _Choice:
    """Every pair whose upper bound is above `limit`."""
    pairs = found.at_most > limit
    is_cheap = bool(_are_cheap(found, _seeds_for_verdict(found, tolerance))[pairs].all())
    seeds = _expected(found, tolerance, ALPHA, found.at_most - found.mean)
    return _Choice(*_through_hub(found, pairs, seeds), is_cheap)


def _seeds_for_verdict(found: Comparisons, tolerance: float) -> Floats:
    """How many seeds would show on which side of the tolerance each gap is, if it stays as seen."""
    distance = np.abs(found.mean - tolerance)
    beyond, within = (found.gaps.seeds_for(alpha, distance) for alpha in (found.alpha, ALPHA))
    return np.where(found.mean > tolerance, beyond, within)


def _are_cheap(found: Comparisons, seeds: Floats) -> Flags:
    return np.asarray(seeds <= np.maximum(2 * found.gaps.seeds, CHEAP_SEEDS))


def _expected(found: Comparisons, tolerance: float, alpha: float, reach: Floats) -> Floats:
    """The seeds to announce. With few seeds, a bound is wider than its noise alone explains, and
    its `reach` falls about in proportion to the seeds."""
    room = np.maximum(np.abs(found.mean - tolerance), LEAST_ROOM * tolerance)
    with np.errstate(divide="ignore", invalid="ignore"):
        scaled = found.gaps.seeds * np.fmin(reach / room, 2)
    return np.asarray(np.fmax(found.gaps.seeds_for(alpha, room), scaled))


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
