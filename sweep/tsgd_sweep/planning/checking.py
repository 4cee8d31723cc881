"""From a sweep file's tree to a `Spec`, or to an error that says what to fix."""

import functools
import secrets
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from tsgd_sweep import limits
from tsgd_sweep.contract.metrics import Goal, Metric, Summary
from tsgd_sweep.contract.parameters import Parameter, Params, Value, parse_text
from tsgd_sweep.contract.schemas import PART_KINDS, SEED, VARIANT, WorkloadSchema
from tsgd_sweep.errors import Infeasible, InvalidInput, quoted
from tsgd_sweep.planning import budgets
from tsgd_sweep.planning.catalog import Catalog, Named, check_whole, offers_of
from tsgd_sweep.planning.methods import METHODS
from tsgd_sweep.planning.questions import goal_of, metric_name
from tsgd_sweep.planning.space import Axis, Range
from tsgd_sweep.planning.spec import Pruner, Spec, overridden
from tsgd_sweep.planning.sweepfile import Branch, Change, Tree, branch, canonical
from tsgd_sweep.workloads.registry import BUILT_IN, DEFAULT_WORKLOAD, hooks_of

TEXT = Parameter(type="string")
FLAG = Parameter(type="boolean")
METHOD = Parameter(type="string", choices=[*METHODS])
GOAL = Parameter(type="string", choices=list(get_args(Goal)))
SUMMARY = Parameter(type="string", choices=list(get_args(Summary)))
TOLERANCE = Parameter(type="number", bounds={"minimum": 0})
PRUNER = Parameter(type="string", choices=["none", "median", "hyperband"])
SHARE = Parameter(type="number", bounds={"minimum": 0, "maximum": 1})
PRIORITY = Parameter(
    type="integer", bounds={"minimum": -limits.PRIORITY, "maximum": limits.PRIORITY}
)
HOURS = Parameter(type="number", bounds={"exclusiveMinimum": 0})
TRIALS = Parameter(type="integer", bounds={"minimum": 1, "maximum": limits.RUNS})
ONE_SEED = Parameter(type="integer", bounds={"minimum": 0, "maximum": limits.LARGEST_ID})
SEED_COUNT = Parameter(type="integer", bounds={"minimum": 1, "maximum": limits.SEEDS})


def plugin_offers(top: Branch, changes: Sequence[Change] = ()) -> set[str]:
    """What a sweep file names that a plugin may provide."""
    if (workload := _value(top, "workload", TEXT, DEFAULT_WORKLOAD)) not in BUILT_IN:
        return {workload}
    return offers_of(_named_parts(top, changes))


def _value(top: Branch, key: str, kind: Parameter, default: Any) -> Any:
    return default if top.get(key, "") in ("", "null") else kind.parse(top[key], key)


