"""The paper page's content: each experiment, with the sweep that stands for it."""

from collections.abc import Iterable
from dataclasses import dataclass

from tsgd_dashboards import answers, labels, tables
from tsgd_dashboards.tables import Table
from tsgd_sweep.analysis.reproduction import assess, differences
from tsgd_sweep.analysis.results import Results, RunResult
from tsgd_sweep.analysis.seeds import estimate
from tsgd_sweep.paper import EXPERIMENTS, LOSS, OPTIMIZERS, Experiment
from tsgd_sweep.presets import preset_design
from tsgd_sweep.transition import PAPER_STEPS, transition_table
from tsgd_sweep.views import Metric, Summary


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
        """Empty only for a sweep that is the experiment at full size."""
        found = differences(self.results, self.preset) if self.results else {}

        def listed(name: str, values: Iterable[object]) -> str:
            return ", ".join([labels.value(name, value) for value in values][:8]) or "none"  # type: ignore[arg-type]

        return [
            f"{labels.name(name)} {listed(name, ours)} in place of {listed(name, theirs)}"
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
            [labels.share(point.transition), f"{point.step:,}", f"{point.gamma:.8f}"]
            for point in transition_table(PAPER_STEPS)
        ]
        note = f"For {PAPER_STEPS:,} steps. The paper cuts γ off after six decimals."
        return Table(tables.TABLE_6, ["Transition", "Step", "γ"], rows, note)

    def _beside_printed(self) -> Table:
        rows = []
        for measure, printed in self.experiment.printed.items():
            rows.append(
                [labels.metric(measure), "printed", *(labels.result(v, measure) for v in printed)]
            )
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
            return labels.MISSING
        value, seeds = tables.measured(estimate(trial, value_of), measure)
        return value if seeds.isdecimal() or value == labels.MISSING else f"{value} ({seeds})"


def section_for(preset: str, candidates: Iterable[tuple[int, Results]]) -> Section:
    """The newest at full size, or else the newest. It must vary what the experiment varies."""
    parameter, newest = EXPERIMENTS[preset].parameter, Section(preset)
    for sweep_id, results in candidates:
        if [*results.spec.swept] == ([parameter] if parameter else []):
            if not differences(results, preset):
                return Section(preset, sweep_id, results)
            newest = newest if newest.results else Section(preset, sweep_id, results)
    return newest
