"""Fills in missing numbers and scales features, by what the training rows alone show."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tsgd_sweep.data.arrays import Array, Rows, feature_means, is_sparse


@dataclass(frozen=True)
class Scaling:
    """A missing number becomes its feature's `fill`. Then `centre` ± `spread` becomes ±1."""

    fill: Array  # Empty for sparse rows, which lack nothing.
    centre: Array | None = None
    spread: Array | None = None  # 0 for a sparse feature that no training row has.

    def apply(self, x: Rows) -> Rows:
        if self.fill.size:
            x = np.where(np.isnan(x), self.fill, x)
        if self.spread is None:
            return x
        if not is_sparse(x):
            return (x - self.centre) / self.spread
        spreads = self.spread[x.indices]
        values = np.divide(x.data, spreads, out=np.zeros(x.nnz), where=spreads > 0)
        return sparse.csr_matrix((values, x.indices, x.indptr), x.shape)

    def range_file(self) -> str | None:
        """As `svm-scale -s` writes it: the interval to map to, then the one that each feature is
        mapped from. svm-scale does not clip, so this expresses each of our methods exactly."""
        if self.centre is None or self.spread is None:
            return None
        used = np.flatnonzero(self.spread)
        low, high = (self.centre[used] + sign * self.spread[used] for sign in (-1, 1))
        lines = map("{} {!r} {!r}\n".format, (used + 1).tolist(), low.tolist(), high.tolist())
        return "x\n-1 1\n" + "".join(lines)


def fit_scaling(x: Rows, method: str | None) -> Scaling:
    """With no method, it only fills. A sparse matrix is never shifted, so that its zeros stay."""
    if is_sparse(x):
        if method is None:
            return Scaling(np.empty(0))
        return Scaling(np.empty(0), np.zeros(x.shape[1]), _sparse_spread(x, method))
    filling = Scaling(feature_means(x))
    if method is None:
        return filling
    x = filling.apply(x)
    low, high = x.min(axis=0), x.max(axis=0)
    if method == "standard":  # Rounding would give a constant a deviation.
        centre, spread = x.mean(axis=0), np.where(low < high, x.std(axis=0), 0)
    elif method == "minmax":
        centre, spread = (high + low) / 2, (high - low) / 2
    else:
        centre, spread = np.zeros_like(low), np.maximum(-low, high)
    return Scaling(filling.fill, centre, np.where(spread > 0, spread, 1))


def _sparse_spread(x: Rows, method: str) -> Array:
    rows, features = x.shape
    largest = np.zeros(features)
    np.maximum.at(largest, x.indices, np.abs(x.data))
    if method != "standard":
        return largest
    mean, square = (np.bincount(x.indices, x.data**power, features) / rows for power in (1, 2))
    deviation = np.sqrt(np.maximum(square - mean**2, 0))
    return np.where(deviation > 1e-6 * largest, deviation, largest)
