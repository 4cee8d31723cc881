"""What a trial's seeds say together: of its result, and of its curves."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tsgd_sweep.analysis.results import Results, RunResult, TrialResult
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


def estimate(trial: TrialResult, value_of: Callable[[RunResult], float | None] = lambda run: run.value) -> Estimate:
    found = (value_of(run) for run in trial.runs if run.state == "complete")
    values = [value for value in found if value is not None]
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

    x: Sequence[float]
    mean: Sequence[float]
    low: Sequence[float]
    high: Sequence[float]
    seeds: Sequence[int]


def curves_of(results: Results, trials: Sequence[TrialResult], metric: str) -> tuple[str, list[Curve]]:
    """What the records of all these trials can be lined up by, and each trial's curve.

    Diverged and failed runs are left out; a line's label counts the diverged ones.
    """
    histories = [
        [
            [record for record in results.history(run) if record.get(metric) is not None]
            for run in trial.runs
            if run.state not in ("diverged", "failed")
        ]
        for trial in trials
    ]
    every = [history for seeds in histories for history in seeds]
    position = next((name for name in POSITIONS if _orders(name, every)), "record")
    return position, [_curve(seeds, metric, position) for seeds in histories]


def _curve(histories: Sequence[Sequence[Record]], metric: str, position: str) -> Curve:
    at: defaultdict[float, list[float]] = defaultdict(list)
    for history in histories:
        for count, record in enumerate(history, 1):
            x = record[position] if position in POSITIONS else count
            at[x or 0].append(record[metric] or 0)
    xs = evenly(sorted(at), MOST_POINTS)
    return Curve(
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
