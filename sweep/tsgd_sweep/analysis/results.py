"""A sweep's trials and runs, as the analyses take them."""

import functools
import statistics
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from cachetools import LRUCache

from tsgd_sweep.contract.labels import Labels
from tsgd_sweep.contract.metrics import Metric, Question, Record
from tsgd_sweep.contract.parameters import Params
from tsgd_sweep.contract.views import RunState, T
from tsgd_sweep.errors import InvalidInput, quoted, suggest
from tsgd_sweep.planning.pins import Pins
from tsgd_sweep.planning.questions import asking
from tsgd_sweep.planning.spec import Judgement, Spec


@dataclass(frozen=True, slots=True)
class RunResult:
    id: int
    seed: int
    state: RunState
    value: float | None
    test_value: float | None = None


@dataclass(frozen=True, slots=True)
class TrialResult:
    number: int
    point: Params
    params: Params
    runs: Sequence[RunResult]

    @property
    def value(self) -> float | None:
        """The mean of its complete runs. A trial that diverged or was pruned has none: the mean
        of the seeds that survived would flatter it."""
        values = [run.value for run in self.runs if run.value is not None]
        stopped = any(run.state in ("diverged", "pruned") for run in self.runs)
        if stopped or not values:
            return None
        return values[0] if len(values) == 1 else statistics.mean(values)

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
    # By any metric, for the id of each complete run that reported it.
    judgements: Callable[[Metric], Mapping[int, Judgement]] = lambda _: {}
    held: Params = field(default_factory=dict)  # The values that a reader has asked to hold.
    _derived: dict[Hashable, Any] = field(default_factory=dict, init=False)
    _asked: LRUCache[Hashable, "Results"] = field(default_factory=lambda: LRUCache(8), init=False)
    _asking: threading.Lock = field(default_factory=threading.Lock, init=False)

    @functools.cached_property
    def labels(self) -> Labels:
        return self.spec.labels

    @functools.cached_property
    def most_seeds(self) -> int:
        """That any trial has, ended or not."""
        return max((len(trial.runs) for trial in self.trials), default=len(self.spec.seeds))

    def derived(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Computed once for these results, which stand until a run changes its state."""
        if key not in self._derived:
            self._derived[key] = compute()
        found: T = self._derived[key]
        return found

    def asked(self, question: Question, held: Params | None = None) -> "Results":
        """The same runs, judged in another way."""
        spec, held = asking(self.spec, question), held or {}
        if spec.aim == self.spec.aim and held == self.held:
            return self
        with self._asking:
            if (key := (spec.aim, *held.items())) not in self._asked:
                same = spec.metric == self.spec.metric
                trials = self.trials if same else self._judged_by(spec.metric)
                self._asked[key] = replace(self, spec=spec, trials=trials, held=held)
            return self._asked[key]

    def _judged_by(self, metric: Metric) -> list[TrialResult]:
        found = self.judgements(metric)
        runs = (run for trial in self.trials for run in trial.runs)
        if not found and (first := next((run for run in runs if run.state == "complete"), None)):
            names = dict.fromkeys(name for record in self.history(first) for name in record)
            problem = f"no run has reported {quoted(metric.name)}. {suggest(metric.name, names)}"
            raise InvalidInput("metric", problem)

        def judged(run: RunResult) -> RunResult:
            if run.state != "complete":
                return run
            if run.id not in found:
                return RunResult(run.id, run.seed, "failed", None)
            value, test_value = found[run.id]
            state: RunState = "diverged" if value is None else "complete"
            return RunResult(run.id, run.seed, state, value, test_value)

        return [replace(trial, runs=[*map(judged, trial.runs)]) for trial in self.trials]
