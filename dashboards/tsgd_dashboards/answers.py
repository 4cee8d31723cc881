"""A sweep's findings in plain words, for the page, the report and the terminal."""

import math

from tsgd_dashboards import phrases
from tsgd_sweep.contract.findings import Effect, Sensitivity, SolverChoice
from tsgd_sweep.contract.labels import MISSING
from tsgd_sweep.contract.parameters import Value
from tsgd_sweep.planning.methods import METHODS

REASONS = {
    "divergence": "One value {was} with every seed, and another with none.",
    "some_diverged": "Some runs {were}, so it cannot be called harmless.",
    "one_seed": "With one seed, this cannot be told from noise.",
    "incomplete": "Some of its values have no result.",
    "one_value": "Only one value was tried.",
    "descriptive": "That only describes these trials: confirm it with one_at_a_time.",
}
CONCLUSIONS = {
    "sensitive": "That is beyond the tolerance.",
    "insensitive": "Every gap is within the tolerance.",
    "inconclusive": "That may be within the tolerance or beyond it.",
}


def size(found: Sensitivity, effect: Effect) -> str:
    """The effect, with its interval."""
    if effect.effect is None:
        return MISSING
    metric = found.metric.name
    if effect.verdict == "insensitive" and effect.at_most is not None:
        bound = found.labels.change(effect.at_most, metric).split()[0]
        return f"{found.labels.change(effect.effect, metric)} (90% bound {bound})"
    if effect.effect_ci is None:
        return found.labels.change(effect.effect, metric)
    if math.isclose(*effect.effect_ci):
        return f"{found.labels.change(effect.effect, metric)} (the same with every seed)"
    low, high = (found.labels.change(end, metric).split()[0] for end in effect.effect_ci)
    return f"{found.labels.change(effect.effect, metric)} (95% interval {low} to {high})"


def finding(found: Sensitivity, name: str) -> str:
    effect, words = found.parameters[name], []
    if effect.effect is not None and METHODS[found.method].shares == "sobol":
        words.append(f"Drawing it anew typically moves the result by {size(found, effect)}.")
    elif effect.effect is not None:
        better, worse = (
            found.labels.value(name, end, digits=3) for end in (effect.better, effect.worse)
        )
        if METHODS[found.method].is_sampled:
            better, worse = f"about {better}", f"about {worse}"
        where = f" at {found.labels.settings(effect.where, effect.where)}" if effect.where else ""
        words.append(f"The largest gap, {better} over {worse}{where}, is {size(found, effect)}.")
    reason = REASONS.get(effect.basis) or CONCLUSIONS[effect.verdict]
    if effect.basis == "one_seed" and found.identical_seeds:
        reason = "With identical seeds, this cannot be told from noise."
    words.append(reason.format(was=_diverged(found, "was"), were=_diverged(found, "were")))
    if effect.verdict == "inconclusive" and effect.basis in ("difference", "some_diverged"):
        if effect.more_seeds:
            words.append(f"About {phrases.count(effect.more_seeds, 'more seed')} should settle it.")
        elif effect.basis == "difference":
            more = (
                "More trials would narrow it"
                if METHODS[found.method].shares == "sobol"
                else "Even 100 seeds may not settle it"
            )
            words.append(f"{more}.")
    return " ".join(words)


def _diverged(found: Sensitivity, verb: str) -> str:
    return "diverged" if found.diverged_as == "diverged" else f"{verb} {found.diverged_as}"


def solver(found: Sensitivity, choice: SolverChoice) -> tuple[str, str]:
    """A heading that says which solver suits the data, and the figures behind it."""
    primal, dual, metric = choice.primal, choice.dual, found.metric.name
    quicker, slower = sorted((primal, dual), key=lambda each: each.seconds)
    data = f"{choice.dataset} ({choice.rows:,} rows × {choice.features:,} features)"
    ratio = slower.seconds / max(quicker.seconds, 1e-9)
    heading = {
        "score": f"{choice.suits} suits {data}: it scores better.",
        "time": f"{choice.suits} suits {data}: it is {ratio:.1f}× as fast.",
        "neither": f"{primal.solver} and {dual.solver} suit {data} alike.",
    }[choice.basis]
    in_all = " against ".join(phrases.seconds(each.seconds) for each in (quicker, slower))
    at_best = " against ".join(phrases.seconds(each.seconds_at_best) for each in (quicker, slower))
    words = [f"{quicker.solver} takes {in_all}"]
    if choice.settings > 1:
        words[0] += f" over {choice.settings} settings, and is the faster at {quicker.faster_at}"
        best = found.labels.settings(choice.best_at, choice.best_at)
        words.append(f"At the best, {best}, it takes {at_best}")
    scores = " and ".join(found.labels.result(each.score, metric) for each in (quicker, slower))
    words.append(f"Their best results are {scores}")
    words += [
        f"{each.solver} hit its iteration limit at {phrases.count(each.hit_limit_at, 'setting')}"
        for each in (primal, dual)
        if each.hit_limit_at
    ]
    return heading, ". ".join(words) + "."


