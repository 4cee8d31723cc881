"""A sweep's findings in plain words, for the page, the report and the terminal."""

import itertools
import math
from collections.abc import Collection, Sequence

from tsgd_dashboards import phrases
from tsgd_sweep.contract.findings import Effect, Level, Sensitivity, SolverChoice, Span, Standing
from tsgd_sweep.contract.labels import MISSING
from tsgd_sweep.contract.metrics import Aim
from tsgd_sweep.contract.parameters import Value
from tsgd_sweep.planning.methods import METHODS

REASONS = {
    "borderline": "That is about as much as the tolerance, so more runs would hardly help.",
    "divergence": "Runs {were} at some values and never at others, which chance does not explain.",
    "some_diverged": "Some runs {were}, so it cannot be called harmless.",
    "one_seed": "With one seed, this cannot be told from noise.",
    "incomplete": "Some of its values lack the results to compare.",
    "one_value": "Only one value was tried.",
    "descriptive": "That only describes these trials: confirm it with one_at_a_time.",
}
# The upper bound leaves out the values that have no mean.
SCOPES = {
    "some_diverged": " among the other values",
    "incomplete": " among the values with results",
}
STANDINGS: dict[Standing, str] = {
    "good": "Shown to be within the tolerance of the best",
    "worse": "Shown to be worse",
    "open": "Open",
}
MOST_LISTED = 8


def extent(found: Sensitivity) -> str:
    """How many seeds the answer rests on."""
    fewest = f"{found.seeds} to " if found.seeds < found.most_seeds else ""
    return f"{fewest}{phrases.count(found.most_seeds, 'seed')}{'' if found.final else ' so far'}"


def size(found: Sensitivity, effect: Effect) -> str:
    """What is known of the size of the effect, or nothing."""
    metric = found.metric.name
    low = effect.at_least and found.labels.change(effect.at_least, metric, "down")
    if effect.at_most is None or effect.verdict == "sensitive":
        return f"at least {low}" if low else ""
    high = f"{found.labels.change(effect.at_most, metric, 'up')}{SCOPES.get(effect.basis, '')}"
    if low and effect.verdict != "insensitive":
        return f"between {low.split()[0]} and {high}"
    return f"at most {high}"


def bound(found: Sensitivity, name: str) -> str:
    """The sentence that leads a parameter's answer."""
    effect, metric = found.parameters[name], phrases.metric_in_sentence(found.metric.name)
    if not (amount := size(found, effect)) or effect.basis == "divergence":
        return ""
    if METHODS[found.method].shares == "sobol":
        return f"Drawing it anew typically changes {metric} by {amount}."
    return f"Changes {metric} by {amount}."


def explanation(found: Sensitivity, name: str) -> str:
    effect, words = found.parameters[name], []
    if effect.basis == "difference" and effect.verdict == "inconclusive":
        words.append("The effect may be within the tolerance or beyond it.")
        if has_standings(found) and effect.at_most is None:
            words.append("An upper bound needs three seeds at every value.")
    if effect.effect is not None:
        words.append(_seen(found, name, effect.effect))
    reason = REASONS.get(effect.basis, "").format(were=_diverged(found))
    if effect.basis == "one_seed" and found.identical_seeds:
        reason = "With identical seeds, this cannot be told from noise."
    words.insert(0 if effect.basis in ("borderline", "divergence") else len(words), reason)
    if effect.more_runs:
        words.append(f"Settling it takes {runs_to_settle(found, effect.more_runs)}.")
    elif effect.basis == "difference" and not effect.settled and METHODS[found.method].is_sampled:
        words.append("More trials would narrow it.")
    return " ".join(filter(None, words))


def runs_to_settle(found: Sensitivity, runs: int) -> str:
    """One seed says nothing of the noise, so only the first further runs are known."""
    return f"{'about' if found.most_seeds > 1 else 'at least'} {phrases.count(runs, 'more run')}"


def finding(found: Sensitivity, name: str) -> str:
    return f"{bound(found, name)} {explanation(found, name)}".strip()


def _seen(found: Sensitivity, name: str, gap: float) -> str:
    effect, labels = found.parameters[name], found.labels
    amount = labels.change(gap, found.metric.name)
    if METHODS[found.method].shares == "sobol":
        return f"The typical change seen is {amount}."
    if not gap:
        return "No gap was seen."
    # A bin of a sampled range is named by its middle value.
    about = "about " if effect.is_binned else ""
    better, worse = (labels.value(name, end, digits=3) for end in (effect.better, effect.worse))
    where = f", at {labels.settings(effect.where, effect.where)}" if effect.where else ""
    return f"The largest gap seen is {amount}, with {about}{better} ahead of {about}{worse}{where}."


def _diverged(found: Sensitivity) -> str:
    return "diverged" if found.diverged_as == "diverged" else f"were {found.diverged_as}"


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


def has_standings(found: Sensitivity) -> bool:
    """Whether its values can be shown to be good or worse."""
    return found.most_seeds > 1 and not (found.identical_seeds or METHODS[found.method].is_sampled)


