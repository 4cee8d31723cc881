"""The comparisons that decide one parameter: every two of its values, wherever the other
parameters are equal. So an effect that cancels on average is still found."""

import functools
from dataclasses import dataclass

import numpy as np

from tsgd_sweep.analysis.gaps import PAIRS, Counts, Flags, Floats, Gaps
from tsgd_sweep.analysis.intervals import ALPHA

# The error allowed for `sensitive` is shared among at least this many comparisons. Few have no
# slack for skewed noise.
FEWEST_SHARES = 12
NOISIER_LEG = 5  # Times the other leg's variance, for a pair to be compared through the hub.


def alpha_for(comparisons: int) -> float:
    """The error allowed for each of these lower bounds, when any one can make a claim."""
    return ALPHA / max(comparisons, FEWEST_SHARES)


@dataclass(frozen=True)
class Comparisons:
    gaps: Gaps
    alpha: float  # For each lower bound.

    @functools.cached_property
    def at_least(self) -> Floats:
        return self.gaps.at_least(self.alpha)

    @functools.cached_property
    def reach(self) -> Floats:
        """Of each upper bound. A claim needs all of them, so they need not share the error."""
        return self.gaps.at_most(ALPHA) - self.gaps.mean

    @functools.cached_property
    def hub(self) -> Counts:
        """In each group, the steady trial that has the most seeds."""
        steady, compared = self.gaps.is_usual.sum(-1), (self.gaps.seeds > 1).sum(-1)
        seeds = np.where(2 * steady >= np.maximum(compared, 1), self.gaps.seeds.max(-1), 0)
        return np.asarray(seeds.argmax(-1))[..., None, None]

    @functools.cached_property
    def can_use_hub(self) -> Flags:
        """Pairs of an unsteady trial and a steady one. The hub can stand in for the steady one,
        so that only the hub must match the many seeds that the unsteady one needs."""
        to_hub, from_hub = self.legs(self.gaps.own_variance)
        is_lopsided = np.maximum(to_hub, from_hub) > NOISIER_LEG * np.minimum(to_hub, from_hub)
        is_lopsided &= np.not_equal(*self.legs(self.gaps.is_usual))
        has_legs = np.minimum(*self.legs(self.gaps.seeds)) > 1
        return np.asarray((self.gaps.seeds > 1) & is_lopsided & has_legs)

    @functools.cached_property
    def mean(self) -> Floats:
        return np.where(self._uses_hub, np.add(*self.legs(self.gaps.mean)), self.gaps.mean)

    @functools.cached_property
    def at_most(self) -> Floats:
        return self.mean + np.where(self._uses_hub, np.hypot(*self.legs(self.reach)), self.reach)

    def legs(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each pair, the entries from its first trial to the hub, and from there on."""
        return np.take_along_axis(pairs, self.hub, -1), np.take_along_axis(pairs, self.hub, -2)

    def bounds(self) -> tuple[Floats, Floats]:
        """Of the largest gap."""
        low, high = (
            np.fmax.reduce(each, PAIRS, initial=0) for each in (self.at_least, self.at_most)
        )
        return low, np.maximum(low, high)

    @functools.cached_property
    def _uses_hub(self) -> Flags:
        to_hub, from_hub = self.legs(self.gaps.seeds)
        unsteady_leg = np.where(self.legs(self.gaps.is_usual)[0], from_hub, to_hub)
        return self.can_use_hub & (unsteady_leg > self.gaps.seeds)
