"""The fast path on a GPU: the engine's whole step, compiled once and replayed as a CUDA graph."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from tsgd_workers.image.engine import Blueprint, Engine

Work = Callable[[], None]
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


def cuda_capture() -> Capture:
    """For one engine. Its graphs never run at once and keep no tensor, so they share a pool."""
    pool = torch.cuda.graph_pool_handle()

    def capture(work: Work) -> Work:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=pool, stream=torch.cuda.current_stream()):
            work()
        return graph.replay

    return capture


class GraphEngine(Engine):
    """Building one takes real steps, so `reset` or `load` it before use."""

    def __init__(
        self, blueprint: Blueprint, batches: Batches, capture: Capture, compiled: bool
    ) -> None:
        from torch._inductor import config as inductor  # Late: a CPU never needs it.

        super().__init__(blueprint)
        self.path = "compiled graph" if compiled else "graph"
        self.numbers_on_host = False
        if compiled:
            # Not the step as a whole: the compiler derives the backward pass from the forward one.
            for part in ("forward", "update"):
                setattr(
                    self, part, torch.compile(getattr(self, part), fullgraph=True, dynamic=False)
                )
        self._numbers = torch.tensor(blueprint.rule.no_change, device=self.device)
        step = functools.partial(Engine.step, self, numbers=self._numbers)
        score = functools.partial(Engine.score, self)
        # With torch's own random numbers, a compiled dropout can be compared with the plain one.
        with torch._dynamo.config.patch(COMPILED_VARIANTS), inductor.patch(fallback_random=True):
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
            with torch.compiler.set_stance("default" if size == sizes[0] else "force_eager"):
                for _ in range(WARM_UP):
                    work(rows)
                graphs[size] = rows, capture(functools.partial(work, rows))
        return graphs


def _replay(graphs: Graphs, rows: Tensor) -> None:
    inputs, replay = graphs[len(rows)]
    inputs.copy_(rows)
    replay()