def by_standing(effect: Effect) -> dict[Standing, list[Level]]:
    found = {each: [at for at in effect.levels if at.standing == each] for each in STANDINGS}
    return {standing: levels for standing, levels in found.items() if levels}


def listed(found: Sensitivity, name: str, chosen: Collection[Value]) -> str:
    """Some of a parameter's values. Three or more neighbouring numbers are written as a range."""
    effect, spans = found.parameters[name], list[Span]()
    every = chosen if effect.is_binned else [level.value for level in effect.levels]
    for is_chosen, run in itertools.groupby(every, set(chosen).__contains__):
        values = list(run) if is_chosen else []
        is_range = len(values) > 2 and all(type(value) in (int, float) for value in values)
        is_range &= not effect.is_binned
        spans += [(values[0], values[-1])] if is_range else [(value, value) for value in values]
    return _spans(found, name, spans)


def _spans(found: Sensitivity, name: str, spans: Sequence[Span]) -> str:
    texts = [
        " to ".join(dict.fromkeys(found.labels.value(name, end, digits=3) for end in span))
        for span in spans
    ]
    return ", ".join([*texts[:MOST_LISTED], *["…"] * (len(texts) > MOST_LISTED)]) or MISSING


def near_best(found: Sensitivity, name: str) -> str:
    effect = found.parameters[name]
    if effect.near_best_ranges:
        return _spans(found, name, effect.near_best_ranges)
    return listed(found, name, effect.near_best)


def remarks(found: Sensitivity, name: str, with_values: bool = True) -> str:
    effect, words = found.parameters[name], []
    if with_values and has_standings(found):
        for standing, levels in by_standing(effect).items():
            words.append(
                f"{STANDINGS[standing]}: {listed(found, name, [at.value for at in levels])}."
            )
    elif with_values and effect.near_best:
        words.append(
            f"The trials that came within the tolerance of the best have {near_best(found, name)}."
        )
    if effect.edge:
        words.append(f"The best value is at the {effect.edge} end of those tried: look beyond it.")
    bad = [] if effect.is_binned else [level for level in effect.levels if level.diverged]
    where = _spans(found, name, effect.diverged_ranges) if effect.diverged_ranges else ""
    # Where every value has some, another parameter is to blame.
    if 0 < len(bad) < len(effect.levels):
        each = [
            f"{b.diverged} of {b.n} at {found.labels.value(name, b.value, digits=3)}" for b in bad
        ]
        where = ", ".join([*each[:4], *["…"] * (len(each) > 4)])
    if where:
        words.append(f"{found.diverged_as.capitalize()}: {where}.")
    return " ".join(words)


def cautions(found: Sensitivity) -> list[str]:
    """What makes the runs less comparable, or less independent, than they look."""
    lines = [_asked(found, found.planned)] if found.planned else []
    if found.held:
        lines.append(
            f"Holding {found.labels.settings(found.held, found.held)}: each parameter is compared "
            "only where the others have these values. The best trial is that of the whole sweep."
        )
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


def _asked(found: Sensitivity, planned: Aim) -> str:
    metric = planned.metric
    was = f"the {metric.summary} {phrases.metric_in_sentence(metric.name)}"
    if metric.name == found.metric.name and metric.goal != found.metric.goal:
        was += f" (to {metric.goal})"
    tolerance = "the default tolerance"
    if planned.tolerance is not None:
        tolerance = f"a tolerance of {found.labels.change(planned.tolerance, metric.name)}"
    return (
        f"The question has been changed. The sweep was planned with {was} and {tolerance}. "
        "Say so if you report this answer."
    )


def overall(found: Sensitivity, swept: list[str]) -> list[str]:
    """The best configuration; then the noise, the tolerance and divergence."""
    metric, lines = found.metric.name, []
    if found.best:
        where = f": {found.labels.settings(swept, found.best.params)}" if swept else ""
        value = found.labels.result(found.best.value, metric, found.seed_noise)
        line = f"Best is trial {found.best.trial} with {value}{where}."
        if found.best.test_value is not None:
            tested = found.labels.result(found.best.test_value, metric, found.seed_noise)
            line += f" On the test set, which played no part in the choice, it has {tested}."
        if found.seeds < found.most_seeds:
            line += " Trials are ranked on the seeds that they share, not by their own means."
        if found.tied:
            some = ", ".join(map(str, found.tied[:8])) + (", …" if found.tied[8:] else "")
            line += (
                f" {phrases.count(len(found.tied), 'other')} cannot be told from the best ({some})."
            )
        elif found.seed_noise is not None and found.compared > 1:
            line += " The other trials with a mean are shown to be behind it."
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
        share, were = found.diverged / found.runs, _diverged(found)
        line += f" {found.diverged} of {found.runs} runs {were} ({share:.0%})."
    cleared = (each for each in found.parameters.values() if each.verdict == "insensitive")
    runs = min((level.n for each in cleared for level in each.levels), default=0)
    if fewest := min(runs, found.most_seeds):  # In a grid, a value has several runs of each seed.
        rate = math.ceil(100 * (1 - 0.05 ** (1 / fewest)))
        line += f" With {fewest} seeds at a value, divergence in under {rate}% of its runs"
        line += " can go unseen."
    return lines + ([line.strip()] if line else [])
