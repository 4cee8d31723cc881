"""Results of a made-up workload, without a service."""

import functools
import json

from tsgd_sweep import Run, workload
from tsgd_sweep.analysis.results import Results, RunResult, TrialResult
from tsgd_sweep.analysis.sensitivity import sensitivity
from tsgd_sweep.planning.catalog import Catalog
from tsgd_sweep.planning.designs import design_of

TOLERANCE = 0.005
LEVELS = [0, 1, 2, 3, 4]
UNIT = {"min": 0, "max": 1}


@workload(metric="accuracy", goal="maximize", metrics={"accuracy": "fraction", "loss": "loss"})
def toy(run: Run, x: float = 2.0, y: float = 2.0, z: float = 2.0): ...


@functools.cache
def design(text):
    return design_of(text.encode(), (), Catalog(plugins={"toy": toy.schema}))


def results_of(parameters, outcome, **keys):
    """`outcome(params, seed)` gives a value, None to diverge, or the state of a run without one."""
    planned = design(
        json.dumps(
            {"workload": "toy", "seeds": 3, "sampler_seed": 1, "parameters": parameters} | keys
        )
    )

    def run(params, seed):
        value = outcome(params, seed)
        state = "diverged" if value is None else value if isinstance(value, str) else "complete"
        return RunResult(0, seed, state, value if state == "complete" else None)

    trials = [
        TrialResult(
            number, each.point, each.params, [run(each.params, seed) for seed in planned.spec.seeds]
        )
        for number, each in enumerate(planned.configurations)
    ]
    # Each seed takes its own way to its result.
    return Results(planned.spec, trials, lambda run: [{"accuracy": run.seed}])


def assess(parameters, outcome, **keys):
    return sensitivity(results_of(parameters, outcome, **keys))


def noisy(random, mean, noise):
    """With a part that all runs of a seed share, as their first weights and data order are."""
    shared = random.normal(0, 0.002, 200)
    return lambda p, seed: (
        mean(p) + shared[seed] + random.normal(0, noise(p) if callable(noise) else noise)
    )