def near_best(found: Sensitivity, name: str) -> str:
    effect = found.parameters[name]
    good = effect.near_best
    if not good:
        return MISSING
    every: list[Value] = [level.value for level in effect.levels]
    start = every.index(good[0]) if good[0] in every else 0
    unbroken = METHODS[found.method].is_sampled or every[start:][: len(good)] == good
    texts = [found.labels.value(name, value, digits=3) for value in good]
    if len(good) > 2 and unbroken and all(type(value) in (int, float) for value in good):
        return f"{texts[0]} to {texts[-1]}"
    return ", ".join(texts[:8]) + (f" and {len(texts) - 8} more" if texts[8:] else "")


def remarks(found: Sensitivity, name: str) -> str:
    effect, words = found.parameters[name], []
    if effect.near_best:
        words.append(f"Within tolerance of the best: {near_best(found, name)}.")
    if effect.edge:
        words.append(f"The best value is at the {effect.edge} end of those tried: look beyond it.")
    # Where every value has some, another parameter is to blame.
    if 0 < len(bad := [level for level in effect.levels if level.diverged]) < len(effect.levels):
        each = [
            f"{b.diverged} of {b.n} at {found.labels.value(name, b.value, digits=3)}" for b in bad
        ]
        words.append(
            f"{found.diverged_as.capitalize()}: {', '.join(each[:4])}{', …' if each[4:] else ''}."
        )
    return " ".join(words)


def cautions(found: Sensitivity) -> list[str]:
    """What makes the runs less comparable, or less independent, than they look."""
    lines = []
    if found.identical_seeds:
        lines.append(
            f"All {found.seeds} seeds gave identical curves, so they count as one. If the workload "
            "is meant to be random, seed it from run.seed or from an argument named seed."
        )
    if len(found.precisions) > 1:
        lines.append(
            f"Some runs were trained in {' and others in '.join(found.precisions)}. Each run’s "
            "page says which. To compare them in one precision, set precision."
        )
    if found.runs_of_unknown_code:
        lines.append(
            f"{phrases.count(found.runs_of_unknown_code, 'run')} began under tsgd-sweep 0.1.0, "
            "which did not record the plugin’s version. If the plugin has been edited since, run "
            "the sweep again."
        )
    return lines


def overall(found: Sensitivity, swept: list[str]) -> list[str]:
    """The best configuration; then the noise, the tolerance and divergence."""
    metric, lines = found.metric.name, []
    if found.best:
        where = f": {found.labels.settings(swept, found.best.params)}" if swept else ""
        value = found.labels.result(found.best.value, metric)
        line = f"Best is trial {found.best.trial} with {value}{where}."
        if found.best.test_value is not None:
            tested = found.labels.result(found.best.test_value, metric)
            line += f" On the test set, which played no part in the choice, it has {tested}."
        if found.tied:
            some = ", ".join(map(str, found.tied[:8])) + (", …" if found.tied[8:] else "")
            line += f" {phrases.count(len(found.tied), 'other')} cannot be told from it ({some})."
        elif found.seed_noise is not None and found.compared > 1:
            line += " The others compared are clearly behind it."
        if found.compared < found.trials:
            line += f" {found.trials - found.compared:,} of {found.trials:,} trials lack a result."
        lines.append(line)
        lines += [
            f"Always predicting the largest class of {name} scores "
            f"{found.labels.result(score, metric)}."
            for name, score in found.majority.items()
        ]
    noise = "" if found.identical_seeds else "One seed says nothing of noise."
    if found.seed_noise is not None:
        noise = (
            f"Seeds differ by {found.labels.change(found.seed_noise, metric)} (standard deviation)."
        )
    line = (
        f"{noise} The tolerance is {found.labels.change(found.tolerance, metric)}."
        if found.best
        else ""
    )
    if found.diverged:
        share, were = found.diverged / found.runs, _diverged(found, "were")
        line += f" {found.diverged} of {found.runs} runs {were} ({share:.0%})."
    return lines + ([line.strip()] if line else [])


def seeds_to_offer(found: Sensitivity) -> int | None:
    """The fewest further seeds that should settle one of the open verdicts."""
    needs = [effect.more_seeds for effect in found.parameters.values() if effect.more_seeds]
    return min(needs, default=None) if found.final else None
