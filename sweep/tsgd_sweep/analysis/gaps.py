"""Bounds on the gaps between trials, which hold however often they are looked at.

Two trials are compared on the seeds that both have. A bound is Student's, at the level that
`spending` gives that number of seeds. The constants below widen it for noise that is not normal.
`benchmarks/settling.py` measures the error rates that result, and must be run after any change.
"""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from tsgd_sweep.analysis import spending

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Counts = NDArray[np.intp]

PAIRS = (-3, -2, -1)  # Group, first trial, second trial. Any axes before these are other sweeps.
# A pair is unsteady if its variance is this many times that of the steadiest third of the pairs.
# It then takes nothing from the pooled variance, and adds nothing to it.
UNSTEADY = 12
# Beyond this many times, it may be one value's tail that shows. The pool then cannot lower the
# pair's variance, and lends its upper bound only one degree of freedom.
UNUSUAL = 2.2
POOL_WEIGHT = 6  # In seeds, against a steady pair's own variance.
MOST_POOLED_DF = 50
POOL_DOUBT = 8  # Divided by the seeds, the share by which a lower bound raises a pooled variance.
# A few seeds often miss a tail of bad runs, and then show both a small gap and little noise. So an
# upper bound allows for unseen variance of this many squared gaps, divided by the seeds.
UNSEEN_TAIL = 8
SPENT_ON_NORMAL = 0.8  # Of an upper bound's error. The rest is kept for what the above miss.
MOST_SKEW = 5
MOST_CREDIT = 0.15  # The share by which skew in the harmless direction can narrow a bound.


@dataclass(frozen=True)
class Gaps:
    """By how much each trial is ahead of each other one, in arrays whose last axes are `PAIRS`."""

    mean: Floats  # NaN for trials that are not compared.
    seeds: Counts
    own_variance: Floats  # Of one seed's gap.
    variance: Floats  # The same, pulled towards the pool.
    skew: Floats
    is_usual: Flags
    pooled_df: Counts
    grain: Floats  # The smallest difference between two results.

    @classmethod
    def between(cls, first: Floats, second: Floats, compared: Flags, contrasts: int) -> "Gaps":
        """Scores have the axes group, trial and seed, and NaN for a missing run. Of the pairs
        that are `compared`, `contrasts` are independent of each other."""
        seeds, mean, own, skew = _moments(first, second)
        seeds = np.where(compared, seeds, 0)
        df = np.maximum(seeds - 1, 0)
        grain = _grain(second)
        usual = np.maximum(_lower_third(own, df > 0), grain**2)
        is_steady, is_usual = ((df > 0) & (own <= most * usual) for most in (UNSTEADY, UNUSUAL))
        weights = df * is_steady
        total = weights.sum(PAIRS, keepdims=True)
        pool = (weights * own).sum(PAIRS, keepdims=True) / np.maximum(total, 1)
        blend = (POOL_WEIGHT * pool + df * own) / (POOL_WEIGHT + df)
        variance = np.where(is_usual, blend, np.maximum(own, blend * is_steady))
        pairs = np.maximum((df > 0).sum(PAIRS, keepdims=True), 1)
        steady = np.maximum(is_steady.sum(PAIRS, keepdims=True), 1)
        # The pool lends a pair the other contrasts' degrees of freedom, less a margin.
        lent = np.clip(total * (contrasts / pairs - 1.6 / steady) + 1e-9, 0, MOST_POOLED_DF)
        own_share = np.divide(own, variance, out=np.zeros_like(own), where=variance > 0)
        return cls(
            mean=np.where(seeds > 0, mean, np.nan),
            seeds=seeds,
            own_variance=own,
            variance=variance,
            skew=skew * own_share**1.5,
            is_usual=is_usual,
            pooled_df=lent.astype(np.intp) * is_steady,
            grain=grain,
        )

    @classmethod
    def among(cls, scores: Floats) -> "Gaps":
        """Between every two trials of each group."""
        sizes = (~np.isnan(scores)).any(-1).sum(-1).reshape(-1, scores.shape[-3])[0]
        others = ~np.eye(scores.shape[-2], dtype=np.bool_)
        return cls.between(scores, scores, others, int(np.maximum(sizes - 1, 0).sum()))

    def at_least(self, alpha: float) -> Floats:
        """A pair that leans on the pool may be noisier than the others, and not show it yet."""
        doubt = 1 + POOL_DOUBT * (self.pooled_df > 0) / np.maximum(self.seeds, 1)
        return self.mean - self._reach(alpha, -self.skew, self.variance * doubt, long_tails=False)

    def at_most(self, alpha: float, side: int = 1) -> Floats:
        """With the `side` -1, of how far the second trial is ahead of the first."""
        unseen = UNSEEN_TAIL * np.fmax(side * self.mean, 0) ** 2 / np.maximum(self.seeds, 1)
        reach = self._reach(
            SPENT_ON_NORMAL * alpha, side * self.skew, self.variance + unseen, long_tails=True
        )
        # Two seeds are enough only where several pairs show that a seed moves all trials alike.
        is_exact = (self.pooled_df > 0) & (self.variance <= (1e-6 * self.grain) ** 2)
        return side * self.mean + np.where((self.seeds > 2) | is_exact, reach, np.inf)

    def seeds_for(self, alpha: float, room: Floats) -> Floats:
        """About how many seeds bring a bound within `room` of the gap, if the variance holds."""
        z = -ndtri(spending.levels(alpha, 20)[20])
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            normal = z**2 * self.variance / room**2
        # Guenther's allowance for having to estimate the variance.
        return np.asarray(normal + z**2 * np.where(self.pooled_df > 0, 0.2, 1))

    def _reach(self, alpha: float, skew: Floats, variance: Floats, long_tails: bool) -> Floats:
        count = len(spending.levels(alpha, int(self.seeds.max(initial=0))))
        t, for_skew = _multipliers(alpha, count, long_tails)
        seeds = np.maximum(self.seeds, 2)
        lent = np.where(self.is_usual | (not long_tails), self.pooled_df, self.pooled_df > 0)
        plain = t[lent, seeds]
        times = plain + np.maximum(skew * for_skew[seeds], -MOST_CREDIT * plain)
        # Results that come in coarse steps can give the same gap every time, and hide a step.
        # With two seeds and no other pair to go by, that is common, and can hide ten.
        hidden = self.grain * (self.mean != 0) / (seeds - 1.9 + self.pooled_df)
        reach = np.maximum(times * np.sqrt(variance / seeds), hidden)
        return np.where(self.seeds > 1, reach, np.inf)


