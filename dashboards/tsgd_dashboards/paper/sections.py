"""The paper page's content: each experiment, with the sweep that stands for it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tsgd_dashboards import answers, phrases, tables
from tsgd_dashboards.paper.reproduction import assess, differences
from tsgd_dashboards.tables import Table
from tsgd_sweep.analysis.results import Results, RunResult
from tsgd_sweep.analysis.seeds import estimate
from tsgd_sweep.contract.labels import MISSING, share_text
from tsgd_sweep.contract.metrics import Metric, Summary
from tsgd_sweep.contract.parameters import Value
from tsgd_sweep.planning.presets import preset_design
from tsgd_sweep.workloads.image.experiments import EXPERIMENTS, LOSS, OPTIMIZERS, Experiment
from tsgd_sweep.workloads.image.hooks import IMAGE_HOOKS
from tsgd_sweep.workloads.image.transition import PAPER_STEPS, transition_table

LABELS = IMAGE_HOOKS.labels


@dataclass(frozen=True)
class Section:
    preset: str
    sweep_id: int | None = None
    results: Results | None = None

    @property
    def experiment(self) -> Experiment:
        return EXPERIMENTS[self.preset]

    @property
    def full_runs(self) -> int:
        return preset_design(self.preset).runs

    def figure(self, metric: str) -> str:
        return metric + (f"_by_{self.experiment.parameter}" if self.experiment.parameter else "")

    def differences(self) -> list[str]:
        """How the sweep differs from the paper's experiment. Empty if it is the same."""
        found = differences(self.results, self.preset) if self.results else {}

        def listed(name: str, values: Sequence[Value]) -> str:
            return ", ".join(LABELS.value(name, value) for value in values[:8]) or "none"

        return [
            f"{LABELS.name(name)} {listed(name, ours)} in place of {listed(name, theirs)}"
            for name, (ours, theirs) in found.items()
        ]

    def claims(self) -> list[tuple[str, str, str]]:
        """Each claim, how it stands, and why."""
        rows, parameter = [], str(self.experiment.parameter)
        for claim in self.experiment.claims:
            if self.results is None:
                rows.append((claim.text, "open", "No runs yet."))
                continue
            standing, found = assess(self.results, parameter, claim)
            verdict = found.parameters[parameter].verdict.capitalize()
            rows.append((claim.text, standing, f"{verdict}. {answers.finding(found, parameter)}"))
        return rows

    def table(self) -> Table | None:
        if self.experiment.printed:
            return self._beside_printed()
        if self.experiment.table is None:
            return None
        if self.results:
            return tables.levels(self.results, "transition")
        rows = [
            [share_text(point.transition), f"{point.step:,}", f"{point.gamma:.8f}"]
            for point in transition_table(PAPER_STEPS)
        ]
        note = f"For {PAPER_STEPS:,} steps. The paper cuts γ off after six decimals."
        return Table(tables.TABLE_6, ["Transition", "Step", "γ"], rows, note)

    def _beside_printed(self) -> Table:
        rows = []
        for measure, printed in self.experiment.printed.items():
            texts = (LABELS.result(value, measure) for value in printed)
            rows.append([phrases.metric(measure), "printed", *texts])
            for summary in ("best", "last") if self.results else ():
                rows.append(
                    ["", f"ours, {summary}", *(self._ours(n, measure, summary) for n in OPTIMIZERS)]
                )
        note = (
            "The paper prints one seed’s best value over training. "
            "Ours are means over seeds ± their 95% t interval."
        )
        return Table(f"Table {self.experiment.table}", ["Measure", "", *OPTIMIZERS], rows, note)

    def _ours(self, variant: str, measure: str, summary: Summary) -> str:
        results = self.results
        assert results is not None
        metric = Metric(
            name=measure, goal="minimize" if measure == LOSS else "maximize", summary=summary
        )

        def value_of(run: RunResult) -> float | None:
            return metric.value_of(results.history(run))

        trial = next((t for t in results.trials if t.point.get("variant") == variant), None)
        if trial is None:
            return MISSING
        value, seeds = tables.measured(estimate(trial, value_of), results, measure)
        return value if seeds.isdecimal() or value == MISSING else f"{value} ({seeds})"


def section_for(preset: str, candidates: Iterable[tuple[int, Results]]) -> Section:
    """Picks the newest sweep at full size, or else the newest. It must vary the same parameter."""
    parameter, newest = EXPERIMENTS[preset].parameter, Section(preset)
    for sweep_id, results in candidates:
        if [*results.spec.swept] == ([parameter] if parameter else []):
            if not differences(results, preset):
                return Section(preset, sweep_id, results)
            newest = newest if newest.results else Section(preset, sweep_id, results)
    return newest
