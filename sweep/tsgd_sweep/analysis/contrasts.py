"""Verdicts for designs whose trials differ in one parameter at a time: grids included."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tsgd_sweep.analysis.comparisons import Comparisons, alpha_for
from tsgd_sweep.analysis.divergence import depends_on_value
from tsgd_sweep.analysis.gaps import Counts, Floats, Gaps
from tsgd_sweep.analysis.groups import Group, groups_of
from tsgd_sweep.analysis.levels import value_means, with_levels
from tsgd_sweep.analysis.outcomes import Outcomes, outcomes_of
from tsgd_sweep.analysis.results import Results
from tsgd_sweep.analysis.settling import NEAR, Needs, for_divergence, for_gaps, for_noise
from tsgd_sweep.contract.findings import Basis, Effect, Verdict

EXTREMES = 50  # Of a longer list of values, this many at each end are compared.


@dataclass(frozen=True)
class Contrast:
    """All that the runs say of one parameter."""

    groups: Sequence[Group]
    rows: Counts  # Of the outcomes, by group and place. -1 is an empty place.
    comparisons: Comparisons
    at_least: float
    at_most: float
    verdict: Verdict
    basis: Basis
    settled: bool
    needs: Needs
    diverges: bool  # Whether divergence is shown to depend on the parameter.


def contrast_of(results: Results, parameter: str) -> Contrast:
    return results.derived(("contrast", parameter), lambda: _contrast(results, parameter))


def effect_of(results: Results, outcomes: Outcomes, parameter: str) -> Effect:
    found = contrast_of(results, parameter)
    effect = with_levels(results, outcomes, parameter, found.groups)
    effect.verdict, effect.basis, effect.settled = found.verdict, found.basis, found.settled
    effect.more_seeds, effect.more_runs = found.needs.more_seeds, found.needs.more_runs
    gaps = np.where(np.isnan(found.comparisons.mean), -np.inf, found.comparisons.mean)
    if np.isfinite(gaps).any():
        group, first, second = np.unravel_index(gaps.argmax(), gaps.shape)
        better, worse = (outcomes.trials[found.rows[group, at]].point for at in (first, second))
        effect.effect = float(gaps.max()) + 0.0
        effect.better, effect.worse = better[parameter], worse[parameter]
        if len(found.groups) > 1:
            effect.where = {name: value for name, value in better.items() if name != parameter}
    if (found.comparisons.gaps.seeds > 1).any():
        effect.at_least, at_most = outcomes.possible(found.at_least, found.at_most)
        if math.isfinite(found.at_most):
            effect.at_most, effect.effect_ci = at_most, (effect.at_least, at_most)
    return effect


def _contrast(results: Results, parameter: str) -> Contrast:
    outcomes, groups = outcomes_of(results), groups_of(results, parameter)
    rows, comparisons, low, high = _compare(outcomes, groups)
    counts = [
        [(int(outcomes.diverged[row].sum()), int(outcomes.counts[row])) for row in g.rows.values()]
        for g in (groups if outcomes.diverged.any() else ())
    ]
    # Where every run of a group diverges, another parameter is the cause.
    mixed = [
        group
        for group, each in zip(groups, counts, strict=False)
        if 0 < sum(diverged for diverged, _ in each) < sum(runs for _, runs in each)
    ]
    diverges = outcomes.most_seeds > 1 and depends_on_value(counts)
    is_whole = all(len(group.rows) == len(group.planned) for group in groups)
    is_compared = bool((comparisons.gaps.seeds > 0).any())
    tolerance = outcomes.tolerance
    verdict: Verdict = "inconclusive"
    basis: Basis = "difference"
    needs, prices = Needs(), _prices(results, outcomes)[rows]
    if len({trial.point[parameter] for trial in results.trials}) < 2:
        basis = "one_value"
    elif all(len(group.rows) < 2 for group in groups):
        basis, needs = "incomplete", for_noise(groups)
    elif outcomes.most_seeds == 1:
        basis, needs = "one_seed", Needs() if outcomes.identical_seeds else for_noise(groups)
    elif low > tolerance:
        verdict = "sensitive"
    elif diverges:
        verdict, basis = "sensitive", "divergence"
    elif mixed or (is_whole and not is_compared and outcomes.diverged.any()):
        basis = "some_diverged"
        needs = for_divergence(mixed) | for_gaps(
            outcomes, rows, comparisons, prices, only_sensitive=True
        )
    else:
        needs = for_gaps(outcomes, rows, comparisons, prices)
        is_pinned = (1 - NEAR) * tolerance <= low and high <= (1 + NEAR) * tolerance
        if not is_whole or _has_strangers(rows, comparisons):
            basis, needs = "incomplete", needs | for_noise(groups)
        elif high <= tolerance:
            verdict = "insensitive"
        elif is_pinned and not needs.is_cheap:
            basis, needs = "borderline", Needs()
    is_stuck = basis == "incomplete" or (basis == "difference" and verdict == "inconclusive")
    settled = not needs.next and not is_stuck and not needs.is_blocked
    return Contrast(groups, rows, comparisons, low, high, verdict, basis, settled, needs, diverges)


def _compare(
    outcomes: Outcomes, groups: Sequence[Group]
) -> tuple[Counts, Comparisons, float, float]:
    """The comparisons within each group, and the bounds of the largest gap."""
    blocks = [[*group.usable.values()] for group in groups if len(group.usable) > 1]
    means, averaged = value_means(outcomes, groups) if len(blocks) > 1 else ({}, 0)
    pairs = sum(len(block) * (len(block) - 1) for block in blocks) + len(means) * (len(means) - 1)
    alpha = alpha_for(pairs)
    blocks = [np.array(block)[_extremes(outcomes.scores[block])].tolist() for block in blocks]
    rows = np.full((max(1, len(blocks)), max(map(len, blocks), default=1)), -1)
    for index, block in enumerate(blocks):
        rows[index, : len(block)] = block
    empty = np.full((1, outcomes.values.shape[1]), np.nan)
    comparisons = Comparisons(Gaps.among(np.concatenate([outcomes.scores, empty])[rows]), alpha)
    low, high = map(float, comparisons.bounds())
    if averaged > 1 and len(means) > 1:  # A small effect shows first in the means over the groups.
        scores = outcomes.sign * np.array([*means.values()])
        low = max(
            low, float(Comparisons(Gaps.among(scores[None, _extremes(scores)]), alpha).bounds()[0])
        )
    return rows, comparisons, low, max(low, high)


def _prices(results: Results, outcomes: Outcomes) -> Floats:
    """What a run of each trial costs one parameter. A baseline's runs serve them all."""
    baseline = results.spec.baseline.items()
    shares = [
        len(baseline) if baseline and baseline <= t.point.items() else 1 for t in outcomes.trials
    ]
    return 1 / np.array([*shares, 1])


def _extremes(scores: Floats) -> Counts:
    """The rows that could be the highest or the lowest."""
    if len(scores) <= 2 * EXTREMES:
        return np.arange(len(scores))
    mean, seeds = np.nanmean(scores, axis=1), (~np.isnan(scores)).sum(axis=1)
    doubt = 3 * np.nanstd(scores, axis=1) / np.sqrt(seeds)
    return np.union1d(np.argsort(mean - doubt)[:EXTREMES], np.argsort(mean + doubt)[-EXTREMES:])


def _has_strangers(rows: Counts, comparisons: Comparisons) -> bool:
    """Whether two trials of a group have no seed in common."""
    sizes = (rows >= 0).sum(axis=1)
    return int((comparisons.gaps.seeds > 0).sum()) < int((sizes * (sizes - 1)).sum())