def check(top: Branch, changes: Sequence[Change], catalog: Catalog) -> Spec:
    name = _value(top, "workload", TEXT, DEFAULT_WORKLOAD)
    workload = catalog.workload(name, _named_parts(top, changes))
    top = with_seeds(_changed(top, changes, workload), workload)
    get = functools.partial(_value, top)
    strategy = METHODS[method := get("method", METHOD, "grid")]
    experiments = Parameter(type="string", choices=[*hooks_of(name).experiments] or None)
    fixed, swept = parse_parameters(top.get("parameters", {}), workload)
    baseline = _baseline(top.get("baseline", {}), method, workload, fixed)
    fixed |= {name: value for name, value in baseline.items() if name not in swept}
    variants = _variants(top.get("variants", {}), workload, swept)
    if variants:
        names: list[Value] = [*variants]
        swept = {VARIANT: names, **swept}
    pruner = _pruner(top.get("pruner", {}), method)
    if pruner and not workload.curves:
        raise InvalidInput("pruner", f"{workload.name} reports only at its end. Remove it.")
    trials = get("trials", TRIALS, None)
    _check_method(method, trials, swept)
    for name in swept.keys() - baseline.keys() if strategy.has_baseline else ():
        if name in workload.parameters and workload.parameters[name].required:
            raise InvalidInput(f"baseline.{name}", "it has no default to hold. Give it a value.")
    for name, parameter in workload.parameters.items():
        in_variants = variants and all(name in changes for changes in variants.values())
        if parameter.required and not (name in fixed or name in swept or in_variants):
            raise InvalidInput(f"parameters.{name}", "it has no default. Give it a value.")
    description = top.get("description", "")
    if isinstance(description, str):
        description = " ".join(description.split())
    seeds, is_auto = _first_seeds(top.get("seeds", "1"))

    spec = Spec(
        name=get("name", TEXT, "") or "-".join([workload.name, *swept])[: limits.NAME_LENGTH],
        description=str(TEXT.parse(description, "description")),
        workload=workload,
        method=method,
        trials=trials,
        seeds=seeds,
        fixed=fixed,
        swept=swept,
        baseline={name: value for name, value in baseline.items() if name in swept},
        variants=variants,
        paper=get("paper", experiments, None),
        metric=Metric(name=workload.metric, goal=workload.goal),
        tolerance=get("tolerance", TOLERANCE, None),
        pruner=pruner,
        priority=get("priority", PRIORITY, 0),
        max_hours=get("max_hours", HOURS, None),
        reuse=get("reuse", FLAG, True),
        keep_weights=get("keep_weights", FLAG, False),
        sampler_seed=get("sampler_seed", ONE_SEED, secrets.randbelow(limits.LARGEST_ID)),
        datasets={},
    )
    spec = catalog.bind(spec)  # It can change which metrics there are.
    metric = _metric(top.get("metric", {}), spec.workload, bool(strategy.sampler or pruner))
    check_whole(spec := spec.model_copy(update={"metric": metric}))
    if spec.paper and not spec.hooks.experiments:
        raise InvalidInput("paper", "the paper's experiments use the image workload. Remove it.")
    spec = _with_whole_baseline(spec) if strategy.has_baseline else spec
    most = get("max_runs", TRIALS, None)
    if is_auto:
        trials = strategy.size(spec.space)
        return budgets.with_budget(spec, most, trials, trials * len(spec.seeds))
    if most is not None:
        raise InvalidInput("max_runs", "it limits 'seeds: auto'. Set that, or remove max_runs.")
    return spec


def _keys(workload: WorkloadSchema) -> list[str]:
    return list(dict.fromkeys([*workload.parameters, SEED]))


def _changed(top: Branch, changes: Sequence[Change], workload: WorkloadSchema) -> Branch:
    top, known = dict(top), _keys(workload)
    for section, name, value in changes:
        change = branch({name: value}, section, known)
        top[section] = overridden(branch(top.get(section, {}), section, known), change, workload)
        if SEED in change and SEED not in workload.parameters:
            top.pop("seeds", None)
    return top


def with_seeds(top: Branch, workload: WorkloadSchema) -> Branch:
    """With the values of a parameter `seed` moved to `seeds`."""
    given = branch(top.get("parameters", {}), "parameters", _keys(workload))
    # A sweep that an earlier release stored may have a parameter of that name.
    if SEED not in given or SEED in workload.parameters:
        return top
    field, seeds = f"parameters.{SEED}", given.pop(SEED)
    if top.get("seeds", "") not in ("", "null"):
        raise InvalidInput(field, "it gives the sweep's seeds, and so does 'seeds'. Keep one.")
    if isinstance(seeds, dict):
        if len(form := branch(seeds, field)) != 1 or form.keys() - {"value", "values"}:
            raise InvalidInput(field, "list the seeds, or give their number as 'seeds: 3'.")
        (seeds,) = form.values()
    return top | {"parameters": given, "seeds": seeds if isinstance(seeds, list) else [seeds]}


def _named_parts(top: Branch, changes: Sequence[Change]) -> list[Named]:
    """The models and optimizers that a file names. They are read first: they add parameters."""
    return [(kind, name) for kind in PART_KINDS for name in _names_under(kind, top, changes)]


def _names_under(kind: str, top: Branch, changes: Sequence[Change]) -> list[str]:
    variants = top.get("variants")
    latest: dict[str, Tree] = {
        change.section: {kind: change.value} for change in changes if canonical(change.name) == kind
    }
    places = [latest.get(section, top.get(section)) for section in ("parameters", "baseline")]
    places += variants.values() if isinstance(variants, dict) else ()
    names: list[Tree] = []
    for place in filter(None, places):
        for key, given in place.items() if isinstance(place, dict) else ():
            if canonical(key) == kind:
                form = (
                    given.get("value") or given.get("values", [])
                    if isinstance(given, dict)
                    else given
                )
                names += form if isinstance(form, list) else [form]
    return [name.strip() for name in names if isinstance(name, str) and name]


