"""The results that can be compared, as a matrix of trials by seeds."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tsgd_sweep.analysis.gaps import Counts, Flags, Floats
from tsgd_sweep.analysis.results import Results, TrialResult
from tsgd_sweep.contract.findings import Interval
from tsgd_sweep.contract.metrics import Kind
from tsgd_sweep.contract.views import OPEN

HAS_RESULT = ("complete", "diverged")
# Finite results can be far enough out to overflow a variance, and are then as bad as any.
LARGEST = 1e60
SMALLEST = 1e-100  # Results nearer to 0 count as 0, since their variance would round to 0.
CURVES_COMPARED = 5  # Trials, and seeds of each.


@dataclass(frozen=True)
class Outcomes:
    trials: Sequence[TrialResult]  # Those with a result.
    values: Floats  # NaN where a trial lacks the seed, and where a run diverged.
    diverged: Flags
    sign: int
    kind: Kind
    tolerance: float
    identical_seeds: int = 0  # How many seeds its single column stands for.

    @functools.cached_property
    def ended(self) -> Flags:
        return np.asarray(self.diverged | ~np.isnan(self.values))

    @functools.cached_property
    def counts(self) -> Counts:
        """How many seeds each trial has."""
        return np.asarray(self.ended.sum(axis=1))

    @property
    def most_seeds(self) -> int:
        return int(self.counts.max(initial=0))

    @functools.cached_property
    def finite(self) -> Flags:
        """For each trial, whether none of its runs diverged."""
        return np.asarray(~self.diverged.any(axis=1))

    @functools.cached_property
    def scores(self) -> Floats:
        """The values, signed so that more is better, of the trials that never diverged."""
        return np.where(self.finite[:, None], self.sign * self.values, np.nan)

    @functools.cached_property
    def means(self) -> Floats:
        """Of each trial, with a diverged run counted as the worst result that any run had."""
        return np.asarray(np.nansum(self._filled, axis=1) / self.counts)

    @functools.cached_property
    def balanced(self) -> Floats:
        """The seeds that every trial has, with diverged runs counted as in `means`."""
        return self._filled[:, self.ended.all(axis=0)]

    @functools.cached_property
    def widest_gap(self) -> float:
        """By how much two results can differ at all."""
        lowest = np.fmin.reduce(self.values, None, initial=math.inf)
        highest = np.fmax.reduce(self.values, None, initial=-math.inf)
        low, high = self.kind.bounds_around(lowest, highest)
        return high - low

    def possible(self, low: float, high: float) -> Interval:
        """An interval of a difference between results, cut off where that cannot go."""
        return max(float(low), -self.widest_gap), min(float(high), self.widest_gap)

    @functools.cached_property
    def _filled(self) -> Floats:
        worst = self.sign * np.fmin.reduce(self.sign * self.values, None, initial=LARGEST)
        return np.where(self.diverged, 0.0 if np.isnan(self.values).all() else worst, self.values)


def outcomes_of(results: Results) -> Outcomes:
    return results.derived("outcomes", lambda: _collect(results))


def _collect(results: Results) -> Outcomes:
    """A trial's runs count in the order of their seeds, up to the first that is still open. Runs
    that diverge or stop early end first, and would otherwise be counted first."""
    trials: list[TrialResult] = []
    columns: dict[int, int] = {}
    cells: list[tuple[int, int]] = []
    found: list[float | None] = []
    for trial in results.trials:
        ended = itertools.takewhile(lambda run: run.state not in OPEN, trial.runs)
        runs = [run for run in ended if run.state in HAS_RESULT]
        if runs and all(run.state != "pruned" for run in trial.runs):
            cells += [(len(trials), columns.setdefault(run.seed, len(columns))) for run in runs]
            found += [run.value for run in runs]
            trials.append(trial)
    places = tuple(np.array(cells, dtype=np.intp).reshape(-1, 2).T)
    values = np.full((len(trials), max(1, len(columns))), np.nan)
    values[places] = np.array(found, dtype=np.float64).clip(-LARGEST, LARGEST)
    values[np.abs(values) < SMALLEST] = 0
    diverged = np.zeros(values.shape, dtype=np.bool_)
    diverged[places] = np.isnan(values[places])
    identical = len(columns) if _seeds_change_nothing(results, trials, values, diverged) else 0
    if identical:
        values = np.fmax.reduce(values, 1, keepdims=True)
        diverged = np.isnan(values)
    metric = results.spec.metric
    kind = results.labels.kind(metric.name)
    tolerance = results.spec.tolerance
    if tolerance is None:
        means = np.nanmean(values[~diverged.any(axis=1)], axis=1)
        tolerance = _usual_tolerance(kind, metric.sign * means)
    return Outcomes(trials, values, diverged, metric.sign, kind, tolerance, identical)


def _seeds_change_nothing(
    results: Results, trials: Sequence[TrialResult], values: Floats, diverged: Flags
) -> bool:
    """Such runs are one run repeated, and would pass for a measurement without any noise."""
    finished = (~np.isnan(values)).sum(axis=1)
    complete = np.flatnonzero(finished > 1)
    differ = np.fmax.reduce(values, 1) > np.fmin.reduce(values, 1)
    if not complete.size or differ.any() or diverged[finished > 0].any():
        return False
    # Results can also be equal where the curves differ, as when every run reaches 100%.
    metric = results.spec.metric.name
    for row in complete[:CURVES_COMPARED]:
        runs = [run for run in trials[row].runs if run.state == "complete"][:CURVES_COMPARED]
        curves = {tuple(r[metric] for r in results.history(run) if metric in r) for run in runs}
        if len(curves) > 1:
            return False
    return True


def _usual_tolerance(kind: Kind, scores: Floats) -> float:
    """That of the metric's kind, or 1% of the best result. A best result near 0, as a loss can
    be, says nothing of the scale, so it is at least 0.1% of the median trial's."""
    best, typical = (abs(scores.max()), np.median(np.abs(scores))) if scores.size else (0, 0)
    if kind.tolerance and best <= 1:
        return kind.tolerance
    return float(max(best / 100, typical / 1000))


def noise_variance(values: Floats) -> float:
    """What is left of the results once each trial's and each seed's own mean is taken out."""
    trials, seeds = values.shape
    residuals = values - values.mean(axis=1, keepdims=True)
    squares = ((residuals - residuals.mean(axis=0)) ** 2).sum()
    return float(squares / max(1, (trials - 1) * (seeds - 1)))
