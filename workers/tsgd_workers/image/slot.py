"""Keeps a training thread's engines from run to run, and chooses between them for each run."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace

import torch

from tsgd_sweep import Run
from tsgd_sweep.workloads.image.parameters import ImageRun
from tsgd_workers.image import builder, engine_choice, payback
from tsgd_workers.image.data import load_images
from tsgd_workers.image.engine import Blueprint, Engine
from tsgd_workers.image.gate import Waiting, gate
from tsgd_workers.image.graphs import Batches, cuda_capture
from tsgd_workers.image.payback import Decision, Subject
from tsgd_workers.image.streams import Streams, finish
from tsgd_workers.memory import is_out_of_memory

_loading = threading.Lock()
_compiling: set[Subject] = set()  # What any slot of this process has begun to compile.


@dataclass(frozen=True)
class Start:
    """Where a run begins."""

    step: int
    compiled: bool | None  # Whether its earlier steps were compiled. None for a new run.


@dataclass
class Turn:
    """A run's use of an engine. `successor` gives the compiled engine once that is ready."""

    engine: Engine
    compiled: bool = False
    successor: Callable[[], Engine | None] = lambda: None

    def fastest_engine(self) -> Engine:
        """Call between records. If the engine changes, the run's state moves to the new one."""
        if not self.compiled and (faster := self.successor()):
            faster.load(self.engine.state())
            finish(faster.device)
            self.engine, self.compiled = faster, True
        return self.engine


@dataclass(frozen=True)
class Base:
    """The uncompiled engine, and what is needed to compile it."""

    engine: Engine | None  # On a GPU, None once the compiled engine has replaced it.
    blueprint: Blueprint
    fallback: str  # Why any faster engine was passed over.
    compiled_forms: engine_choice.Forms
    step_seconds: float  # 0 if there is no compiled form to compare with.


@dataclass(frozen=True)
class Compiled:
    engine: Engine | None  # None if compiling failed or gained nothing.
    outcome: str  # A whole sentence.


class Engines:
    """What a slot keeps for as long as its runs have the same plan."""

    def __init__(self, plan: engine_choice.Plan, streams: Streams | None) -> None:
        self.plan, self._streams = plan, streams
        self._compiled: Future[Compiled] | None = None
        if streams:
            self._base = builder.submit(lambda: _build(plan), streams.training)
        else:  # On a CPU it takes a moment, and no other run shares the process.
            self._base = _done(_build(plan))

    def cancel(self) -> None:
        self._base.cancel()
        if self._compiled:
            self._compiled.cancel()

    def choose(self, run: Run, params: ImageRun, start: Start, waiting: Waiting) -> bool:
        """Waits until the run can begin. Returns whether it should use the compiled engine."""
        base = builder.wait_for(self._base, waiting)
        run.describe(precision=base.blueprint.precision)
        if base.blueprint.images.source:
            run.describe(data="streamed from the host's memory")
        if base.fallback:
            run.describe(fallback=base.fallback)
        decision = self._decide(base, run, params, start)
        run.describe(compiling=decision.reason, compiled="pending" if decision.compiles else "no")
        if not decision.compiles:
            return False
        required = self._must_match(start)
        if self._compiled is None or (required and not self._has_compiled_engine()):
            batches = self.plan.batches
            _compiling.add(Subject.of(base.blueprint, batches))
            self._compiled = builder.submit(
                lambda: _compile(base, batches, required),
                self._streams.compiling if self._streams else None,
            )
        # The compiler's trial steps use the global generators and the window on streamed data. So
        # a run that uses either must wait, as must a CPU's, which keeps to one way of rounding.
        if not self._streams or not base.blueprint.is_paper_run or base.blueprint.images.source:
            builder.wait_for(self._compiled, waiting)
        return True

    def turn(self, run: Run, compiled: bool) -> Turn:
        """Call inside the gate."""
        if compiled and (engine := self._adopt(run)):
            return Turn(engine, compiled=True)
        engine = self._base.result().engine
        assert engine is not None
        run.describe(path=engine.path)
        if compiled and self._compiled and self._streams:
            return Turn(engine, successor=lambda: self._adopt(run))
        return Turn(engine)

    def _must_match(self, start: Start) -> bool:
        """A resumed run on a CPU equals an undisturbed one bit for bit, if it rounds as before."""
        return self._streams is None and start.compiled is not None

    def _has_compiled_engine(self) -> bool:
        return bool(self._compiled and self._compiled.done() and self._compiled.result().engine)

    def _decide(self, base: Base, run: Run, params: ImageRun, start: Start) -> Decision:
        if not base.compiled_forms:
            return Decision(False, "Not compiled: this model has no compiled form on this device.")
        if self._must_match(start):
            choice = "Compiling" if start.compiled else "Not compiled"
            return Decision(bool(start.compiled), f"{choice}: the run resumes as it began.")
        if self._compiled:
            return Decision(True, "Compiling: an earlier run began it.")
        subject = Subject.of(base.blueprint, self.plan.batches)
        return payback.decide(
            subject,
            base.step_seconds,
            steps=run.runs_alike * params.steps - start.step,
            builds=1 if base.blueprint.is_paper_run else run.runs_alike,
            under_way=subject in _compiling,
        )

    def _adopt(self, run: Run) -> Engine | None:
        if not (self._compiled and self._compiled.done()):
            return None
        compiled = self._compiled.result()
        if run.details["compiling"] != compiled.outcome:
            run.describe(compiling=compiled.outcome, compiled="yes" if compiled.engine else "no")
        if compiled.engine:
            run.describe(path=compiled.engine.path)
            if self._streams:  # No later run on a GPU needs the uncompiled engine's memory.
                self._base = _done(replace(self._base.result(), engine=None))
        return compiled.engine


