"""How each parameter's bounds have closed in as its seeds grew."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tsgd_sweep.analysis.contrasts import contrast_of
from tsgd_sweep.analysis.outcomes import outcomes_of
from tsgd_sweep.analysis.results import Results
from tsgd_sweep.analysis.settling import FEWEST_SEEDS

MOST_STAGES = 12
MOST_TRIALS = 3_000  # Over all stages, each of which is a whole analysis.


class Stage(NamedTuple):
    seeds: int
    at_least: float
    at_most: float


def narrowing(results: Results) -> dict[str, list[Stage]]:
    """At each stage, no trial has more than that many seeds."""
    return results.derived("narrowing", lambda: _stages(results))


def _stages(results: Results) -> dict[str, list[Stage]]:
    stages: dict[str, list[Stage]] = {name: [] for name in results.spec.swept}
    outcomes = outcomes_of(results)
    most = outcomes.most_seeds
    count = min(MOST_STAGES, max(2, MOST_TRIALS // len(results.trials)))
    cuts = np.geomspace(FEWEST_SEEDS, most, count).round() if most >= FEWEST_SEEDS else ()
    for seeds in sorted({int(cut) for cut in cuts}):
        trials = [replace(trial, runs=trial.runs[:seeds]) for trial in results.trials]
        earlier = replace(results, trials=trials) if seeds < most else results
        for name, own in stages.items():
            found = contrast_of(earlier, name)
            shared = int(found.comparisons.gaps.seeds.max())
            if shared > (own[-1].seeds if own else 1):
                low, high = outcomes.possible(found.at_least, found.at_most)
                own.append(Stage(shared, low, high if math.isfinite(found.at_most) else math.inf))
    return stages
