"""Sobol indices and verdicts from a Saltelli design."""

import math

import numpy as np

from tsgd_sweep.analysis import spending
from tsgd_sweep.analysis.divergence import splits_pairs
from tsgd_sweep.analysis.gaps import Flags, Floats
from tsgd_sweep.analysis.intervals import ALPHA, interval_of
from tsgd_sweep.analysis.outcomes import Outcomes, noise_variance
from tsgd_sweep.analysis.results import Results
from tsgd_sweep.contract.findings import Effect, Sensitivity

RESAMPLES = 300
# An even slope across a range changes the result by 1/√6 of its height, in root mean square.
RANGE_PER_RMS = math.sqrt(6)


def add_sobol_indices(found: Sensitivity, results: Results, outcomes: Outcomes) -> None:
    """Needs every trial's result: SciPy turns one missing result into indices that are all 0."""
    spec = results.spec
    rows = {trial.number: row for row, trial in enumerate(outcomes.trials)}
    if len(rows) < len(results.trials) or not outcomes.balanced.size:
        found.parameters = {
            name: Effect(levels=each.levels, is_binned=each.is_binned)
            for name, each in found.parameters.items()
        }
        return
    # A, B, then A with each parameter in turn from B.
    layout = np.array([rows[number] for number in spec.layout]).reshape(len(spec.swept) + 2, -1)
    filled = outcomes.balanced
    means = filled.mean(axis=1)[layout]
    for index, effect in enumerate(found.parameters.values(), 2):
        diverged = outcomes.diverged[layout[[0, index]]][..., outcomes.ended.all(axis=0)]
        changes = filled[layout[0]] - filled[layout[index]]
        _judge(effect, changes, outcomes, diverged, ALPHA / len(spec.swept))
    if np.ptp(means[:2]) == 0:
        return
    first, total = _indices(means)
    random, base = np.random.default_rng(0), means.shape[1]
    drawn = [_indices(means[:, random.integers(base, size=base)]) for _ in range(RESAMPLES)]
    low, high = np.quantile(drawn, [ALPHA / 2, 1 - ALPHA / 2], axis=0).tolist()
    for index, effect in enumerate(found.parameters.values()):
        effect.first_order, effect.total_order = float(first[index]), float(total[index])
        effect.first_order_ci = low[0][index], high[0][index]
        effect.total_order_ci = low[1][index], high[1][index]
    if (seeds := filled.shape[1]) > 1:
        found.noise_floor = float(noise_variance(filled) / seeds / means[:2].var())


def _indices(means: Floats) -> tuple[Floats, Floats]:
    from scipy.stats import sobol_indices  # Late: it takes half a second to import.

    parts = {"f_A": means[:1].copy(), "f_B": means[1:2].copy(), "f_AB": means[2:, None].copy()}
    found = sobol_indices(func=parts, n=means.shape[1])
    return np.ravel(found.first_order), np.ravel(found.total_order)


def _judge(
    effect: Effect, changes: Floats, outcomes: Outcomes, diverged: Flags, alpha: float
) -> None:
    seeds = changes.shape[1]
    effect.better = effect.worse = effect.effect_ci = effect.at_least = None
    if seeds == 1:
        effect.effect = float(np.sqrt((changes**2).mean()))
        return
    # Products of two different seeds' changes: noise adds to a square, but not to these.
    squares = (changes.sum(axis=1) ** 2 - (changes**2).sum(axis=1)) / (seeds * (seeds - 1))
    # Its noise comes from the points more than from the seeds, so two seeds count as a usual look.
    level = spending.levels(alpha, seeds + 1)[seeds + 1]
    interval = interval_of(squares.tolist(), 2 * level) or (squares[0], squares[0])
    low, high = np.sqrt(np.maximum(0, interval)).tolist()
    effect.effect, effect.effect_ci = math.sqrt(max(0, squares.mean())), (low, high)
    effect.at_least, effect.at_most = low, high
    effect.verdict, effect.basis = "inconclusive", "difference"
    if low > outcomes.tolerance:
        effect.verdict = "sensitive"
    elif splits_pairs(diverged):
        effect.verdict, effect.basis = "sensitive", "divergence"
    elif (diverged[0] != diverged[1]).any() or diverged.all():
        effect.basis = "some_diverged"
    elif high * RANGE_PER_RMS <= outcomes.tolerance:
        effect.verdict = "insensitive"
