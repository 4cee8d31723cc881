"""Which trials and values are shown to be good or worse, and whether the best lies at an end."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tsgd_sweep.analysis.comparisons import alpha_for
from tsgd_sweep.analysis.contrasts import contrast_of
from tsgd_sweep.analysis.gaps import Flags, Gaps
from tsgd_sweep.analysis.intervals import ALPHA
from tsgd_sweep.analysis.outcomes import Outcomes, outcomes_of
from tsgd_sweep.analysis.ranking import ranked
from tsgd_sweep.analysis.results import Results
from tsgd_sweep.analysis.slices import numeric, values_of
from tsgd_sweep.contract.findings import Edge, Effect, Standing
from tsgd_sweep.contract.parameters import Value

MOST_PAIRS = 100_000  # In a large sweep, only the leading trials are compared with all the others.
FEWEST_LEADERS = 3


@dataclass(frozen=True)
class Field:
    """Trials that never diverged, each against the others. The best comes first."""

    rows: Sequence[int]
    good: Flags
    worse: Flags
    behind: Flags  # Shown to be behind the best, by however little.


def whole_field(results: Results) -> Field:
    return _field_of(results, range(len(outcomes_of(results).trials)))


def near_best_trials(results: Results) -> set[int]:
    """The numbers of those shown to be within the tolerance of the best. Where there is one seed,
    or a sampled design, nothing is shown, and their means decide."""
    outcomes, field = outcomes_of(results), whole_field(results)
    is_shown = outcomes.most_seeds > 1 and not results.spec.strategy.is_sampled
    near = field.good if is_shown else _near_by_mean(outcomes, field.rows)
    return {outcomes.trials[row].number for row in np.compress(near, field.rows)}


def add_standings(results: Results, parameter: str, effect: Effect) -> None:
    """A value stands as well as its best trial does."""
    outcomes, found = outcomes_of(results), contrast_of(results, parameter)
    rows = sorted(row for group in found.groups for row in group.rows.values())
    field = _field_of(results, rows)
    places = defaultdict[Value, list[int]](list)
    for place, row in enumerate(field.rows):
        places[outcomes.trials[row].point[parameter]].append(place)
    lacking = {v for group in found.groups for v in group.planned if v not in group.rows}
    diverged = {v for group in found.groups for v in group.rows if v not in group.usable}
    unsure = lacking if found.diverges else lacking | diverged
    everywhere = _feasible_everywhere(results, parameter)
    near = _near_by_mean(outcomes, field.rows)
    for level in effect.levels:
        mine = places[level.value]
        # If the parameter changes nothing, a value is good wherever the best trial turns out to be,
        # unless it is infeasible there.
        is_harmless = effect.verdict == "insensitive" and level.value in everywhere
        standing: Standing = "open"
        if is_harmless or (field.good[mine].any() and not lacking):
            standing = "good"
        elif field.worse[mine].all() and level.value not in unsure:
            standing = "worse"
        level.standing = standing
        is_near = standing != "worse" if outcomes.most_seeds > 1 else near[mine].any()
        effect.near_best += [level.value] if mine and is_near else []
    values = values_of(results, parameter)
    if field.rows and effect.verdict != "insensitive" and not lacking:
        best = outcomes.trials[field.rows[0]].point[parameter]
        others = [place for value, mine in places.items() if value != best for place in mine]
        if len(effect.levels) == len(values) and others and field.behind[others].all():
            effect.edge = edge_at(results, parameter, best, depth=0)


def _feasible_everywhere(results: Results, parameter: str) -> set[Value]:
    """The values that every group has a trial for."""
    groups = contrast_of(results, parameter).groups
    counts = Counter(value for group in groups for value in group.planned)
    return {value for value, count in counts.items() if count == len(groups)}


def edge_at(results: Results, name: str, best: Value, depth: int) -> Edge | None:
    """The end within `depth` values of `best`, if the parameter could still go beyond that."""
    values = values_of(results, name)
    if len(values) < 3 or not numeric(values):
        return None
    if best in results.spec.workload.parameters[name].bounds.values():
        return None
    place = values.index(best)
    return "low" if place <= depth else "high" if place >= len(values) - 1 - depth else None


def _field_of(results: Results, rows: Sequence[int]) -> Field:
    key = ("field", tuple(rows))
    return results.derived(key, lambda: _compare(results, rows))


def _compare(results: Results, among: Sequence[int]) -> Field:
    outcomes = outcomes_of(results)
    row_of = {outcomes.trials[row].number: row for row in among if outcomes.finite[row]}
    rows = [row_of[trial.number] for trial in ranked(results) if trial.number in row_of]
    good, worse, behind = np.zeros((3, count := len(rows)), dtype=np.bool_)
    if count > 1 and outcomes.most_seeds > 1:
        scores, leaders = outcomes.scores[rows], max(FEWEST_LEADERS, MOST_PAIRS // count)
        others = ~np.eye(min(leaders, count), count, dtype=np.bool_)
        gaps = Gaps.between(scores[None, :leaders], scores[None], others, count - 1)
        alpha = alpha_for(count * (count - 1))
        worse = (gaps.at_least(alpha)[0] > outcomes.tolerance).any(axis=0)
        behind = gaps.at_least(alpha_for(2 * (count - 1)))[0, 0] > 0
        # Every trial but the true best could be called good by mistake.
        within = gaps.at_most(ALPHA / (count - 1), side=-1)[0] <= outcomes.tolerance
        good[:leaders] = (within | ~others).all(axis=1) & ~worse[:leaders]
    return Field(rows, good, worse, behind)


def _near_by_mean(outcomes: Outcomes, rows: Sequence[int]) -> Flags:
    scores = outcomes.sign * outcomes.means[list(rows)]
    return np.asarray(scores.max(initial=-np.inf) - scores <= outcomes.tolerance)
