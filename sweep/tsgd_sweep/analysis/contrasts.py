"""Verdicts for designs whose trials differ in one parameter at a time: grids included.

Every two values are compared, paired by seed, wherever the other parameters are equal. So an
effect that cancels on average is still found.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tsgd_sweep.analysis.intervals import ALPHA, critical, interval_of, mean_of
from tsgd_sweep.analysis.outcomes import Floats, Noise, Outcomes
from tsgd_sweep.analysis.results import Results
from tsgd_sweep.analysis.slices import values_of
from tsgd_sweep.contract.findings import Basis, Effect, Level, Verdict
from tsgd_sweep.contract.parameters import Value

EQUIVALENCE_ALPHA = 0.10  # Two one-sided tests at 5% each.
EXTREMES = 50  # Of a longer list of values, the best and the worst this many are compared.
MOST_SEEDS = 100

Held = tuple[tuple[str, Value], ...]
Group = dict[Value, int]  # Rows of the outcomes that differ only in the parameter, by its value.


@dataclass(frozen=True)
class Pairs:
    """The gap between two values, and the standard deviation of one seed's gap."""

    gaps: Floats
    spreads: Floats
    df_per_seed: float
    alpha: float

    def reach(self, seeds: int, alpha: float) -> Floats:
        return critical(self.df_per_seed * (seeds - 1), alpha) * self.spreads / math.sqrt(seeds)

    def verdict(self, seeds: int, tolerance: float) -> Verdict:
        if (self.gaps - self.reach(seeds, self.alpha)).max() > tolerance:
            return "sensitive"
        # All must hold at once, so these need no adjustment for their number.
        if (self.gaps + self.reach(seeds, EQUIVALENCE_ALPHA)).max() <= tolerance:
            return "insensitive"
        return "inconclusive"


def contrast(results: Results, outcomes: Outcomes, parameter: str) -> Effect:
    groups = _groups(outcomes, parameter)
    finite = outcomes.finite
    usable = {
        held: {value: row for value, row in group.items() if finite[row]}
        for held, group in groups.items()
    }
    effect, means, slices = _levels(results, outcomes, parameter, groups, usable)
    blocks = [
        (held, list(group), outcomes.values[list(group.values())], 1)
        for held, group in usable.items()
        if len(group) > 1
    ]
    always_and_never, mixed = _divergence(outcomes, groups)
    basis: Basis = "incomplete"
    verdict: Verdict = "inconclusive"
    if blocks:
        noise = Noise.of(np.concatenate([values for _, _, values, _ in blocks]))
        if slices > 1 and len(means) > 1:  # A small effect shows first in the means.
            blocks.append(((), list(means), np.array(list(means.values())), slices))
        pairs = _compare(blocks, noise, outcomes, len(results.spec.swept), effect)
        if outcomes.seeds > 1:
            basis, verdict = "difference", pairs.verdict(outcomes.seeds, outcomes.tolerance)
            reach = pairs.reach(outcomes.seeds, pairs.alpha)
            effect.effect_ci = (max(0.0, (pairs.gaps - reach).max()), (pairs.gaps + reach).max())
            effect.at_most = float(
                (pairs.gaps + pairs.reach(outcomes.seeds, EQUIVALENCE_ALPHA)).max()
            )
            if verdict == "inconclusive":
                effect.more_seeds = _seeds_to_settle(pairs, outcomes, only_sensitive=mixed)
    if len(groups) < 2:
        effect.where = {}
    if len(values_of(results, parameter)) < 2:
        basis = "one_value"
    elif outcomes.seeds == 1 and groups:
        basis, effect.more_seeds = "one_seed", 2
    elif verdict != "sensitive" and always_and_never:
        basis, verdict, effect.more_seeds = "divergence", "sensitive", None
    elif verdict != "sensitive" and (mixed or (groups and not blocks)):
        basis, verdict = "some_diverged", "inconclusive"
    elif verdict == "insensitive" and _lacks_results(results, groups, parameter):
        basis, verdict = "incomplete", "inconclusive"
    effect.basis, effect.verdict = basis, verdict
    return effect


def _held(point: Mapping[str, Value], parameter: str) -> Held:
    return tuple(sorted(item for item in point.items() if item[0] != parameter))


def _groups(outcomes: Outcomes, parameter: str) -> dict[Held, Group]:
    groups: defaultdict[Held, Group] = defaultdict(dict)
    for row, trial in enumerate(outcomes.trials):
        groups[_held(trial.point, parameter)][trial.point[parameter]] = row
    return {held: group for held, group in groups.items() if len(group) > 1}


