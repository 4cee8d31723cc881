"""The answer: for each swept parameter, how much it matters. docs/results.md gives the rules."""

import math
from typing import Literal

import numpy as np

from tsgd_sweep.analysis.contrasts import contrast
from tsgd_sweep.analysis.intervals import ALPHA, critical
from tsgd_sweep.analysis.outcomes import HAS_RESULT, Noise, Outcomes, outcomes_of
from tsgd_sweep.analysis.results import Results
from tsgd_sweep.analysis.sampled import add_importances, binned
from tsgd_sweep.analysis.shares import add_grid_shares
from tsgd_sweep.analysis.slices import numeric, values_of
from tsgd_sweep.analysis.sobol import add_sobol_indices
from tsgd_sweep.analysis.solvers import solver_choices
from tsgd_sweep.contract.findings import Effect, Sensitivity
from tsgd_sweep.contract.parameters import Value
from tsgd_sweep.contract.views import Best
from tsgd_sweep.planning.space import Range

EDGE = 0.05  # Of a sampled range's values, the share at each end that counts as its edge.
SHARES = {"anova": add_grid_shares, "sobol": add_sobol_indices, "forest": add_importances}


def sensitivity(results: Results) -> Sensitivity:
    return results.derived("sensitivity", lambda: _assess(results))


def _assess(results: Results) -> Sensitivity:
    spec, outcomes = results.spec, outcomes_of(results)
    judge = binned if spec.strategy.is_sampled else contrast
    states = [run.state for trial in results.trials for run in trial.runs]
    steady = outcomes.values[outcomes.finite]
    best, tied = _best_and_tied(outcomes)
    found = Sensitivity(
        metric=spec.metric,
        labels=results.labels,
        method=spec.method,
        tolerance=outcomes.tolerance,
        final=results.final,
        seeds=outcomes.identical_seeds or (outcomes.seeds if outcomes.trials else 0),
        identical_seeds=bool(outcomes.identical_seeds),
        precisions=results.pins.precisions_used,
        runs_of_unknown_code=results.pins.runs_of_unknown_code,
        runs=sum(state in HAS_RESULT for state in states),
        diverged=states.count("diverged"),
        diverged_as=spec.workload.diverged_as,
        seed_noise=(
            math.sqrt(steady.var(axis=1, ddof=1).mean())
            if outcomes.seeds > 1 and steady.size
            else None
        ),
        best=best,
        tied=tied,
        compared=len(outcomes.trials),
        trials=len(results.trials),
        parameters={name: judge(results, outcomes, name) for name in spec.swept},
        solvers=solver_choices(results, outcomes),
        majority=spec.hooks.majorities(spec),
    )
    if spec.strategy.shares and outcomes.trials:
        SHARES[spec.strategy.shares](found, results, outcomes)
    for name, effect in found.parameters.items():
        if found.identical_seeds:  # One column stood for them all.
            effect.more_seeds = None
            for level in effect.levels:
                level.n, level.diverged = found.seeds * level.n, found.seeds * level.diverged
        good = _best_values(results, outcomes, name, effect)
        effect.near_best = [value for value in values_of(results, name) if value in good]
        unsafe = {level.value for level in effect.levels if level.diverged}
        if good and effect.verdict != "insensitive":
            best_value = next(iter(good))
            # Divergence that every value has is another parameter's doing.
            if best_value not in unsafe or len(unsafe) == len(effect.levels):
                effect.edge = _edge(results, name, best_value)
    return found


def _best_and_tied(outcomes: Outcomes) -> tuple[Best | None, list[int]]:
    if not outcomes.order:
        return None, []
    first, *others = (outcomes.trials[row] for row in outcomes.order)
    best = first.best
    best.value = float(outcomes.values[outcomes.order[0]].mean())  # On the seeds that all have.
    if outcomes.seeds == 1 or not others:
        return best, []
    scores = outcomes.sign * outcomes.values[outcomes.order]
    noise, behind = Noise.of(scores), scores[0] - scores[1:]
    errors = np.sqrt(np.maximum(behind.var(axis=1, ddof=1), 2 * noise.variance) / outcomes.seeds)
    # One-sided, and adjusted: the true best is kept in the set 95 times in 100.
    close = behind.mean(axis=1) <= critical(noise.df, 2 * ALPHA / len(others)) * errors
    return best, [trial.number for trial, tied in zip(others, close, strict=True) if tied]


def _best_values(
    results: Results, outcomes: Outcomes, name: str, effect: Effect
) -> dict[Value, None]:
    """The parameter's values whose mean is within the tolerance of the best, best first."""
    if not results.spec.strategy.has_baseline:
        means = zip(outcomes.trials, outcomes.values.mean(axis=1).tolist(), strict=True)
        scored = [(mean, trial.point[name]) for trial, mean in means if not math.isnan(mean)]
    else:
        scored = [(level.mean, level.value) for level in effect.levels if level.mean is not None]
    scored.sort(key=lambda pair: -outcomes.sign * pair[0])
    return {value: None for mean, value in scored if abs(mean - scored[0][0]) <= outcomes.tolerance}


def _edge(results: Results, name: str, best: Value) -> Literal["low", "high"] | None:
    """An end of the swept values beyond which the parameter could still go."""
    values = values_of(results, name)
    if (
        len(values) < 3
        or not numeric(values)
        or best in results.spec.workload.parameters[name].bounds.values()
    ):
        return None
    depth = int(EDGE * len(values)) if isinstance(results.spec.swept[name], Range) else 0
    place = values.index(best)
    return "low" if place <= depth else "high" if place >= len(values) - 1 - depth else None