@functools.lru_cache(maxsize=256)
def _multipliers(alpha: float, count: int, long_tails: bool) -> tuple[Floats, Floats]:
    """Student's t by pooled degrees of freedom and seeds, and Johnson's term for a unit of skew.
    With long tails, a variance is known only about as well as from a quarter of its seeds."""
    seeds = np.maximum(np.arange(count), 2)
    level = spending.levels(alpha, count - 1)[seeds]
    own_df = (seeds + 2) / 4 if long_tails else seeds - 1
    t = -stdtrit(own_df + np.arange(MOST_POOLED_DF + 1)[:, None], level)
    return t, (2 * ndtri(level) ** 2 + 1) / (6 * np.sqrt(seeds))


def _moments(first: Floats, second: Floats) -> tuple[Counts, Floats, Floats, Floats]:
    """The number, mean, variance and skew of each pair's gaps. Matrix products give them without
    an array of every pair by every seed."""
    (centre_a, a), (centre_b, b) = _powers(first), _powers(second)

    def total(i: int, j: int) -> Floats:
        return a[i] @ b[j].swapaxes(-1, -2)

    seeds = total(0, 0)
    count = np.maximum(seeds, 1)
    mean = (total(1, 0) - total(0, 1)) / count
    square = (total(2, 0) - 2 * total(1, 1) + total(0, 2)) / count
    cube = (total(3, 0) - 3 * total(2, 1) + 3 * total(1, 2) - total(0, 3)) / count
    spread = np.maximum(square - mean**2, 0)
    third, scale = cube - 3 * mean * square + 2 * mean**3, spread * np.sqrt(spread)
    skew = np.divide(
        third, scale, out=np.zeros_like(third), where=np.abs(third) < MOST_SKEW * scale
    )
    gap = mean + (centre_a - centre_b.swapaxes(-1, -2))
    return seeds.astype(np.intp), gap, spread * count / np.maximum(count - 1, 1), skew


def _powers(scores: Floats) -> tuple[Floats, list[Floats]]:
    """Each trial's mean, and the powers 0 to 3 of its runs' distances from that."""
    known = ~np.isnan(scores)
    centre = np.nansum(scores, -1, keepdims=True) / np.maximum(known.sum(-1, keepdims=True), 1)
    off = np.where(known, scores - centre, 0)
    return centre, [known.astype(np.float64), off, off * off, off * off * off]


def _grain(scores: Floats) -> Floats:
    steps = np.diff(np.sort(scores.reshape(*scores.shape[:-3], 1, 1, -1)))
    smallest = np.min(steps, PAIRS, keepdims=True, where=steps > 0, initial=np.inf)
    return np.where(np.isfinite(smallest), smallest, 0)


def _lower_third(values: Floats, counted: Flags) -> Floats:
    flat = np.sort(np.where(counted, values, np.inf).reshape(*values.shape[:-3], -1))
    place = np.maximum(counted.sum(PAIRS) - 1, 0)[..., None] // 3
    return np.take_along_axis(flat, place, -1)[..., None, None]
