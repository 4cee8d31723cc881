"""Trials' curves: each seed's, and their mean and range."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tsgd_sweep.analysis.results import Results, TrialResult
from tsgd_sweep.analysis.slices import evenly
from tsgd_sweep.contract.metrics import Record

MOST_POINTS = 500
POSITIONS = ("epoch", "step")
SMOOTHING = 0.04  # How far a moving average reaches to each side, as a share of the curve.

Series = dict[float, float]


@dataclass(frozen=True)
class Curve:
    """At each position, the mean and the extremes of the seeds that have reached it."""

    x: Sequence[float]
    mean: Sequence[float]
    low: Sequence[float]
    high: Sequence[float]
    seeds: Sequence[int]
    by_seed: Mapping[int, Series]


def histories_of(results: Results, trial: TrialResult) -> dict[int, Sequence[Record]]:
    """A trial's records by seed, without those of diverged and failed runs."""
    kept = (run for run in trial.runs if run.state not in ("diverged", "failed"))
    return {run.seed: results.history(run) for run in kept}


def curves_of(
    lines: Sequence[Mapping[int, Sequence[Record]]], metric: str, smooth: bool = False
) -> tuple[str, list[Curve]]:
    """Returns the name of the x axis that all these lines share, and each line's curve."""
    reported = [
        {seed: [r for r in history if r.get(metric) is not None] for seed, history in line.items()}
        for line in lines
    ]
    every = [history for line in reported for history in line.values()]
    position = next((name for name in POSITIONS if _orders(name, every)), None)

    def series(history: Sequence[Record]) -> Series:
        values = [record[metric] or 0 for record in history]
        places = (
            [record[position] or 0 for record in history] if position else range(1, len(values) + 1)
        )
        return dict(zip(places, _smoothed(values) if smooth else values, strict=True))

    curves = [_curve({seed: series(h) for seed, h in line.items() if h}) for line in reported]
    return position or "record", curves


def _curve(by_seed: Mapping[int, Series]) -> Curve:
    at = defaultdict(list)
    for series in by_seed.values():
        for x, value in series.items():
            at[x].append(value)
    xs = evenly(sorted(at), MOST_POINTS)
    return Curve(
        xs,
        [sum(value / len(at[x]) for value in at[x]) for x in xs],
        [min(at[x]) for x in xs],
        [max(at[x]) for x in xs],
        [len(at[x]) for x in xs],
        {seed: {x: series[x] for x in xs if x in series} for seed, series in by_seed.items()},
    )


def _smoothed(values: Sequence[float]) -> list[float]:
    """A centred moving average that narrows at the ends, so that a curve's end does not move."""
    index = np.arange(len(values))
    reach = np.minimum(max(1, round(SMOOTHING * len(values))), np.minimum(index, index[::-1]))
    sums = np.concatenate([[0], np.cumsum(values, dtype=np.float64)])
    return list(((sums[index + reach + 1] - sums[index - reach]) / (2 * reach + 1)).tolist())


def _orders(name: str, histories: Sequence[Sequence[Record]]) -> bool:
    """Whether every record has `name`, and no run has a value of it twice."""
    return all(
        len({record.get(name) for record in history} - {None}) == len(history)
        for history in histories
    )
