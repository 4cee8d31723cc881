"""The fast path on a GPU: the engine's whole step, compiled once and replayed as a CUDA graph."""

import functools
import gc
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from tsgd_workers.image.engine import Blueprint, Engine
from tsgd_workers.image.gate import gate
from tsgd_workers.memory import is_out_of_memory

Work = Callable[[], object]
Capture = Callable[[Work], Work]  # Records the work, and returns what replays it.
Graphs = dict[int, tuple[Tensor, Work]]  # By batch size: the rows that it reads, and its replay.

WARM_UP = 3  # Eager calls before a capture, in which cuDNN, cuBLAS and the compiler settle.
# A worker meets many models in its life, and each is one more entry for the same function.
COMPILED_VARIANTS = {"recompile_limit": 1024, "accumulated_recompile_limit": 1024}


@dataclass(frozen=True)
class Batches:
    """The batch sizes that a run uses, the usual one first. Each needs a graph of its own:
    padding the short last batch would change BatchNorm's statistics."""

    train: tuple[int, ...]
    score: tuple[int, ...]
    columns: int  # Of a training batch's rows.


class NotCapturable(Exception):
    """The step did something that CUDA forbids during a capture."""


def cuda_capture() -> Capture:
    """A recorder for one engine's graphs. They never run at once, so they share a memory pool."""
    pool = torch.cuda.graph_pool_handle()

    def capture(work: Work) -> Work:
        collecting = gc.isenabled()
        with gate.alone():
            torch.cuda.empty_cache()  # The pool cannot use what the warm-up left in the cache.
            gc.disable()  # A collection could destroy an old graph, which would end the capture.
            try:
                return _captured(work, pool).replay
            except RuntimeError as error:
                _recover(pool)
                if is_out_of_memory(error):
                    raise
                raise NotCapturable(f"{_place_of(error)}: {error}") from error
            finally:
                if collecting:
                    gc.enable()

    return capture


def _captured(work: Work, pool: "torch.cuda._POOL_HANDLE | None") -> torch.cuda.CUDAGraph:
    graph = torch.cuda.CUDAGraph()
    # In this mode, a run that waits at the gate may still copy its checkpoint from the device.
    graph.capture_begin(pool, capture_error_mode="thread_local")
    try:
        work()
    except BaseException:
        with suppress(RuntimeError):  # It would say only that there was a previous error.
            graph.capture_end()
        raise
    graph.capture_end()
    return graph


def _recover(pool: "torch.cuda._POOL_HANDLE") -> None:
    """After a failed capture, older torch releases leave the allocator and the random generator
    capturing. Freeing memory and dropout would then fail in the whole process."""
    device = torch.cuda.current_device()
    with suppress(RuntimeError):  # Newer releases have done this, and refuse a second time.
        torch._C._cuda_endAllocateToPool(device, pool)
        torch._C._cuda_releasePool(device, pool)
    # Only a capture that succeeds resets the generator.
    _captured(functools.partial(torch.zeros, 1, device=device), None)


def _place_of(error: Exception) -> str:
    """The innermost line outside torch, which is in the model if the model is at fault."""
    frames = traceback.extract_tb(error.__traceback__)
    torch_folder = Path(torch.__file__).parent
    frame = [each for each in frames if torch_folder not in Path(each.filename).parents][-1]
    return f"`{frame.line}` ({Path(frame.filename).name}, line {frame.lineno})"


class GraphEngine(Engine):
    """Building one takes real steps, so `reset` or `load` it before use."""

    def __init__(
        self, blueprint: Blueprint, batches: Batches, capture: Capture, compiled: bool
    ) -> None:
        super().__init__(blueprint)
        self.path = "compiled graph" if compiled else "graph"
        self.numbers_on_host = False
        self._compiled = compiled
        if compiled:
            # Not the step as a whole: the compiler derives the backward pass from the forward one.
            for part in ("forward", "update"):
                setattr(
                    self, part, torch.compile(getattr(self, part), fullgraph=True, dynamic=False)
                )
        self._numbers = torch.tensor(blueprint.rule.no_change, device=self.device)
        step = functools.partial(Engine.step, self, numbers=self._numbers)
        score = functools.partial(Engine.score, self)
        with _compiler_settings() if compiled else nullcontext():
            self.model.train()
            self._steps = self._record(step, batches.train, batches.columns, capture)
            self.model.eval()
            self._scores = self._record(score, batches.score, 1, capture)

    def step(self, rows: Tensor, numbers: Tensor) -> None:
        self._numbers.copy_(numbers)
        _replay(self._steps, rows)

    def score(self, rows: Tensor) -> None:
        _replay(self._scores, rows)

    def _record(
        self, work: Callable[[Tensor], None], sizes: Sequence[int], columns: int, capture: Capture
    ) -> Graphs:
        graphs = {}
        for size in sizes:
            rows = torch.zeros(size, columns, dtype=torch.long, device=self.device)
            # An odd batch comes once an epoch, and is not worth a compilation of its own.
            eagerly = self._compiled and size != sizes[0]
            with torch.compiler.set_stance("force_eager") if eagerly else nullcontext():
                for _ in range(WARM_UP):
                    work(rows)
                graphs[size] = rows, capture(functools.partial(work, rows))
        return graphs


@contextmanager
def _compiler_settings() -> Iterator[None]:
    from torch._inductor import config as inductor  # Late: the compiler takes seconds to import.

    # With torch's own random numbers, a compiled dropout can be compared with the plain one.
    with torch._dynamo.config.patch(COMPILED_VARIANTS), inductor.patch(fallback_random=True):
        yield


def _replay(graphs: Graphs, rows: Tensor) -> None:
    inputs, replay = graphs[len(rows)]
    inputs.copy_(rows)
    replay()
