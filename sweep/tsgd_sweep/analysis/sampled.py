"""What can be said of trials that differ in every parameter at once."""

import itertools
import math
from collections import defaultdict

import numpy as np

from tsgd_sweep.analysis import spending
from tsgd_sweep.analysis.gaps import Floats
from tsgd_sweep.analysis.intervals import ALPHA, critical, mean_of, result_interval
from tsgd_sweep.analysis.outcomes import Outcomes
from tsgd_sweep.analysis.ranking import ranked
from tsgd_sweep.analysis.results import Results
from tsgd_sweep.analysis.slices import MOST_LINES, numeric, values_of
from tsgd_sweep.analysis.standings import edge_at, near_best_trials
from tsgd_sweep.contract.findings import Edge, Effect, Level, Sensitivity, Span
from tsgd_sweep.contract.parameters import Value
from tsgd_sweep.planning.space import Range

EDGE = 0.05  # Of a sampled range's values, the share at each end that counts as its edge.
FEWEST_TRIALS = 15
FEWEST_IN_A_BIN = 5
MOST_BINS = 5
MOST_FITTED = 1_000
TRUSTED_R2 = 0.5
FOLDS = 5
MOST_LOOKS = 255  # Beyond this the level hardly changes, and takes long to work out.


def binned(results: Results, outcomes: Outcomes, parameter: str) -> Effect:
    """Compares bins of trials. Only where the parameters were drawn independently of each other
    and of the results does a difference between bins prove the parameter's own effect."""
    spec, means = results.spec, outcomes.means
    bins = _bins(results, outcomes, parameter)
    provable = not (spec.strategy.sampler or spec.pruner or parameter in spec.overlapping)
    needs_seeds = provable and outcomes.most_seeds == 1
    effect = Effect(
        basis="one_seed" if needs_seeds else "descriptive",
        more_seeds=2 if needs_seeds and not outcomes.identical_seeds else None,
        is_binned=len(bins) < len({trial.point[parameter] for trial in outcomes.trials}),
        averaged_over=[name for name in spec.swept if name != parameter],
        levels=[
            Level(
                value=value,
                n=outcomes.counts[rows].sum(),
                diverged=outcomes.diverged[rows].sum(),
                mean=mean_of(means[rows].tolist()),
                ci=result_interval(means[rows].tolist(), outcomes.kind),
            )
            for value, rows in bins.items()
        ],
    )
    _add_ranges(results, outcomes, parameter, effect)
    large = {value: means[rows] for value, rows in bins.items() if len(rows) >= FEWEST_IN_A_BIN}
    if len(large) < 2:
        return effect if outcomes.trials else Effect()
    order = sorted(large, key=lambda value: outcomes.sign * large[value].mean())
    effect.worse, effect.better = order[0], order[-1]
    effect.effect = float(abs(large[order[-1]].mean() - large[order[0]].mean()))
    effect.edge = _edge(results, outcomes, parameter, [means[rows] for rows in bins.values()])
    if provable and outcomes.most_seeds > 1:
        alpha = ALPHA / len(spec.swept) / math.comb(len(large), 2)
        ends = [_welch(a, b, alpha) for a, b in itertools.combinations(large.values(), 2)]
        low, high = max(0.0, *(low for low, _ in ends)), max(high for _, high in ends)
        effect.effect_ci, effect.at_least = outcomes.possible(low, high), low
        if low > outcomes.tolerance:
            effect.verdict, effect.basis = "sensitive", "difference"
    return effect


def _edge(results: Results, outcomes: Outcomes, name: str, bins: list[Floats]) -> Edge | None:
    """Only if the best trial is at an end, and that end's bin is shown to beat the next."""
    if (best := ranked(results)[0]).value is None:
        return None
    is_range = isinstance(results.spec.swept[name], Range)
    depth = int(EDGE * len(values_of(results, name))) if is_range else 0
    edge = edge_at(results, name, best.point[name], depth)
    end, inner = bins[:2] if edge == "low" else bins[:-3:-1]
    if min(len(end), len(inner)) < FEWEST_IN_A_BIN:
        return None
    is_ahead = outcomes.sign * (end.mean() - inner.mean()) > 0
    return edge if is_ahead and _welch(end, inner, 2 * ALPHA)[0] > 0 else None


def _add_ranges(results: Results, outcomes: Outcomes, name: str, effect: Effect) -> None:
    """Where the trials near the best lie, and those that diverged."""
    near, values = near_best_trials(results), values_of(results, name)
    at = defaultdict[Value, list[int]](list)
    for row, trial in enumerate(outcomes.trials):
        at[trial.point[name]].append(row)
    tried = [value for value in values if value in at]
    is_near = [any(outcomes.trials[row].number in near for row in at[value]) for value in tried]
    effect.near_best = list(itertools.compress(tried, is_near))
    if not effect.is_binned or not numeric(values):
        return
    is_alone = len(results.spec.swept) == 1

    def spans(stretches: list[tuple[int, int]]) -> list[Span]:
        return [(tried[first], tried[last]) for first, last in stretches]

    effect.near_best_ranges = spans(_stretches(is_near, is_alone))
    diverged = [not outcomes.finite[at[value]].all() for value in tried]
    stretches = _stretches(diverged, is_alone)
    # Divergence that is another parameter's doing spreads over the whole range.
    covered = sum(last - first + 1 for first, last in stretches) / max(1, len(tried))
    if is_alone or sum(diverged) * covered ** (sum(diverged) - len(stretches)) < ALPHA:
        effect.diverged_ranges = spans(stretches)


def _stretches(marked: list[bool], is_alone: bool) -> list[tuple[int, int]]:
    """The first and last place of each run of marks. Where other parameters vary too, they leave
    holes, so only a hole too long for chance ends a run."""
    places = [place for place, mark in enumerate(marked) if mark]
    unmarked = 1 - len(places) / max(1, len(marked))
    found: list[tuple[int, int]] = []
    for place in places:
        hole = place - found[-1][1] - 1 if found else 0
        if not found or (hole and (is_alone or len(places) * unmarked**hole < ALPHA)):
            found.append((place, place))
        found[-1] = found[-1][0], place
    return found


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
    """The interval of the gap, with the smaller bin's degrees of freedom. It allows for a look
    after every trial."""
    fewer = min(len(a), len(b))
    look = min(fewer, MOST_LOOKS)
    error = math.sqrt(a.var(ddof=1) / len(a) + b.var(ddof=1) / len(b))
    reach = critical(fewer - 1, 2 * spending.levels(alpha / 2, look)[look]) * error
    gap = float(abs(a.mean() - b.mean()))
    return gap - reach, gap + reach


def add_importances(found: Sensitivity, results: Results, outcomes: Outcomes) -> None:
    """The share of the variance that a forest no longer explains in held-out trials once a
    parameter is shuffled. Withheld if the forest cannot predict those trials at all well."""
    random = np.random.default_rng(0)
    chosen = random.permutation(len(outcomes.trials))[:MOST_FITTED]
    y = outcomes.means[chosen]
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
