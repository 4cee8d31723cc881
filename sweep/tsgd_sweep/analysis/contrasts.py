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
from tsgd_sweep.analysis.settling import Needs, for_divergence, for_gaps, for_noise, is_borderline
from tsgd_sweep.contract.findings import Basis, Effect, Verdict

EXTREMES = 50  # Of a longer list of values, this many at each end are compared.


@dataclass(frozen=True)
class Evidence:
    """What the runs show of one parameter."""

    groups: Sequence[Group]
    rows: Counts  # Of the outcomes, by group and place. -1 is an empty place.
    comparisons: Comparisons
    at_least: float
    at_most: float
    mixed: Sequence[Group]  # Those in which some runs diverged and some did not.
    diverges: bool  # Whether divergence is shown to depend on the parameter.


@dataclass(frozen=True)
class Contrast(Evidence):
    """With what follows from it."""

    verdict: Verdict
    basis: Basis
    needs: Needs

    @property
    def settled(self) -> bool:
        is_open = self.verdict == "inconclusive" and self.basis in ("difference", "incomplete")
        return not (is_open or self.needs.next or self.needs.is_blocked)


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
    outcomes = outcomes_of(results)
    seen = _evidence(outcomes, groups_of(results, parameter))
    if len({trial.point[parameter] for trial in results.trials}) < 2:
        return Contrast(**vars(seen), verdict="inconclusive", basis="one_value", needs=Needs())
    verdict, basis, needs = _decide(outcomes, seen, _prices(results, outcomes)[seen.rows])
    if verdict == "inconclusive" and (basis == "incomplete" or not _is_whole(seen.groups)):
        needs |= for_noise(seen.groups)  # A trial without a result could change the verdict.
    return Contrast(**vars(seen), verdict=verdict, basis=basis, needs=needs)


def _decide(outcomes: Outcomes, seen: Evidence, prices: Floats) -> tuple[Verdict, Basis, Needs]:
    """The first rule that applies gives the verdict, and the seeds that would settle it."""
    tolerance, is_whole = outcomes.tolerance, _is_whole(seen.groups)
    if all(len(group.rows) < 2 for group in seen.groups):
        return "inconclusive", "incomplete", Needs()
    if outcomes.most_seeds == 1:
        needs = Needs() if outcomes.identical_seeds else for_noise(seen.groups)
        return "inconclusive", "one_seed", needs
    if seen.at_least > tolerance:
        return "sensitive", "difference", Needs()
    if seen.diverges:
        return "sensitive", "divergence", Needs()
    all_diverged = is_whole and outcomes.diverged.any() and not seen.comparisons.gaps.seeds.any()
    if seen.mixed or all_diverged:
        needs = for_gaps(outcomes, seen.rows, seen.comparisons, prices, only_sensitive=True)
        return "inconclusive", "some_diverged", for_divergence(seen.mixed) | needs
    needs = for_gaps(outcomes, seen.rows, seen.comparisons, prices)
    if not is_whole or _has_strangers(seen.rows, seen.comparisons):
        return "inconclusive", "incomplete", needs
    if seen.at_most <= tolerance:
        return "insensitive", "difference", Needs()
    if is_borderline(seen.at_least, seen.at_most, tolerance) and not needs.is_cheap:
        return "inconclusive", "borderline", Needs()
    return "inconclusive", "difference", needs


def _evidence(outcomes: Outcomes, groups: Sequence[Group]) -> Evidence:
    counts, mixed = [], []
    for group in groups if outcomes.diverged.any() else ():
        rows = [*group.rows.values()]
        diverged, ended = outcomes.diverged[rows].sum(axis=1), outcomes.counts[rows]
        counts.append(list(zip(diverged.tolist(), ended.tolist(), strict=True)))
        # Where every run of a group diverges, another parameter is the cause.
        if 0 < diverged.sum() < ended.sum():
            mixed.append(group)
    diverges = outcomes.most_seeds > 1 and depends_on_value(counts)
    return Evidence(groups, *_compare(outcomes, groups), mixed, diverges)


def _is_whole(groups: Sequence[Group]) -> bool:
    """Whether every trial has a result."""
    return all(len(group.rows) == len(group.planned) for group in groups)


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
    # Nothing bounds the gap between two trials that have no seed in common.
    return rows, comparisons, low, math.inf if _has_strangers(rows, comparisons) else max(low, high)


def _prices(results: Results, outcomes: Outcomes) -> Floats:
    """What a run of each trial costs one parameter. A baseline's runs serve them all."""
    baseline = results.spec.baseline.items()
    shares = [
        len(baseline) if baseline and baseline <= t.point.items() else 1 for t in outcomes.trials
    ]
    return np.reciprocal(np.array([*shares, 1], dtype=np.float64))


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
