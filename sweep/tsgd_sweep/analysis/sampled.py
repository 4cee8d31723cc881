"""What can be said of trials that differ in every parameter at once."""

import itertools
import math
from collections import defaultdict

import numpy as np

from tsgd_sweep.analysis.intervals import ALPHA, critical, interval_of, mean_of
from tsgd_sweep.analysis.outcomes import Floats, Outcomes
from tsgd_sweep.analysis.results import Results
from tsgd_sweep.analysis.slices import MOST_LINES, values_of
from tsgd_sweep.contract.findings import Effect, Level, Sensitivity
from tsgd_sweep.contract.parameters import Value

FEWEST_TRIALS = 15
FEWEST_IN_A_BIN = 5
MOST_BINS = 5
MOST_FITTED = 1_000
TRUSTED_R2 = 0.5
FOLDS = 5


def binned(results: Results, outcomes: Outcomes, parameter: str) -> Effect:
    """Compares bins of trials. Only where the parameters were drawn independently of each other
    and of the results does a difference between bins prove the parameter's own effect."""
    spec, means = results.spec, outcomes.filled().mean(axis=1)
    bins = _bins(results, outcomes, parameter)
    provable = not (spec.strategy.sampler or spec.pruner or parameter in spec.overlapping)
    needs_seeds = provable and outcomes.seeds == 1
    effect = Effect(
        basis="one_seed" if needs_seeds else "descriptive",
        more_seeds=2 if needs_seeds else None,
        averaged_over=[name for name in spec.swept if name != parameter],
        levels=[
            Level(
                value=value,
                n=len(rows) * outcomes.seeds,
                diverged=np.isnan(outcomes.values[rows]).sum(),
                mean=mean_of(means[rows].tolist()),
                ci=interval_of(means[rows].tolist()),
            )
            for value, rows in bins.items()
        ],
    )
    large = {value: means[rows] for value, rows in bins.items() if len(rows) >= FEWEST_IN_A_BIN}
    if len(large) < 2:
        return effect if outcomes.trials else Effect()
    order = sorted(large, key=lambda value: outcomes.sign * large[value].mean())
    effect.worse, effect.better = order[0], order[-1]
    effect.effect = float(abs(large[order[-1]].mean() - large[order[0]].mean()))
    if provable and outcomes.seeds > 1:
        alpha = ALPHA / len(spec.swept) / math.comb(len(large), 2)
        ends = [_welch(a, b, alpha) for a, b in itertools.combinations(large.values(), 2)]
        effect.effect_ci = max(0.0, *(low for low, _ in ends)), max(high for _, high in ends)
        if effect.effect_ci[0] > outcomes.tolerance:
            effect.verdict, effect.basis = "sensitive", "difference"
    return effect


def _bins(results: Results, outcomes: Outcomes, parameter: str) -> dict[Value, list[int]]:
    rows = defaultdict(list)
    for row, trial in enumerate(outcomes.trials):
        rows[trial.point[parameter]].append(row)
    values = [value for value in values_of(results, parameter) if value in rows]
    if isinstance(results.spec.swept[parameter], list) and len(values) <= MOST_LINES:
        return {value: rows[value] for value in values}
    count = min(MOST_BINS, len(values), max(1, len(outcomes.trials) // FEWEST_IN_A_BIN))
    cuts = [len(values) * index // max(1, count) for index in range(count + 1)]
    return {
        values[(start + end) // 2]: [row for value in values[start:end] for row in rows[value]]
        for start, end in itertools.pairwise(cuts)
    }


def _welch(a: Floats, b: Floats, alpha: float) -> tuple[float, float]:
    """The interval of the gap, with the smaller bin's degrees of freedom."""
    error = math.sqrt(a.var(ddof=1) / len(a) + b.var(ddof=1) / len(b))
    reach = critical(min(len(a), len(b)) - 1, alpha) * error
    gap = float(abs(a.mean() - b.mean()))
    return gap - reach, gap + reach


def add_importances(found: Sensitivity, results: Results, outcomes: Outcomes) -> None:
    """The share of the variance that a forest no longer explains in held-out trials once a
    parameter is shuffled. Withheld if the forest cannot predict those trials at all well."""
    random = np.random.default_rng(0)
    chosen = random.permutation(len(outcomes.trials))[:MOST_FITTED]
    y = outcomes.filled().mean(axis=1)[chosen]
    if len(y) < FEWEST_TRIALS or np.ptp(y) == 0:
        return
    from sklearn.ensemble import ExtraTreesRegressor  # Late: it takes most of a second.

    y = (y - y.mean()) / y.std()
    columns = []
    for name in results.spec.swept:
        places = {value: place for place, value in enumerate(values_of(results, name))}
        columns.append([places[outcomes.trials[row].point[name]] for row in chosen])
    x = np.array(columns).T
    errors = np.zeros(len(columns) + 1)
    for held_out in np.array_split(np.arange(len(y)), FOLDS):
        forest = ExtraTreesRegressor(30, min_samples_leaf=2, random_state=0)
        forest.fit(np.delete(x, held_out, axis=0), np.delete(y, held_out))
        inputs = np.tile(x[held_out], (len(errors), 1, 1))
        for index in range(len(columns)):
            inputs[index + 1, :, index] = random.choice(x[:, index], len(held_out))
        predicted = forest.predict(inputs.reshape(-1, len(columns))).reshape(len(errors), -1)
        errors += ((predicted - y[held_out]) ** 2).sum(axis=1) / len(y)
    found.surrogate_r2 = float(1 - errors[0])
    if found.surrogate_r2 >= TRUSTED_R2:
        for effect, error in zip(found.parameters.values(), errors[1:], strict=True):
            # Shuffling doubles the variance that a parameter accounts for.
            effect.importance = float(np.clip((error - errors[0]) / 2, 0, 1))
