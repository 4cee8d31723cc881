"""Error levels for a test that is repeated after every seed: Lan and DeMets's alpha spending."""

import functools

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

STEP = 0.1  # Of the grid on which the sum's density is kept, in standard deviations of one seed.
DEPTH = 9  # Standard deviations beyond which a density counts as 0.


def spent_by(seeds: int) -> float:
    """The share of the error allowed up to this many seeds: 8% by 3, half by 16, 88% by 100."""
    return max(0.0, (seeds - 1.8) / (seeds + 12))


def levels(alpha: float, seeds: int) -> NDArray[np.float64]:
    """The one-sided level of the test at each number of seeds, from 0 to at least `seeds`.
    The chance that any of these tests errs, however many seeds follow, is below `alpha`."""
    return _levels(alpha, max(32, 1 << seeds.bit_length()))


@functools.lru_cache(maxsize=256)
def _levels(alpha: float, count: int) -> NDArray[np.float64]:
    """Follows the density of a sum of normal errors that has crossed no boundary yet. Each
    boundary cuts off the error that its seed adds to the allowance."""
    reach = round(DEPTH * np.sqrt(count) / STEP)
    sums = STEP * np.arange(-reach, reach + 1)
    density = np.exp(-(sums**2) / 2)
    density /= density.sum()
    one_seed, lower_edges = density[np.abs(sums) <= DEPTH], sums - STEP / 2
    found = np.zeros(count)
    for seeds in range(2, count):
        density = np.convolve(density, one_seed, "same")
        allowed = alpha * (spent_by(seeds) - spent_by(seeds - 1))
        boundary = np.interp(allowed, np.cumsum(density[::-1]), lower_edges[::-1])
        density *= np.clip((boundary - lower_edges) / STEP, 0, 1)
        found[seeds] = ndtr(-boundary / np.sqrt(seeds))
    return found
