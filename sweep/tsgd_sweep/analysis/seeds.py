"""What a trial's seeds say together: of its result, and of its curves."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from tsgd_sweep.analysis.results import Results, TrialResult
from tsgd_sweep.analysis.slices import evenly
from tsgd_sweep.workload import Record

MOST_POINTS = 1_000
POSITIONS = ("epoch", "step")


@dataclass(frozen=True)
class Estimate:
    """The result over a trial's complete runs."""

    values: Sequence[float]
    diverged: int
    seeds: int
    mean: float | None
    margin: float | None  # Half of the 95% t interval.


def estimate(trial: TrialResult) -> Estimate:
    values = [run.value for run in trial.runs if run.value is not None]
    diverged = sum(run.state == "diverged" for run in trial.runs)
    # A mean of the seeds that survived would flatter a setting that diverges.
    mean = statistics.mean(values) if values and not diverged else None
    margin = None
    if mean is not None and len(values) > 1:
        from scipy.special import stdtrit  # Late: it would add to every start of the service.

        spread = math.hypot(*(value - mean for value in values)) / math.sqrt(len(values) - 1)
        margin = float(stdtrit(len(values) - 1, 0.975)) * spread / math.sqrt(len(values))
    return Estimate(values, diverged, len(trial.runs), mean, margin)


@dataclass(frozen=True)
class Curve:
    """At each position, the mean and the extremes of the seeds that have reached it."""

    position: str
    x: Sequence[float]
    mean: Sequence[float]
    low: Sequence[float]
    high: Sequence[float]
    seeds: Sequence[int]


def curve(results: Results, trial: TrialResult, metric: str) -> Curve:
    """Diverged and failed runs are left out; the line's label counts the diverged ones."""
    histories = [
        [record for record in results.history(run) if record.get(metric) is not None]
        for run in trial.runs
        if run.state not in ("diverged", "failed")
    ]
    position = next((name for name in POSITIONS if _orders(name, histories)), "record")
    at: defaultdict[float, list[float]] = defaultdict(list)
    for history in histories:
        for count, record in enumerate(history, 1):
            x = record[position] if position in POSITIONS else count
            at[x or 0].append(record[metric] or 0)
    xs = evenly(sorted(at), MOST_POINTS)
    return Curve(
        position,
        xs,
        [sum(value / len(at[x]) for value in at[x]) for x in xs],
        [min(at[x]) for x in xs],
        [max(at[x]) for x in xs],
        [len(at[x]) for x in xs],
    )


def _orders(name: str, histories: Sequence[Sequence[Record]]) -> bool:
    """Whether every record has `name`, and no run has a value of it twice."""
    return all(
        len({record.get(name) for record in history} - {None}) == len(history)
        for history in histories
    )
