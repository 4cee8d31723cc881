"""The trials that differ in one parameter alone."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from tsgd_sweep.analysis.outcomes import outcomes_of
from tsgd_sweep.analysis.results import Results, TrialResult
from tsgd_sweep.contract.parameters import Params, Value


@dataclass(frozen=True)
class Group:
    held: Params  # The other parameters.
    planned: Mapping[Value, TrialResult]  # By the parameter's value, as are the next two.
    rows: Mapping[Value, int]  # In the outcomes, of the trials that have a result.
    usable: Mapping[Value, int]  # Those of them that never diverged.


def groups_of(results: Results, parameter: str) -> list[Group]:
    """Those that have at least two trials, and the values that the reader has asked to hold."""
    outcomes = outcomes_of(results)
    row_of = {trial.number: row for row, trial in enumerate(outcomes.trials)}
    finite = outcomes.finite.tolist()
    others = [name for name in results.spec.swept if name != parameter]
    wanted = {name: value for name, value in results.held.items() if name != parameter}
    planned = defaultdict[tuple[Value, ...], dict[Value, TrialResult]](dict)
    for trial in results.trials:
        if wanted.items() <= trial.point.items():
            planned[tuple(trial.point[name] for name in others)][trial.point[parameter]] = trial
    groups = []
    for held, trials in planned.items():
        if len(trials) > 1:
            rows = {value: row_of[t.number] for value, t in trials.items() if t.number in row_of}
            usable = {value: row for value, row in rows.items() if finite[row]}
            groups.append(Group(dict(zip(others, held, strict=True)), trials, rows, usable))
    return groups
