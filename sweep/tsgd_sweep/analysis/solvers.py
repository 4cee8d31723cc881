"""Primal against dual: which of LIBLINEAR's two solvers of one problem suits the data."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from tsgd_sweep.analysis.intervals import mean_of
from tsgd_sweep.analysis.outcomes import Outcomes
from tsgd_sweep.analysis.results import Results, TrialResult
from tsgd_sweep.analysis.seeds import final_estimate
from tsgd_sweep.analysis.slices import evenly
from tsgd_sweep.contract.findings import SolverChoice, SolverRecord
from tsgd_sweep.contract.parameters import Value

CLEARLY_FASTER = 1.25
MOST_SETTINGS = 24

Setting = tuple[tuple[str, Value], ...]


def solver_choices(results: Results, outcomes: Outcomes) -> list[SolverChoice]:
    """A choice for each data set and pair of solvers, from settings where both have a result."""
    if not (pairs := results.spec.hooks.solver_pairs) or "solver" not in results.spec.swept:
        return []
    settings: defaultdict[Setting, dict[Value, int]] = defaultdict(dict)
    for row, trial in enumerate(outcomes.trials):
        others = tuple(item for item in trial.point.items() if item[0] != "solver")
        if outcomes.finite[row]:
            settings[others][trial.point["solver"]] = row
    choices = []
    for name in results.spec.datasets:
        for pair in pairs:
            both = [
                (rows[pair[0]], rows[pair[1]])
                for rows in settings.values()
                if rows.keys() >= {*pair}
                and outcomes.trials[rows[pair[0]]].params["dataset"] == name
            ]
            choices += [_choose(results, outcomes, evenly(both, MOST_SETTINGS))] if both else []
    return choices


def _choose(results: Results, outcomes: Outcomes, both: Sequence[tuple[int, int]]) -> SolverChoice:
    scores = outcomes.sign * outcomes.means
    best = max(range(len(both)), key=lambda place: max(scores[row] for row in both[place]))

    def finals(trials: Sequence[TrialResult], metric: str) -> list[float]:
        return [mean_of(final_estimate(results, trial, metric).values) for trial in trials]

    sides = [[outcomes.trials[rows[side]] for rows in both] for side in (0, 1)]
    seconds = [finals(trials, "fit_seconds") for trials in sides]
    primal, dual = (
        SolverRecord(
            solver=str(sides[side][0].params["solver"]),
            score=outcomes.sign * max(scores[rows[side]] for rows in both),
            seconds=sum(seconds[side]),
            seconds_at_best=seconds[side][best],
            faster_at=sum(a < b for a, b in zip(seconds[side], seconds[1 - side], strict=True)),
            hit_limit_at=sum(share > 0 for share in finals(sides[side], "hit_limit")),
        )
        for side in (0, 1)
    )
    quicker, slower = sorted((primal, dual), key=lambda each: each.seconds)
    suits: str | None = None
    basis: Literal["score", "time", "neither"] = "neither"
    if (
        results.spec.metric.name != "fit_seconds"
        and abs(primal.score - dual.score) > outcomes.tolerance
    ):
        suits, basis = (
            max(primal, dual, key=lambda each: outcomes.sign * each.score).solver,
            "score",
        )
    elif slower.seconds > CLEARLY_FASTER * quicker.seconds:
        suits, basis = quicker.solver, "time"
    dataset = results.spec.datasets[str(sides[0][0].params["dataset"])]
    return SolverChoice(
        dataset=dataset.name,
        rows=dataset.given_rows,
        features=math.prod(dataset.shape),
        suits=suits,
        basis=basis,
        settings=len(both),
        best_at={name: value for name, value in sides[0][best].point.items() if name != "solver"},
        primal=primal,
        dual=dual,
    )
