"""Which trial is the best. The list of sweeps, the answer and the figures all ask here."""

from collections.abc import Sequence

from tsgd_sweep.analysis.intervals import mean_of
from tsgd_sweep.analysis.results import Results, TrialResult
from tsgd_sweep.contract.views import Best

CONTENDERS = 20  # Only the trials with the best means can be the best.


def ranked(results: Results) -> list[TrialResult]:
    """Best first. Those without a result come last, led by any that are training."""
    return results.derived("ranked", lambda: rank(results.trials, results.spec.metric.sign))


def rank(trials: Sequence[TrialResult], sign: int) -> list[TrialResult]:
    """Trials can have different seeds, and a seed can be lucky for every trial. So a contender
    takes the lead if it is ahead of the leader on the seeds that both have."""

    def place(trial: TrialResult) -> tuple[bool, float, int]:
        if (mean := trial.value) is None:
            return True, not any(run.state == "running" for run in trial.runs), trial.number
        return False, -sign * mean, trial.number

    order, lead = sorted(trials, key=place), 0
    for index, contender in enumerate(order[:CONTENDERS]):
        if contender.value is not None and sign * _gap(contender, order[lead]) > 0:
            lead = index
    return [*order[lead : lead + 1], *order[:lead], *order[lead + 1 :]]


def best_of(order: Sequence[TrialResult]) -> Best | None:
    if not order or (value := order[0].value) is None:
        return None
    tested = [run.test_value for run in order[0].runs if run.test_value is not None]
    test_value = mean_of(tested) if tested else None
    return Best(trial=order[0].number, params=order[0].params, value=value, test_value=test_value)


def _gap(one: TrialResult, other: TrialResult) -> float:
    mine, theirs = ({r.seed: r.value for r in t.runs if r.value is not None} for t in (one, other))
    shared = mine.keys() & theirs.keys()
    return mean_of([mine[seed] for seed in shared]) - mean_of([theirs[seed] for seed in shared])
