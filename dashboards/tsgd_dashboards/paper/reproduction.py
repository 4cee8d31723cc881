"""A sweep beside the paper: how it differs from the experiment, and what it says of the claims."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

from tsgd_sweep.analysis.results import Results
from tsgd_sweep.analysis.sensitivity import sensitivity
from tsgd_sweep.contract.findings import Sensitivity
from tsgd_sweep.contract.parameters import Params, Value
from tsgd_sweep.planning.presets import preset_design
from tsgd_sweep.workloads.image.experiments import PaperClaim

Standing = Literal["supported", "contradicted", "open"]
DERIVED = ("steps", "gamma", "variant", "precision")


def differences(results: Results, experiment: str) -> dict[str, tuple[list[Value], list[Value]]]:
    """For each setting that is not the experiment's, this sweep's values and the experiment's."""
    design = preset_design(experiment)
    ours = [trial.params for trial in results.trials]
    theirs = [configuration.params for configuration in design.configurations]
    names = [
        name for name in dict.fromkeys(n for p in theirs + ours for n in p) if name not in DERIVED
    ]

    def values(trials: Iterable[Params], name: str) -> list[Value]:
        return list(dict.fromkeys(params[name] for params in trials if name in params))

    found = {
        name: (values(ours, name), values(theirs, name))
        for name in names
        if set(values(ours, name)) != set(values(theirs, name))
    }
    for name, standard in design.spec.datasets.items():
        used = results.spec.datasets.get(name, standard)
        if not used.is_sized_like(standard):
            found["data"] = (
                [f"{used.train} + {used.test} images"],
                [f"{standard.train} + {standard.test}"],
            )

    def combinations(trials: Iterable[Params]) -> set[tuple[Value, ...]]:
        return {
            tuple(p.get(name) for name in [*names, "variant"] if name not in found) for p in trials
        }

    if combinations(ours) != combinations(theirs):
        found["trials"] = (["other combinations"], ["the preset's"])
    return found


def assess(results: Results, parameter: str, claim: PaperClaim) -> tuple[Standing, Sensitivity]:
    """The verdict on the values that the claim is about."""
    wanted: Sequence[float] = claim.values

    def concerned(value: Value) -> bool:
        return not wanted or any(math.isclose(float(value or 0), each) for each in wanted)

    def subset() -> Results:
        trials = [trial for trial in results.trials if concerned(trial.point[parameter])]
        listed = {parameter: list(dict.fromkeys(trial.point[parameter] for trial in trials))}
        spec = results.spec.model_copy(
            update={"swept": results.spec.swept | listed, "method": "grid"}
        )
        return replace(results, spec=spec, trials=trials)

    found = sensitivity(results.derived(claim, subset))
    effect = found.parameters[parameter]
    # An effect among some of the values refutes "little difference". Its absence proves nothing.
    partial = len(effect.levels) < len(wanted) and effect.verdict == "insensitive"
    if effect.verdict == "inconclusive" or partial:
        return "open", found
    if claim.better is None:
        holds = effect.verdict == "insensitive"
    else:
        holds = effect.verdict == "sensitive" and effect.better == claim.better
    return "supported" if holds else "contradicted", found
