"""Checks a request for more seeds, trials or values, and gives the sweep's new spec."""

from tsgd_sweep import limits
from tsgd_sweep.errors import InvalidInput
from tsgd_sweep.planning import checking
from tsgd_sweep.planning.budgets import AUTO
from tsgd_sweep.planning.catalog import Catalog, check_whole
from tsgd_sweep.planning.space import Axis, Range
from tsgd_sweep.planning.spec import Spec
from tsgd_sweep.planning.sweepfile import Branch, Tree, branch

KEYS = ("seeds", "trials", "parameters")


def extended(spec: Spec, request: Branch, catalog: Catalog) -> Spec:
    """The spec with the request added. A count says how many more, and a list what to add."""
    given = checking.with_seeds(branch(request, "extend", KEYS), spec.workload)
    if not given:
        raise InvalidInput("extend", "say what to add, as in 'seeds: 2'.")
    trials = spec.trials
    if "trials" in given:
        if not spec.strategy.is_sampled:
            raise InvalidInput(
                "trials", f"{spec.method} trains all its points. Add values instead."
            )
        trials = (trials or 0) + int(checking.TRIALS.parse(given["trials"], "trials") or 0)
    swept = spec.swept | _more_values(spec, given.get("parameters", {}), catalog)
    if swept != spec.swept and spec.strategy.is_sampled and "trials" not in given:
        raise InvalidInput("trials", "new values are only sampled by new trials. Add some too.")
    seeds = _more_seeds(spec.seeds, given["seeds"]) if "seeds" in given else spec.seeds
    wider = spec.model_copy(update={"seeds": seeds, "trials": trials, "swept": swept})
    check_whole(wider := catalog.bind(wider) if swept != spec.swept else wider)
    if wider.workload.metrics and spec.metric.name not in wider.workload.metrics:
        raise InvalidInput(
            "parameters", f"the new runs would not report {spec.metric.name}. Submit a new sweep."
        )
    return wider


def _more_seeds(seeds: list[int], tree: Tree) -> list[int]:
    if tree == AUTO:
        raise InvalidInput("seeds", "to add the seeds that settle a sweep: tsgd-sweep settle ID")
    added = checking.parse_seeds(tree)
    if not isinstance(tree, list):
        added = [(max(seeds) + step) % (limits.LARGEST_ID + 1) for step in added]
    if len(seeds := list(dict.fromkeys(seeds + added))) > limits.SEEDS:
        raise InvalidInput("seeds", f"a sweep has at most {limits.SEEDS} seeds.")
    return seeds


def _more_values(spec: Spec, tree: Tree, catalog: Catalog) -> dict[str, Axis]:
    fixed, swept = checking.parse_parameters(tree, catalog.offering(spec.workload))
    wider: dict[str, Axis] = {}
    for name, added in ({name: [value] for name, value in fixed.items()} | swept).items():
        axis, field = spec.swept.get(name), f"parameters.{name}"
        if axis is None or spec.strategy.has_layout:
            why = (
                "this sweep does not vary it" if axis is None else f"{spec.method}'s space is fixed"
            )
            raise InvalidInput(field, f"{why}. Submit a new sweep.")
        if isinstance(axis, list) and isinstance(added, list):
            wider[name] = list(dict.fromkeys(axis + added))
        elif isinstance(axis, Range) and isinstance(added, Range):
            if axis.log and added.min <= spec.space.origins[name]:
                raise InvalidInput(
                    field, f"its log range must lie above {spec.space.origins[name]:g}."
                )
            wider[name] = Range(
                min=min(axis.min, added.min), max=max(axis.max, added.max), log=axis.log
            )
        else:
            form = "a list of values" if isinstance(axis, list) else "a range"
            raise InvalidInput(field, f"it is swept over {form}. Extend it with one.")
    return wider
