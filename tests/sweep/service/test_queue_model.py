"""The scheduler against a model of it, under any order of claims, reports, repeats and faults."""

import collections
import dataclasses
import statistics

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.support.desk import LEASE
from tsgd_sweep.contract.views import RunQuery
from tsgd_sweep.errors import Conflict
from tsgd_sweep.service.lifecycle import MAX_ATTEMPTS, MAX_FAILURES

PICK = st.integers(0, 100)


@dataclasses.dataclass
class ModelRun:
    trial: int
    state: str = "queued"
    token: str | None = None
    attempts: int = 0
    failures: int = 0
    history: list = dataclasses.field(default_factory=list)

    def interrupt(self):
        spent = self.failures >= MAX_FAILURES or self.attempts >= MAX_ATTEMPTS
        self.state = "failed" if spent else "queued"


class Machine(RuleBasedStateMachine):
    def __init__(self, desk):
        super().__init__()
        self.desk, self.claims, self.sent = desk, [], []
        self.delivered = collections.Counter()

    @initialize()
    def submit(self):
        self.sweep_id = self.desk.submit({"x": [1, 2]}, seeds=2)
        self.runs = {run.id: ModelRun(run.trial) for run in self.views()}

    def views(self):
        return self.desk.service.status.runs(self.sweep_id, RunQuery()).items

    def holds(self, claim):
        run = self.runs[claim.run_id]
        return run.state == "running" and run.token == claim.token

    @rule()
    def claim(self):
        waiting = [run_id for run_id, run in self.runs.items() if run.state == "queued"]
        claim = self.desk.claim()
        assert (claim and claim.run_id) == min(waiting, default=None)
        if claim:
            run = self.runs[claim.run_id]
            run.state, run.token, run.attempts = "running", claim.token, run.attempts + 1
            self.claims.append(claim)
            assert self.desk.claim(claim.token) == claim

    @precondition(lambda self: self.claims)
    @rule(
        pick=PICK,
        loss=st.integers(0, 9),
        outcome=st.sampled_from([None, None, "complete", "diverged", "failed", "released"]),
    )
    def report(self, pick, loss, outcome):
        claim = self.claims[-1 - pick % min(5, len(self.claims))]
        run, start = self.runs[claim.run_id], self.delivered[claim.token]
        try:
            report = self.desk.report(claim, [{"loss": loss}], start, outcome=outcome)
        except Conflict:
            assert not self.holds(claim)
            return
        if not self.holds(claim):
            return
        self.sent.append((claim, report))
        self.delivered[claim.token] += 1
        run.history[start:] = [{"loss": loss}]
        if outcome == "failed":
            run.failures += 1
            run.interrupt()
        elif outcome == "released":
            run.state, run.attempts = "queued", run.attempts - 1
        elif outcome:
            run.state = outcome

    @precondition(lambda self: self.sent)
    @rule(pick=PICK)
    def an_old_report_arrives_again(self, pick):
        claim, report = self.sent[pick % len(self.sent)]
        try:
            self.desk.send(claim, report)
        except Conflict:
            assert not self.holds(claim)

    @rule(kept=st.sets(st.integers(0, 3)))
    def some_workers_fall_silent(self, kept):
        held = [claim for claim in self.claims if self.holds(claim)]
        renewing = [claim for index, claim in enumerate(held) if index in kept]
        self.desk.pass_time(LEASE + 20, renewing)
        for claim in held:
            if claim not in renewing:
                self.runs[claim.run_id].interrupt()

    @rule()
    def optuna_catches_up(self):
        self.desk.settle()
        trials = self.desk.study(self.sweep_id).trials
        for number in (0, 1):
            runs = [run for run in self.runs.values() if run.trial == number]
            if all(run.state == "complete" for run in runs):
                mean = statistics.mean(run.history[-1]["loss"] for run in runs)
                assert trials[number].value == pytest.approx(mean)
        ended = all(run.state not in ("queued", "running") for run in self.runs.values())
        assert (self.desk.sweep(self.sweep_id).finished_at is not None) == ended

    @precondition(lambda self: len(self.claims) > 4)
    @rule()
    def cancel(self):
        self.desk.service.control.cancel(self.sweep_id)
        for run in self.runs.values():
            run.state = "cancelled" if run.state in ("queued", "running") else run.state

    @invariant()
    def the_store_agrees_with_the_model(self):
        for run_id, run in self.runs.items():
            stored = self.desk.service.status.run(run_id)
            assert (stored.state, stored.attempts) == (run.state, run.attempts)
            assert stored.history == run.history

    def teardown(self):
        if hasattr(self, "sweep_id"):
            self.desk.service.control.cancel(self.sweep_id)


@pytest.mark.slow
def test_the_scheduler_follows_its_model(desk):
    budget = settings(max_examples=15, stateful_step_count=40)
    run_state_machine_as_test(lambda: Machine(desk), settings=budget)
