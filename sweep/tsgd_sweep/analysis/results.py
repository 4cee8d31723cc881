"""A sweep's trials and runs, as the analyses take them."""

import functools
import statistics
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tsgd_sweep.contract.labels import Labels
from tsgd_sweep.contract.metrics import Record, Summary
from tsgd_sweep.contract.parameters import Params
from tsgd_sweep.contract.views import Best, RunState, T
from tsgd_sweep.planning.pins import Pins
from tsgd_sweep.planning.spec import Spec


@dataclass(frozen=True, slots=True)
class RunResult:
    id: int
    seed: int
    state: RunState
    value: float | None
    other_value: float | None = None  # Under the summary that the sweep does not use.
    test_value: float | None = None


@dataclass(frozen=True, slots=True)
class TrialResult:
    number: int
    point: Params
    params: Params
    runs: Sequence[RunResult]

    @property
    def value(self) -> float | None:
        """The mean over its seeds, once all are complete."""
        values = [run.value for run in self.runs if run.value is not None]
        return statistics.mean(values) if len(values) == len(self.runs) else None

    @property
    def best(self) -> Best:
        """As the best trial is reported: with its means over the seeds that have a value."""
        values = [run.value for run in self.runs if run.value is not None]
        tested = [run.test_value for run in self.runs if run.test_value is not None]
        mean, test_mean = statistics.mean(values), statistics.mean(tested) if tested else None
        return Best(trial=self.number, params=self.params, value=mean, test_value=test_mean)

    @property
    def diverged(self) -> int:
        return sum(run.state == "diverged" for run in self.runs)


@dataclass(frozen=True)
class Results:
    spec: Spec
    trials: Sequence[TrialResult]
    # Curves are large, and a figure draws few of them: each is read when asked for.
    history: Callable[[RunResult], Sequence[Record]]
    final: bool = True
    pins: Pins = field(default_factory=Pins)
    _derived: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @functools.cached_property
    def labels(self) -> Labels:
        return self.spec.labels

    def derived(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Computed once for these results, which stand until a run changes its state."""
        if key not in self._derived:
            self._derived[key] = compute()
        found: T = self._derived[key]
        return found

    def summarised(self, summary: Summary | None) -> "Results":
        """The same runs, judged by their last or by their best record."""
        if summary in (None, self.spec.metric.summary):
            return self

        def swap(trial: TrialResult) -> TrialResult:
            runs = [
                replace(run, value=run.other_value, other_value=run.value, test_value=None)
                for run in trial.runs
            ]
            return replace(trial, runs=runs)

        metric = self.spec.metric.model_copy(update={"summary": summary})
        spec = self.spec.model_copy(update={"metric": metric})
        return self.derived(
            "other summary", lambda: replace(self, spec=spec, trials=[*map(swap, self.trials)])
        )
