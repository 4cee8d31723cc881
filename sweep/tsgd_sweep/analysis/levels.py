"""Each value's mean result, and its difference from the reference value."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from tsgd_sweep.analysis.gaps import Floats
from tsgd_sweep.analysis.groups import Group
from tsgd_sweep.analysis.intervals import interval_of, mean_of, result_interval
from tsgd_sweep.analysis.outcomes import Outcomes
from tsgd_sweep.analysis.results import Results
from tsgd_sweep.analysis.slices import values_of
from tsgd_sweep.contract.findings import Effect, Level
from tsgd_sweep.contract.parameters import Value
from tsgd_sweep.contract.views import OPEN


def value_means(outcomes: Outcomes, groups: Sequence[Group]) -> tuple[dict[Value, Floats], int]:
    """Each value's results by seed, and over how many groups they are means. Only groups that
    have every value count, since otherwise a value's mean would depend on which other settings
    are missing."""
    usable = [group.usable for group in groups if group.usable]
    present = {value for rows in usable for value in rows}
    whole = [rows for rows in usable if rows.keys() == present] or sorted(usable, key=len)[-1:]
    means = {
        value: outcomes.values[[rows[value] for rows in whole]].mean(axis=0)
        for value in (whole[0] if whole else ())
    }
    return {value: row for value, row in means.items() if not np.isnan(row).all()}, len(whole)


def with_levels(
    results: Results, outcomes: Outcomes, parameter: str, groups: Sequence[Group]
) -> Effect:
    means, averaged = value_means(outcomes, groups)
    known = {value: _known(row) for value, row in means.items()}
    best = max(known, key=lambda value: outcomes.sign * mean_of(known[value]), default=None)
    reference = results.spec.baseline.get(parameter, best)
    rows, pending = defaultdict(list), defaultdict[Value, int](int)
    for group in groups:
        for value, row in group.rows.items():
            rows[value].append(row)
        for value, trial in group.planned.items():
            pending[value] += sum(run.state in OPEN for run in trial.runs)
    levels = []
    for value in filter(rows.__contains__, values_of(results, parameter)):
        count, diverged = outcomes.counts[rows[value]].sum(), outcomes.diverged[rows[value]].sum()
        level = Level(
            value=value, n=count, diverged=diverged, pending=pending[value], mean=None, ci=None
        )
        if value in means:
            level.mean = mean_of(known[value])
            level.ci = result_interval(known[value], outcomes.kind)
            if reference in means and (gaps := _known(means[value] - means[reference])):
                interval = interval_of(gaps)
                level.difference = mean_of(gaps)
                level.difference_ci = interval and outcomes.possible(*interval)
        levels.append(level)
    varied = {n for group in groups for n, held in group.held.items() if held != groups[0].held[n]}
    return Effect(levels=levels, reference=reference, averaged_over=sorted(varied) * (averaged > 1))


def _known(values: Floats) -> list[float]:
    return list(values[~np.isnan(values)].tolist())