def parse_parameters(tree: Tree, workload: WorkloadSchema) -> tuple[Params, dict[str, Axis]]:
    fixed: Params = {}
    swept: dict[str, Axis] = {}
    for name, given in branch(tree, "parameters", workload.parameters).items():
        field, parameter = f"parameters.{name}", workload.parameters[name]
        if isinstance(given, dict):
            form = branch(given, field, ("value", "values", "min", "max", "log"))
            if form.keys() == {"value"}:
                fixed[name] = parameter.parse(form["value"], f"{field}.value")
            elif form.keys() == {"values"}:
                swept[name] = _values(form["values"], parameter, f"{field}.values")
            else:
                swept[name] = _range(form, parameter, field)
        elif isinstance(given, list):
            swept[name] = _values(given, parameter, field)
        elif given == "":
            raise InvalidInput(field, "it has no value. Give one, or remove the line.")
        else:
            fixed[name] = parameter.parse(given, field)
    return fixed, swept


def _values(tree: Tree, parameter: Parameter, field: str) -> list[Value]:
    if not isinstance(tree, list):
        raise InvalidInput(field, f"expected a list such as [1, 2], not {quoted(tree)}.")
    if not tree:
        raise InvalidInput(field, "the list is empty. Give at least one value.")
    values = (parameter.parse(item, f"{field}[{index}]") for index, item in enumerate(tree))
    return list(dict.fromkeys(values))


def _range(form: Branch, parameter: Parameter, field: str) -> Range:
    if form.keys() - {"log"} != {"min", "max"}:
        raise InvalidInput(field, "give one of {value: x}, {values: [...]} and {min: a, max: b}.")
    if parameter.type not in ("integer", "number") or parameter.choices:
        raise InvalidInput(field, "it cannot take a range. List its values.")
    number = parameter.model_copy(update={"nullable": False})
    bounds = Range.model_validate(
        {key: number.parse(form[key], f"{field}.{key}") for key in ("min", "max")}
        | {"log": FLAG.parse(form.get("log", "false"), f"{field}.log")}
    )
    if bounds.min >= bounds.max:
        fix = "Swap them." if bounds.min > bounds.max else "Give it as a single value."
        raise InvalidInput(field, f"min ({bounds.min}) must be below max ({bounds.max}). {fix}")
    if bounds.max - bounds.min > 1e150:
        raise InvalidInput(field, "the range is wider than 1e150. Narrow it.")
    if bounds.log and bounds.min <= parameter.log_origin:
        raise InvalidInput(
            field,
            f"a log range must lie above {parameter.log_origin:g}. Raise min, or remove log.",
        )
    return bounds


def _check_method(method: str, trials: int | None, swept: Mapping[str, Axis]) -> None:
    *first, last = (
        name for name, each in METHODS.items() if each.is_sampled and not each.has_layout
    )
    sampled = f"{', '.join(first)} or {last}"
    if METHODS[method].is_sampled:
        if trials is None:
            raise InvalidInput("trials", f"{method} needs a number of trials, as in 'trials: 40'.")
        if not swept:
            raise InvalidInput("parameters", f"{method} needs a list or a range to sample from.")
        return
    for name, axis in swept.items():
        if isinstance(axis, Range):
            raise InvalidInput(
                f"parameters.{name}",
                f"{method} cannot sample a range. List the values, or set method to {sampled}.",
            )
    if trials is not None:
        raise InvalidInput(
            "trials", f"{method} trains all its points. Remove trials, or set method to {sampled}."
        )


def parse_max_runs(request: Branch) -> int | None:
    """Of a request to settle a sweep."""
    most: int | None = _value(branch(request, "settle", ("max_runs",)), "max_runs", TRIALS, None)
    return most


def _first_seeds(tree: Tree) -> tuple[list[int], bool]:
    """The seeds to start with, and whether they end in `auto`."""
    *first, last = tree if isinstance(tree, list) and tree else [tree]
    if not isinstance(last, str) or canonical(last) != budgets.AUTO:
        return parse_seeds(tree), False
    return parse_seeds(first) if first else [*budgets.FIRST_SEEDS], True