def _lacks_results(results: Results, groups: Mapping[Held, Group], parameter: str) -> bool:
    """Whether a trial that this parameter's comparisons need has no result."""
    planned = Counter(_held(trial.point, parameter) for trial in results.trials)
    return any(count > max(1, len(groups.get(held, ()))) for held, count in planned.items())


def _divergence(outcomes: Outcomes, groups: Mapping[Held, Group]) -> tuple[bool, bool]:
    """Whether somewhere one value always diverges and another never; and whether any run did
    where others did not. Where all diverge, another parameter is the cause."""
    shares = np.isnan(outcomes.values).mean(axis=1).tolist()
    found = [{shares[row] for row in group.values()} for group in groups.values()]
    return any({0, 1} <= each for each in found), any(each not in ({0}, {1}) for each in found)


def _compare(
    blocks: Sequence[tuple[Held, list[Value], Floats, int]],
    noise: Noise,
    outcomes: Outcomes,
    parameters: int,
    effect: Effect,
) -> Pairs:
    """Compares all pairs of values in each block, and notes the largest gap in `effect`."""
    gaps, spreads, comparisons = [], [], 0
    for held, values, rows, averaged in blocks:
        comparisons += math.comb(len(values), 2)
        order = np.argsort(outcomes.sign * rows.mean(axis=1))
        order = order if len(order) <= 2 * EXTREMES else np.r_[order[:EXTREMES], order[-EXTREMES:]]
        worse, better = (order[index] for index in np.triu_indices(len(order), 1))
        differences = outcomes.sign * (rows[better] - rows[worse])
        gaps.append(differences.mean(axis=1))
        # Three seeds can agree by luck, so a pair is never taken as steadier than the pool.
        own = differences.var(axis=1, ddof=min(1, outcomes.seeds - 1))
        spreads.append(np.sqrt(np.maximum(own, 2 * noise.variance / averaged)))
        if effect.effect is None or gaps[-1].max() > effect.effect:
            effect.effect, effect.where = float(gaps[-1].max()), dict(held)
            effect.better, effect.worse = values[order[-1]], values[order[0]]
    df_per_seed = noise.df / max(1, outcomes.seeds - 1)
    alpha = ALPHA / parameters / comparisons
    return Pairs(np.concatenate(gaps), np.concatenate(spreads), df_per_seed, alpha)


def _seeds_to_settle(pairs: Pairs, outcomes: Outcomes, only_sensitive: bool) -> int | None:
    settled = ("sensitive",) if only_sensitive else ("sensitive", "insensitive")
    totals = range(outcomes.seeds + 1, MOST_SEEDS + 1)
    enough = (total for total in totals if pairs.verdict(total, outcomes.tolerance) in settled)
    return next((total - outcomes.seeds for total in enough), None)


def _levels(
    results: Results,
    outcomes: Outcomes,
    parameter: str,
    groups: Mapping[Held, Group],
    usable: Mapping[Held, Group],
) -> tuple[Effect, dict[Value, Floats], int]:
    """Each value's results by seed, and over how many groups they are means. Only groups that
    have every value count, since otherwise a value's mean would depend on which other settings
    are missing."""
    present = {value for group in usable.values() for value in group}
    whole = [group for group in usable.values() if group and group.keys() == present]
    whole = whole or sorted(filter(None, usable.values()), key=len)[-1:]
    means = {
        value: outcomes.values[[group[value] for group in whole]].mean(axis=0)
        for value in (whole[0] if whole else ())
    }
    best = max(means, key=lambda value: outcomes.sign * means[value].mean(), default=None)
    reference = results.spec.baseline.get(parameter, best)
    rows = defaultdict(list)
    for group in groups.values():
        for value, row in group.items():
            rows[value].append(row)
    levels = []
    for value in filter(rows.__contains__, values_of(results, parameter)):
        runs = outcomes.values[rows[value]]
        level = Level(value=value, n=runs.size, diverged=np.isnan(runs).sum(), mean=None, ci=None)
        if value in means:
            level.mean, level.ci = (
                mean_of(means[value].tolist()),
                interval_of(means[value].tolist()),
            )
        if value in means and reference in means:
            differences = (means[value] - means[reference]).tolist()
            level.difference, level.difference_ci = mean_of(differences), interval_of(differences)
        levels.append(level)
    others = sorted({name for held in groups for name, _ in set(held) - set(next(iter(groups)))})
    effect = Effect(levels=levels, reference=reference, averaged_over=others * (len(whole) > 1))
    return effect, means, len(whole)
