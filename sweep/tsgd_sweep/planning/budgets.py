"""Which sweeps the service can settle, and how many runs it may spend on one."""

from tsgd_sweep import limits
from tsgd_sweep.errors import InvalidInput
from tsgd_sweep.planning.methods import METHODS
from tsgd_sweep.planning.spec import Spec

AUTO = "auto"
FIRST_SEEDS = (1, 2)
RUNS_PER_TRIAL = 50  # The default budget.


def with_budget(spec: Spec, max_runs: int | None, trials: int, runs: int, spent: int = 0) -> Spec:
    """A spec that the service settles. It starts with `runs`, and the default budget is on top of
    those already `spent`."""
    if spec.strategy.is_sampled:
        fixed = " or ".join(name for name, method in METHODS.items() if not method.is_sampled)
        problem = f"{spec.method} cannot be settled by adding seeds. Use {fixed}"
        raise InvalidInput("seeds", f"{problem}, or give a number of seeds.")
    if not spec.swept:
        raise InvalidInput(
            "seeds", "there is nothing to settle. List several values of a parameter."
        )
    if max_runs is not None and max_runs < runs:
        raise InvalidInput(
            "max_runs", f"the sweep starts from {runs:,} runs. Allow at least as many."
        )
    usual = min(spent + RUNS_PER_TRIAL * trials, limits.RUNS)
    return spec.model_copy(update={"max_runs": max_runs or usual})
