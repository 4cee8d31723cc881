"""The answer: for each swept parameter, how much it matters. docs/results.md gives the rules."""

import functools
import math
import operator

import numpy as np

from tsgd_sweep.analysis.contrasts import contrast_of, effect_of
from tsgd_sweep.analysis.outcomes import HAS_RESULT, Outcomes, outcomes_of
from tsgd_sweep.analysis.ranking import best_of, ranked
from tsgd_sweep.analysis.results import Results
from tsgd_sweep.analysis.sampled import add_importances, binned
from tsgd_sweep.analysis.settling import Needs
from tsgd_sweep.analysis.shares import add_grid_shares
from tsgd_sweep.analysis.sobol import add_sobol_indices
from tsgd_sweep.analysis.solvers import solver_choices
from tsgd_sweep.analysis.standings import add_standings, whole_field
from tsgd_sweep.contract.findings import Sensitivity

SHARES = {"anova": add_grid_shares, "sobol": add_sobol_indices, "forest": add_importances}


def sensitivity(results: Results) -> Sensitivity:
    return results.derived("sensitivity", lambda: _assess(results))


def needs_of(results: Results) -> Needs:
    """The seeds that would settle every parameter. A sampled design has no such plan."""
    names = () if results.spec.strategy.is_sampled else results.spec.swept
    return functools.reduce(operator.or_, (contrast_of(results, n).needs for n in names), Needs())


def unsettled(results: Results) -> list[str]:
    return [name for name in results.spec.swept if not contrast_of(results, name).settled]


def _assess(results: Results) -> Sensitivity:
    spec, outcomes = results.spec, outcomes_of(results)
    judge = binned if spec.strategy.is_sampled else effect_of
    states = [run.state for trial in results.trials for run in trial.runs]
    repeated = outcomes.values[outcomes.finite & (outcomes.counts > 1)]
    fewest = int(outcomes.counts.min(initial=outcomes.most_seeds))
    found = Sensitivity(
        metric=spec.metric,
        labels=results.labels,
        method=spec.method,
        tolerance=outcomes.tolerance,
        planned=spec.planned,
        held=results.held,
        more_runs=needs_of(results).more_runs,
        final=results.final,
        seeds=outcomes.identical_seeds or fewest,
        most_seeds=outcomes.identical_seeds or outcomes.most_seeds,
        identical_seeds=bool(outcomes.identical_seeds),
        precisions=results.pins.precisions_used,
        runs_of_unknown_code=results.pins.runs_of_unknown_code,
        runs=sum(state in HAS_RESULT for state in states),
        diverged=states.count("diverged"),
        diverged_as=spec.workload.diverged_as,
        seed_noise=math.sqrt(np.mean(np.nanvar(repeated, axis=1, ddof=1)))
        if repeated.size
        else None,
        best=best_of(ranked(results)),
        tied=_tied(results, outcomes),
        compared=len(outcomes.trials),
        trials=len(results.trials),
        parameters={name: judge(results, outcomes, name) for name in spec.swept},
        solvers=solver_choices(results, outcomes),
        majority=spec.hooks.majorities(spec),
    )
    if spec.strategy.shares and outcomes.trials:
        SHARES[spec.strategy.shares](found, results, outcomes)
    for name, effect in found.parameters.items():
        if spec.strategy.is_sampled:
            effect.settled = effect.verdict != "inconclusive"
        else:
            add_standings(results, name, effect)
        if found.identical_seeds:  # One column stood for them all.
            for level in effect.levels:
                level.n, level.diverged = found.seeds * level.n, found.seeds * level.diverged
    found.settled = all(effect.settled for effect in found.parameters.values())
    return found


def _tied(results: Results, outcomes: Outcomes) -> list[int]:
    field = whole_field(results)
    rows = np.compress(~field.behind, field.rows) if outcomes.most_seeds > 1 else ()
    numbers = (outcomes.trials[row].number for row in rows)
    return [number for number in numbers if number != ranked(results)[0].number]