class _Slot(threading.local):
    engines: Engines | None = None
    streams: Streams | None = None


_slot = _Slot()


@contextmanager
def turn_for(run: Run, params: ImageRun, start: Start, waiting: Waiting) -> Iterator[Turn]:
    """During the turn, the caller must call `gate.step_aside` between batches."""
    with _loading:
        plan = engine_choice.plan_for(load_images(params.dataset, run.dataset_file), run, params)
    if pretrained := plan.network.pretrained:  # The run answers its worker during a download.
        run.describe(**builder.wait_for(builder.submit(pretrained.fetch, None), waiting))
    streams = None
    if plan.device == "cuda":
        streams = _slot.streams = _slot.streams or Streams()
    if _slot.engines is None or _slot.engines.plan != plan:
        with gate.shared(waiting):  # No graph may be destroyed during a capture.
            forget_engines()
        _slot.engines = Engines(plan, streams)
    try:
        compiled = _slot.engines.choose(run, params, start, waiting)
    except Exception:
        forget_engines()  # The next run builds afresh. A run that was stopped leaves its build.
        raise
    with gate.shared(waiting), torch.cuda.stream(streams.training) if streams else nullcontext():
        try:
            yield _slot.engines.turn(run, compiled)
        finally:
            if streams:  # A stopped run leaves a few steps queued on memory that may be freed next.
                with suppress(RuntimeError):
                    finish(streams.training.device)


def forget_engines() -> None:
    """Makes this thread's next run build its engine anew."""
    if _slot.engines:
        _slot.engines.cancel()
    _slot.engines = None


def _build(plan: engine_choice.Plan) -> Base:
    new_capture = cuda_capture if plan.device == "cuda" else None
    engine, fallback = engine_choice.build(plan, new_capture)
    forms = engine_choice.compiled_forms(engine, plan.batches, new_capture)
    seconds = payback.step_seconds(engine, plan.batches) if forms else 0
    return Base(engine, engine.blueprint, fallback, forms, seconds)


def _compile(base: Base, batches: Batches, required: bool) -> Compiled:
    """If it is `required`, the compiled engine is kept even when it is no faster."""
    subject = Subject.of(base.blueprint, batches)
    if not required and (failure := payback.recent_failure(subject)):  # In another slot.
        return Compiled(None, failure)
    began = time.monotonic()
    try:
        engine, causes = engine_choice.first_verified(base.compiled_forms, base.blueprint, batches)
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        return Compiled(None, "Not compiled: the device has no memory for a second engine.")
    if engine is None:
        payback.remember_failure(subject, failure := " ".join(causes))
        return Compiled(None, failure)
    seconds = time.monotonic() - began
    gain = base.step_seconds / payback.step_seconds(engine, batches)
    payback.remember_success(subject, seconds, gain)
    if gain <= 1 and not required:
        return Compiled(None, "Not compiled: the compiled step turned out no faster.")
    return Compiled(engine, f"Compiled in {seconds:.1f} s, for a step {gain:.2f} times as fast.")


def _done(base: Base) -> Future[Base]:
    future: Future[Base] = Future()
    future.set_result(base)
    return future
