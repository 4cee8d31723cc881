"""How a full grid's variance divides: a factorial ANOVA with the seed as a block."""

import math

import numpy as np

from tsgd_sweep.analysis.outcomes import Outcomes, noise_variance
from tsgd_sweep.analysis.results import Results
from tsgd_sweep.contract.findings import Sensitivity


def add_grid_shares(found: Sensitivity, results: Results, outcomes: Outcomes) -> None:
    """Adds each parameter's share, unless a cell is missing: they would then depend on order."""
    tried = {
        name: {trial.point[name]: None for trial in results.trials} for name in results.spec.swept
    }
    places = {name: {value: place for place, value in enumerate(tried[name])} for name in tried}
    shape = tuple(map(len, places.values()))
    filled = outcomes.balanced
    if math.prod(shape) != len(filled) or not shape or not filled.size or np.ptp(filled) == 0:
        return
    cells = np.empty(shape)
    for trial, mean in zip(outcomes.trials, filled.mean(axis=1), strict=True):
        cells[tuple(places[name][trial.point[name]] for name in places)] = mean
    total, noise = filled.var() * filled.size, noise_variance(filled)

    def share(squares: float, df: float) -> float:
        """A share of the variance, less what noise explains, so an inert parameter gets about 0."""
        return max(0.0, float((squares - df * noise) / total))

    for axis, name in enumerate(places):
        others = tuple(index for index in range(len(shape)) if index != axis)
        main = cells.mean(axis=others).var() * filled.size
        with_interactions = cells.var(axis=axis).mean() * filled.size
        effect = found.parameters[name]
        effect.first_order = share(main, shape[axis] - 1)
        all_terms = share(with_interactions, cells.size - cells.size / shape[axis])
        effect.total_order = max(effect.first_order, all_terms)
    if filled.shape[1] > 1:
        found.noise_share = 1 - share(cells.var() * filled.size, cells.size - 1)
