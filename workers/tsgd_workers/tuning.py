"""Finds how many runs of a model a GPU should train at a time, by measuring as it trains.

It starts with one run, and doubles the number for as long as that raises the steps a second.
"""

import statistics
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter

from tsgd_sweep.contract.protocol import Claim
from tsgd_workers.measurements import Measurements

WINDOW_SECONDS = 2.0
WINDOWS = 3  # Their median counts, so a capture or a checkpoint in one does no harm.
LEAST_GAIN = 1.05  # A smaller one is not worth the memory, or the longer wait for each result.

Rates = dict[int, float]  # Steps a second of all runs together, by their number.


def load_of(claim: Claim, compiled: bool) -> str:
    """Names the kind of load that a run puts on a GPU. Each kind is measured once."""
    params = claim.params
    precision = claim.auto_precision if params["precision"] == "auto" else params["precision"]
    return (
        f"{params['model']} (width {params['width']}, batch {params['batch_size']}, "
        f"{precision}{', compiled' if compiled else ''}) on {params['dataset']}"
    )


@dataclass
class _Trial:
    """The measurement of one number of runs."""

    kind: str
    runs: int
    # By slot, once it has got past its start-up: when it was last heard of, and its steps and
    # seconds in this window.
    heard_at: dict[int, float] = field(default_factory=dict)
    steps: dict[int, float] = field(default_factory=dict)
    seconds: dict[int, float] = field(default_factory=dict)
    rates: list[float] = field(default_factory=list)


class SlotTuner:
    def __init__(self, card: str, most: int, home: Path) -> None:
        self._card, self._most = card, most
        self._file = Measurements(home / "slots.json", TypeAdapter(dict[str, Rates]))
        self._measured = self._file.read()
        self._trial: _Trial | None = None
        self._lock = threading.Lock()

    def slots(self, kind: str) -> int:
        """The best number, or else the next one to measure."""
        rates, runs = self._rates(kind), 1
        while runs in rates and (more := min(2 * runs, self._most)) > runs:
            if more in rates and rates[more] < LEAST_GAIN * rates[runs]:
                break
            runs = more
        return runs

    def explanation(self, kind: str) -> str:
        rates, runs = self._rates(kind), self.slots(kind)
        measured = ", ".join(f"{rate:,.0f} with {count}" for count, rate in sorted(rates.items()))
        choice = f"{runs} at a time" if self._is_settled(kind) else f"trying {runs} at a time"
        return f"{kind}: {choice}." + (f" Steps a second: {measured}." if rates else "")

    def observe(self, slot: int, steps: float, running: Mapping[int, str], now: float) -> bool:
        """A slot has taken more steps. `running` has the kind of run in each busy slot.
        True if this has completed a measurement."""
        with self._lock:
            kind = running[slot]
            runs = self.slots(kind)
            if self._is_settled(kind) or {*running.values()} != {kind} or len(running) > runs:
                self._trial = None
                return False
            if not self._trial or (self._trial.kind, self._trial.runs) != (kind, runs):
                self._trial = _Trial(kind, runs)
            trial = self._trial
            if len(trial.heard_at) >= runs and slot in trial.heard_at:
                trial.steps[slot] = trial.steps.get(slot, 0) + steps
                trial.seconds[slot] = trial.seconds.get(slot, 0) + now - trial.heard_at[slot]
            trial.heard_at[slot] = now
            if sum(seconds >= WINDOW_SECONDS for seconds in trial.seconds.values()) >= runs:
                trial.rates.append(sum(trial.steps[i] / trial.seconds[i] for i in trial.steps))
                trial.steps, trial.seconds = {}, {}
            if len(trial.rates) < WINDOWS:
                return False
            self._remember(kind, runs, statistics.median(trial.rates))
            return True

    def interrupt(self) -> None:
        """A slot has found no run, or is compiling, so the card is not being put to the test."""
        with self._lock:
            self._trial = None

    def _is_settled(self, kind: str) -> bool:
        return self.slots(kind) in self._rates(kind)

    def _rates(self, kind: str) -> Rates:
        return self._measured.get(f"{self._card}: {kind}", {})

    def _remember(self, kind: str, runs: int, rate: float) -> None:
        self._measured[key := f"{self._card}: {kind}"] = self._rates(kind) | {runs: rate}
        self._file.write(key, self._measured[key])
