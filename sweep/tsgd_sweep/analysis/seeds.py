"""What a trial's seeds say together of its result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tsgd_sweep.analysis.intervals import margin_of, mean_of, result_interval
from tsgd_sweep.analysis.results import Results, RunResult, TrialResult
from tsgd_sweep.contract.findings import Interval
from tsgd_sweep.contract.metrics import Kind, Metric


@dataclass(frozen=True)
class Estimate:
    """The result over a trial's complete runs."""

    values: Sequence[float]
    diverged: int
    seeds: int
    mean: float | None
    margin: float | None  # Half of the 95% t interval.

    def interval(self, kind: Kind) -> Interval | None:
        return None if self.mean is None else result_interval(self.values, kind)


def estimate(
    trial: TrialResult, value_of: Callable[[RunResult], float | None] = lambda run: run.value
) -> Estimate:
    found = (value_of(run) for run in trial.runs if run.state == "complete")
    values = [value for value in found if value is not None]
    # A mean of the seeds that survived would flatter a setting that diverges.
    if trial.diverged or not values or any(run.state == "pruned" for run in trial.runs):
        return Estimate(values, trial.diverged, len(trial.runs), None, None)
    return Estimate(values, 0, len(trial.runs), mean_of(values), margin_of(values))


def final_estimate(results: Results, trial: TrialResult, metric: str) -> Estimate:
    """A trial's estimate of the last value of any metric."""
    last = Metric(name=metric, goal="maximize")
    return estimate(trial, lambda run: last.value_of(results.history(run)))