def parse_seeds(tree: Tree) -> list[int]:
    if isinstance(tree, str) and tree[:1].isalpha():
        problem = f"expected a number, a list or {budgets.AUTO}, not {quoted(tree)}."
        raise InvalidInput("seeds", problem)
    if not isinstance(tree, list):
        return list(range(1, int(SEED_COUNT.parse(tree, "seeds") or 1) + 1))
    if len(tree) > limits.SEEDS:
        raise InvalidInput("seeds", f"give at most {limits.SEEDS} seeds.")
    return [int(seed or 0) for seed in _values(tree, ONE_SEED, "seeds")]


def _single_values(tree: Tree, field: str, workload: WorkloadSchema) -> Params:
    return {
        name: workload.parameters[name].parse(raw, f"{field}.{name}")
        for name, raw in branch(tree, field, workload.parameters).items()
    }


def _variants(tree: Tree, workload: WorkloadSchema, swept: Mapping[str, Axis]) -> dict[str, Params]:
    if not branch(tree, "variants") or not isinstance(tree, dict):
        return {}
    if VARIANT in workload.parameters:
        raise InvalidInput("variants", f"{workload.name} has a parameter {VARIANT}. Rename it.")
    variants = {}
    for name, changes in tree.items():
        field = f"variants.{parse_text(name, 'variants')}"
        variants[name] = _single_values(changes, field, workload)
        for changed in variants[name]:
            if changed in swept or hooks_of(workload.name).labels.twins.get(changed) in swept:
                raise InvalidInput(f"{field}.{changed}", "it is swept too. Set it in one place.")
    return variants


def _baseline(tree: Tree, method: str, workload: WorkloadSchema, fixed: Params) -> Params:
    baseline = _single_values(tree, "baseline", workload)
    if baseline and not METHODS[method].has_baseline:
        raise InvalidInput("baseline", "only one_at_a_time has one. Remove it, or set that method.")
    for name, value in baseline.items():
        if fixed.get(name, value) != value:
            raise InvalidInput(
                f"baseline.{name}", f"parameters.{name} fixes it at {fixed[name]}. Remove one."
            )
    return baseline


def _with_whole_baseline(spec: Spec) -> Spec:
    known = spec.workload.parameters
    labels: list[Params] = [{VARIANT: name} for name in spec.variants]
    moved = [name for name in spec.swept if name in known]
    try:
        resolved = [spec.resolve(label | spec.baseline) for label in labels or [{}]]
    except Infeasible as error:
        raise InvalidInput("baseline", f"it cannot be trained. {error}") from None
    # Where variants have different defaults, None holds each at its own.
    held = {name: {params.get(name) for params in resolved} for name in moved}
    baseline = {name: values.pop() if len(values) == 1 else None for name, values in held.items()}
    return spec.model_copy(update={"baseline": baseline})


def _named(tree: Tree, field: str, keys: tuple[str, ...]) -> Branch:
    """A mapping that can also be given as just its name."""
    is_name = isinstance(tree, str) and tree not in ("", "null")
    return branch({"name": tree} if is_name else tree, field, keys)


def _pruner(tree: Tree, method: str) -> Pruner | None:
    form = _named(tree, "pruner", ("name", "after"))
    if not form or (name := PRUNER.parse(form.get("name", ""), "pruner")) == "none":
        return None
    if method not in (prunable := [name for name, each in METHODS.items() if each.is_prunable]):
        raise InvalidInput(
            "pruner", f"{method} needs every result. Remove it, or use {', '.join(prunable)}."
        )
    after = SHARE.parse(form["after"], "pruner.after") if "after" in form else None
    return Pruner.model_validate({"name": name, "after": after})


def _metric(tree: Tree, workload: WorkloadSchema, steers: bool) -> Metric:
    form = _named(tree, "metric", ("name", "goal", "summary"))
    default = (steers and workload.search_metric) or workload.metric
    name = metric_name(form["name"], workload, "metric.name") if form.get("name") else default
    field = "metric.goal"
    goal = GOAL.parse(form["goal"], field) if "goal" in form else goal_of(name, workload, field)
    summary = SUMMARY.parse(form.get("summary", "last"), "metric.summary")
    return Metric.model_validate({"name": name, "goal": goal, "summary": summary})
