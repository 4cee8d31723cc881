"""The results that can be compared, as a matrix of trials by seeds."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tsgd_sweep.analysis.results import Results, TrialResult

Floats = NDArray[np.float64]
HAS_RESULT = ("complete", "diverged")
UNFINISHED = ("queued", "running", "cancelled")
# Finite results can be far enough out to overflow a variance, and are then as bad as any.
LARGEST = 1e60
CURVES_COMPARED = 5  # Trials, and seeds of each.


@dataclass(frozen=True)
class Outcomes:
    trials: Sequence[TrialResult]
    values: Floats  # NaN where a run diverged.
    sign: int
    tolerance: float
    identical_seeds: int = 0  # How many seeds its single column stands for.

    @property
    def seeds(self) -> int:
        return int(self.values.shape[1])

    @property
    def finite(self) -> NDArray[np.bool_]:
        """For each trial, whether none of its runs diverged."""
        return np.asarray(~np.isnan(self.values).any(axis=1))

    @functools.cached_property
    def order(self) -> list[int]:
        """The rows of the trials that never diverged, best first, for words and figures."""
        rows = np.flatnonzero(self.finite)
        means = self.sign * self.values[rows].mean(axis=1)
        return list(rows[np.argsort(-means, kind="stable")].tolist())

    def filled(self) -> Floats:
        """The values, with each diverged run counted as the worst result that any run had."""
        known = self.values[~np.isnan(self.values)]
        worst = self.sign * (self.sign * known).min() if known.size else 0.0
        return np.where(np.isnan(self.values), worst, self.values)


def outcomes_of(results: Results) -> Outcomes:
    return results.derived("outcomes", lambda: _collect(results))


def _collect(results: Results) -> Outcomes:
    """On the seeds that the trials have in common, so that an answer grows a seed at a time. A
    trial that lacks one of them, as after a failure, is left out."""
    spec = results.spec
    ended = (sum(run.state not in UNFINISHED for run in trial.runs) for trial in results.trials)
    seeds = spec.seeds[: spec.enough_seeds([count for count in ended if count])]
    # A trial may be planned with fewer seeds than others. Pruned ones enter no analysis anyway.
    kept = (trial for trial in results.trials if all(run.state != "pruned" for run in trial.runs))
    shared = set(seeds).intersection(*({run.seed for run in trial.runs} for trial in kept))
    seeds = [seed for seed in seeds if seed in shared] or seeds
    trials, rows = [], []
    for trial in results.trials:
        by_seed = {run.seed: run.value for run in trial.runs if run.state in HAS_RESULT}
        if all(seed in by_seed for seed in seeds):
            trials.append(trial)
            rows.append([by_seed[seed] for seed in seeds])
    values = np.array(rows, dtype=np.float64).reshape(len(rows), len(seeds)).clip(-LARGEST, LARGEST)
    identical = len(seeds) if _seeds_change_nothing(results, trials, values) else 0
    values = values[:, :1] if identical else values
    return Outcomes(trials, values, spec.metric.sign, _tolerance(results, values), identical)


def _seeds_change_nothing(results: Results, trials: Sequence[TrialResult], values: Floats) -> bool:
    """Such runs are one run repeated, and would pass for a measurement without any noise."""
    complete = np.flatnonzero(~np.isnan(values).all(axis=1))
    if values.shape[1] < 2 or not complete.size or np.ptp(values[complete], axis=1).any():
        return False
    # Results can also be equal where the curves differ, as when every run reaches 100%.
    metric = results.spec.metric.name
    for row in complete[:CURVES_COMPARED]:
        runs = [run for run in trials[row].runs if run.state == "complete"][:CURVES_COMPARED]
        curves = {tuple(r[metric] for r in results.history(run) if metric in r) for run in runs}
        if len(curves) > 1:
            return False
    return True


def _tolerance(results: Results, values: Floats) -> float:
    """Unless the sweep file says: that of the metric's kind, or 1% of the best result."""
    metric = results.spec.metric
    if results.spec.tolerance is not None:
        return results.spec.tolerance
    means = [mean for mean in values.mean(axis=1).tolist() if not np.isnan(mean)]
    best = abs(max((metric.sign * mean for mean in means), default=0.0))
    usual = results.labels.kind(metric.name).tolerance
    return usual if usual and best <= 1 else float(best / 100)


@dataclass(frozen=True)
class Noise:
    """What is left of the results once each trial's and each seed's own mean is taken out."""

    variance: float
    df: float

    @classmethod
    def of(cls, values: Floats) -> "Noise":
        trials, seeds = values.shape
        residuals = values - values.mean(axis=1, keepdims=True)
        squares = ((residuals - residuals.mean(axis=0)) ** 2).sum(axis=1)
        full_df = (trials - 1) * (seeds - 1)
        if not squares.any():
            return cls(0.0, max(1, full_df))
        # Satterthwaite: where one trial is far noisier than the rest, it alone is the estimate.
        effective = (seeds - 1) / ((squares / squares.sum()) ** 2).sum()
        return cls(float(squares.sum() / full_df), float(min(full_df, effective)))
