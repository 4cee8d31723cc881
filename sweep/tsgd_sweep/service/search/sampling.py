"""Optuna's samplers: the next configuration, given those so far.

Each choice is made on a study rebuilt in memory from our own tables and seeded by sweep and trial
number. So no lock is held while sampling, a crash leaves no orphan, and a restart repeats nothing.
"""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState

from tsgd_sweep.contract.parameters import Params
from tsgd_sweep.contract.views import OPEN, RunState
from tsgd_sweep.planning.designs import Design
from tsgd_sweep.planning.space import Range
from tsgd_sweep.planning.spec import Spec

optuna.logging.set_verbosity(optuna.logging.WARNING)


class Trial(Protocol):
    @property
    def point(self) -> Params: ...
    @property
    def params(self) -> Params: ...
    @property
    def state(self) -> RunState: ...
    @property
    def value(self) -> float | None: ...


def distributions(spec: Spec) -> dict[str, BaseDistribution]:
    space: dict[str, BaseDistribution] = {}
    for name, axis in spec.swept.items():
        if not isinstance(axis, Range):
            held = [spec.baseline[name]] if name in spec.baseline else []
            space[name] = CategoricalDistribution(list(dict.fromkeys([*axis, *held])))
        elif isinstance(axis.min, int):
            space[name] = IntDistribution(axis.min, int(axis.max), log=axis.log)
        else:
            space[name] = FloatDistribution(axis.min, axis.max, log=axis.log)
    return space


def optuna_result(spec: Spec, trial: Trial) -> tuple[TrialState, float | None]:
    if trial.state == "diverged":
        # The worst result, not a failure: Optuna learns nothing from a failed trial.
        return TrialState.COMPLETE, -spec.metric.sign * math.inf
    if trial.state == "complete":
        return TrialState.COMPLETE, trial.value
    if trial.state == "pruned":
        return TrialState.PRUNED, None
    return (TrialState.RUNNING if trial.state in OPEN else TrialState.FAIL), None


def propose(spec: Spec, trials: Sequence[Trial]) -> Design:
    """A design of one new configuration, or of none if the space is used up."""
    chosen, origins = spec.strategy.sampler, spec.space.origins
    assert chosen is not None
    seed = int(np.random.SeedSequence([spec.sampler_seed, len(trials)]).generate_state(1)[0])
    sampler = getattr(optuna.samplers, chosen.name)(seed=seed, **chosen.options)
    study = optuna.create_study(direction=spec.metric.goal, sampler=sampler)
    # A log range is sampled as the distance from its origin, which for γ is 1.
    ranges = {
        name: (axis, origin)
        for name, axis in spec.swept.items()
        if isinstance(axis, Range) and axis.log and (origin := origins[name])
    }
    space = distributions(spec) | {
        name: FloatDistribution(axis.min - origin, axis.max - origin, log=True)
        for name, (axis, origin) in ranges.items()
    }

    sign, known = spec.metric.sign, [trial.value for trial in trials if trial.value is not None]

    def frozen(trial: Trial) -> FrozenTrial:
        state, value = optuna_result(spec, trial)
        if chosen.fits_values and trial.state in ("diverged", "pruned") and known:
            state, value = TrialState.COMPLETE, sign * min(sign * each for each in known)
        shifted = {name: float(trial.point[name] or 0) - at for name, (_, at) in ranges.items()}
        return optuna.trial.create_trial(
            state=state, value=value, params=trial.point | shifted, distributions=space
        )

    study.add_trials(map(frozen, trials))
    design = Design(spec, searching=True)
    design.exclude(trial.params for trial in trials)
    for _ in range(chosen.suggestions):
        asked = study.ask(space)
        restored = {
            name: min(max(asked.params[name] + origin, axis.min), axis.max)
            for name, (axis, origin) in ranges.items()
        }
        if design.offer({name: (asked.params | restored)[name] for name in spec.swept}):
            return design
        # TPE ranks a trial that was pruned without a value last. The GP takes one that is left
        # running as explored. Either way the next suggestion lies elsewhere.
        if not chosen.fits_values:
            study.tell(asked, state=TrialState.PRUNED)
    design.draw(spec.space.random_points(len(trials)))
    return design
