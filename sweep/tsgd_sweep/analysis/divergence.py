"""Whether divergence depends on a parameter, or merely struck some of its values by chance."""

import math
from collections.abc import Sequence

from scipy.special import bdtrc, betaln, xlogy

from tsgd_sweep.analysis import spending
from tsgd_sweep.analysis.gaps import Flags
from tsgd_sweep.analysis.intervals import ALPHA

ALWAYS = 0.75  # The prior chance that a value which diverges at all does so with every seed.


def depends_on_value(groups: Sequence[Sequence[tuple[int, int]]]) -> bool:
    """Each group has, for each value, how many runs diverged and how many ended.

    The test is a likelihood ratio against the best-fitting single rate, so it holds however often
    it is repeated (Wasserman, Ramdas and Balakrishnan's universal inference).
    """
    return bool(groups) and sum(map(_evidence, groups)) / len(groups) >= 1 / ALPHA


def splits_pairs(diverged: Flags) -> bool:
    """The same for many pairs of trials, with the axes side, pair and seed. Where half of a pair's
    runs diverged, chance alone seldom puts them all on one side."""
    seeds, counts = diverged.shape[2], diverged.sum(axis=2)
    halves = counts[0, counts.sum(axis=0) == seeds]
    split = int(((halves == 0) | (halves == seeds)).sum())
    chance = bdtrc(split - 1, len(halves), 2 / math.comb(2 * seeds, seeds)) if split else 1
    return bool(chance < spending.levels(ALPHA, seeds)[seeds])


def _evidence(counts: Sequence[tuple[int, int]]) -> float:
    """For the idea that some values never diverge while the others do."""
    struck = [(diverged, runs) for diverged, runs in counts if diverged]
    if not 0 < len(struck) < len(counts):
        return 0
    log_chance = -math.log((len(counts) - 1) * math.comb(len(counts), len(struck)))
    for diverged, runs in struck:
        any_rate = math.log(1 - ALWAYS) + betaln(diverged + 1, runs - diverged + 1)
        log_chance += math.log(ALWAYS + math.exp(any_rate)) if diverged == runs else any_rate
    diverged, runs = map(sum, zip(*counts, strict=True))
    one_rate = xlogy(diverged, diverged / runs) + xlogy(runs - diverged, 1 - diverged / runs)
    return math.exp(min(log_chance - one_rate, 100))
