"""Tables, as rows of plain text that the page, Markdown and LaTeX all set."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tsgd_dashboards import answers, phrases
from tsgd_sweep.analysis.results import Results, TrialResult
from tsgd_sweep.analysis.seeds import Estimate, estimate
from tsgd_sweep.analysis.sensitivity import sensitivity
from tsgd_sweep.analysis.slices import Slice, slice_along
from tsgd_sweep.contract.labels import MISSING, share_text
from tsgd_sweep.errors import NotFound, quoted
from tsgd_sweep.workloads.image.transition import (
    PAPER_STEPS,
    gamma_for,
    transition_point,
    transition_table,
)

TABLE_6 = "Table 6: the transition and γ"
MOST_ROWS = 50
# The paper's printed γ, at its true 78,200 steps, lie within this of the table's transitions.
SAME_ROW = 0.04


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str


def verdicts(results: Results) -> Table:
    found = sensitivity(results)
    columns = [*answers.STANDINGS] if answers.has_standings(found) else []
    rows = []
    for name, effect in found.parameters.items():
        levels = answers.by_standing(effect)
        values = [
            answers.listed(found, name, [at.value for at in levels.get(c, ())]) for c in columns
        ]
        seen = (
            MISSING
            if effect.effect is None
            else found.labels.change(effect.effect, found.metric.name)
        )
        verdict = effect.verdict + (" (borderline)" if effect.basis == "borderline" else "")
        size = answers.size(found, effect) or MISSING
        rows.append(
            [
                found.labels.name(name),
                verdict,
                size,
                seen,
                *(values or [answers.near_best(found, name)]),
            ]
        )
    header = [
        "Parameter",
        "Verdict",
        "Effect",
        "Seen",
        *([*map(str.capitalize, columns)] or ["Near the best"]),
    ]
    note = " ".join([*answers.cautions(found), *answers.overall(found, list(found.parameters))])
    return Table("Does it matter?", header, rows, f"{phrases.summary(found.metric)}. {note}")


def comparison(sweeps: Mapping[int, Results]) -> Table:
    rows = []
    for sweep_id, results in sweeps.items():
        spec, found = results.spec, sensitivity(results)
        best = results.trials[found.best.trial] if found.best else None
        each = (
            f"{spec.labels.name(name)} {effect.verdict}"
            for name, effect in found.parameters.items()
        )
        rows.append(
            [
                f"{sweep_id} {spec.name}",
                spec.labels.settings(spec.fixed, spec.fixed),
                spec.labels.settings(spec.swept, best.params) if best else MISSING,
                phrases.summary(spec.metric),
                *(measured(estimate(best), results) if best else [MISSING] * 2),
                ", ".join(each),
            ]
        )
    header = ["Sweep", "Fixed", "Best at", "Metric", "Result", "Seeds", "Verdicts"]
    note = "Means over seeds ± their 95% t interval. The best of many trials is flattered by luck."
    return Table("Each sweep’s best trial", header, rows, note)


def levels(results: Results, parameter: str) -> Table:
    spec = results.spec
    if parameter not in spec.swept:
        raise NotFound(f"This sweep does not vary {quoted(parameter)}.")
    along = slice_along(results, parameter)
    sampled = spec.strategy.is_sampled
    trials = along.lines if sampled or len(along.trials) > MOST_ROWS else along.trials
    columns = [phrases.metric(spec.metric.name), "Seeds"]
    note = _note(results, along, len(trials))
    if parameter in results.labels.twins and trials:
        header = ["Transition", "Step", "γ", f"γ at {PAPER_STEPS:,}", *columns]
        rows = _transition_rows(results, trials, complete_table=not sampled)
        return Table(TABLE_6, header, rows, note)
    level = results.labels.level
    rows = [[level(parameter, each.params), *measured(estimate(each), results)] for each in trials]
    name = results.labels.name(parameter)
    return Table(f"Results by {name}", [name, *columns], rows, note)


def _transition_rows(
    results: Results, trials: Sequence[TrialResult], complete_table: bool
) -> list[list[str]]:
    params: list[dict[str, Any]] = [trial.params for trial in trials]
    found = [transition_point(each["steps"], gamma=each["gamma"]) for each in params]
    points = [(at, measured(estimate(t), results)) for at, t in zip(found, trials, strict=True)]
    swept = [point.transition or math.inf for point, _ in points]
    points += [
        (point, ["not swept", ""])
        for point in transition_table(params[0]["steps"])
        if complete_table
        and not any(math.isclose(point.transition or 0, at, rel_tol=SAME_ROW) for at in swept)
    ]
    return [
        [
            share_text(point.transition),
            f"{point.step:,}" if point.transition else MISSING,
            f"{point.gamma:#.9g}",
            f"{gamma_for(point.transition or math.inf, PAPER_STEPS):#.9g}",
            *cells,
        ]
        for point, cells in sorted(points, key=lambda row: row[0].transition or math.inf)
    ]


def measured(row: Estimate, results: Results, metric: str = "") -> list[str]:
    """The result with its interval, and how many seeds it rests on."""
    if row.diverged:
        return [results.spec.workload.diverged_as, f"{row.diverged} of {row.seeds}"]
    labels, metric = results.labels, metric or results.spec.metric.name
    value, interval = labels.result(row.mean, metric, row.margin), row.interval(labels.kind(metric))
    if (
        row.margin
        and interval
        and math.isclose(interval[1] - interval[0], 2 * row.margin, rel_tol=1e-3)
    ):
        value += (
            f" ± {row.margin * 100:.2f}"
            if value.endswith("%")
            else f" ± {labels.result(row.margin, '', row.margin)}"
        )
    elif interval:  # It is cut off where the metric cannot go.
        value += f" ({' to '.join(labels.result(end, metric, row.margin) for end in interval)})"
    done = len(row.values)
    return [value, str(done) if done == row.seeds else f"{done} of {row.seeds}"]


def _note(results: Results, along: Slice, shown: int) -> str:
    spec = results.spec
    how = "the mean over seeds ± its 95% t interval" if results.most_seeds > 1 else "from one seed"
    note = f"Each run’s {spec.metric.summary} value: {how}."
    if shown < len(along.trials):
        note += f" {shown} of {len(along.trials):,} trials are shown."
    if along.held:
        note += f" At {results.labels.settings(along.held, along.held)}."
    elif len(spec.swept) > 1:
        note += " The other parameters differ from row to row."
    return note
