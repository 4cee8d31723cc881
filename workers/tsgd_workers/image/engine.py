"""The training step, written once for every device as a function of tensors.

All that a step reads or writes stays at one address from run to run, and nothing in it waits for
the device. So the same code runs eagerly, compiled, or replayed from a CUDA graph.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from tsgd_sweep import SweepError
from tsgd_workers.image.blocked import block
from tsgd_workers.image.data import Images
from tsgd_workers.image.networks import Network
from tsgd_workers.image.precision import DTYPES
from tsgd_workers.optim.rules import GRADIENT, Rule

# fp16's loss scale follows the rule and the numbers of torch.amp.GradScaler.
FIRST_SCALE = 2.0**16
GROWTH_INTERVAL = 2000
INTEGERS = {2: torch.int16, 4: torch.int32, 8: torch.int64}  # By their size in bytes.


@dataclass(frozen=True)
class Blueprint:
    """What runs must share to use one engine after another."""

    images: Images
    network: Network
    precision: str
    rule: Rule
    layout: torch.memory_format = torch.channels_last
    blocked: bool = False

    @property
    def is_paper_run(self) -> bool:
        """Whether it has one of the paper's models and a built-in optimizer. Such a run draws from
        no global generator, and may share its process. Any other has the generators to itself."""
        return self.network.is_paper_model and self.rule is not GRADIENT

    def new_model(self, seed: int) -> nn.Module:
        height, width, channels = self.images.shape
        return self.network.make((channels, height, width), self.images.classes, seed)


class Engine:
    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint = blueprint
        self.device = blueprint.images.pixels.device
        self.path = "eager" if blueprint.layout == torch.channels_last else "plain"
        # Floats save passes over memory, and on the CPU reading them costs nothing.
        self.numbers_on_host = self.device.type == "cpu"
        self.model = blueprint.new_model(blueprint.network.seed).to(self.device)
        for buffer in self.model.buffers():
            buffer.data = buffer.contiguous()  # An expanded one could not be written to.
        if blueprint.blocked:
            block(self.model)
            self.path = "oneDNN layout"
        elif blueprint.layout == torch.channels_last:
            self.model.to(memory_format=blueprint.layout)
        self.params: list[Tensor] = [each for each in self.model.parameters() if each.requires_grad]
        self.has_grad = [True] * len(self.params)  # Whether the last loss depended on each.
        self.moments = [
            list(map(torch.zeros_like, self.params)) for _ in range(blueprint.rule.buffers)
        ]
        # Sums of the loss, of correct answers and of images, read once for each record.
        self.train_totals = torch.zeros(3, dtype=torch.float64, device=self.device)
        self.score_totals = torch.zeros_like(self.train_totals)
        self.scale = torch.tensor(FIRST_SCALE, device=self.device)
        self.steps_since_overflow = torch.zeros_like(self.scale)
        self._no_change = torch.tensor(blueprint.rule.no_change, device=self.device)

    def state(self) -> list[Tensor]:
        """Everything that the next step depends on."""
        own = [self.train_totals, self.scale, self.steps_since_overflow]
        return [*_tensors(self.model), *chain(*self.moments), *own]

    @torch.no_grad()
    def load(self, state: list[Tensor]) -> None:
        for mine, given in zip(self.state(), state, strict=True):
            mine.copy_(given)

    @torch.no_grad()
    def reset(self, seed: int) -> None:
        torch._foreach_zero_([*chain(*self.moments), self.train_totals, self.steps_since_overflow])
        self.scale.fill_(FIRST_SCALE)
        for mine, new in zip(
            _tensors(self.model), _tensors(self.blueprint.new_model(seed)), strict=True
        ):
            mine.copy_(new)

    @torch.no_grad()
    def set_weights(self, weights: Sequence[Tensor]) -> None:
        """For an optimizer outside the engine, whose weights are contiguous."""
        # A foreach copy is one launch only if no pair differs in its layout.
        pairs = list(zip(self.params, weights, strict=True))
        for is_alike in (True, False):
            if chosen := [pair for pair in pairs if pair[0].is_contiguous() == is_alike]:
                mine, given = zip(*chosen, strict=True)
                torch._foreach_copy_(mine, given)

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The mean loss, and the batch's share of the totals."""
        inputs, labels = self.blueprint.images.batch(rows)
        if self.blueprint.layout != torch.channels_last:
            # With one channel, `contiguous` would keep strides that convolutions take as NHWC.
            inputs = inputs.clone(memory_format=self.blueprint.layout)
        dtype = DTYPES[self.blueprint.precision]
        # The cache of cast weights would go stale in a captured graph.
        with torch.autocast(self.device.type, dtype, dtype != torch.float32, cache_enabled=False):
            logits = self.model(inputs)
        wanted = (len(labels), self.blueprint.images.classes)
        if (found := getattr(logits, "shape", type(logits).__name__)) != wanted:
            raise SweepError(f"The model must return logits of shape {wanted}, not {found}.")
        loss = cross_entropy(logits.float(), labels)
        correct = (logits.argmax(1) == labels).sum().double()
        count = torch.full_like(correct, len(labels))
        return loss, torch.stack([loss.detach() * count, correct, count])

    @torch.no_grad()
    def update(self, found: Sequence[Tensor | None], numbers: Tensor) -> None:
        """As torch's optimizers do, it leaves alone a parameter that the loss did not depend on."""
        used = [index for index, grad in enumerate(found) if grad is not None]
        grads = [grad for grad in found if grad is not None]
        params, *moments = (
            [each[index] for index in used] for each in (self.params, *self.moments)
        )
        if self.blueprint.precision == "fp16":
            numbers = self._unscale(grads, numbers)
        rule, scalars = (
            self.blueprint.rule,
            numbers.tolist() if self.numbers_on_host else numbers.unbind(),
        )
        rule.update(params, grads, moments, rule.numbers(*scalars))

    def step(self, rows: Tensor, numbers: Tensor) -> None:
        """Train on one batch. `numbers` are the optimizer's, for this step."""
        loss, totals = self.forward(rows)
        if self.blueprint.precision == "fp16":
            loss = loss * self.scale
        grads = torch.autograd.grad(loss, self.params, allow_unused=True)
        self.has_grad = [grad is not None for grad in grads]
        self.update(grads, numbers)
        self.train_totals += totals

    @torch.no_grad()
    def score(self, rows: Tensor) -> None:
        self.score_totals += self.forward(rows)[1]

    def _unscale(self, grads: list[Tensor], numbers: Tensor) -> Tensor:
        """Undo the loss scale. After an overflow, return numbers that make the step do nothing."""
        torch._foreach_div_(grads, self.scale)
        finite = torch.stack(torch._foreach_norm(grads, 1)).isfinite().all()
        # A NaN times 0 is still NaN, so the gradients are cleared as integers. Unlike
        # `nan_to_num`, multiplication has a foreach form, which is a few launches for all of them.
        bits = [grad.view(INTEGERS[grad.element_size()]) for grad in grads]
        torch._foreach_mul_(bits, finite.to(bits[0].dtype))
        streak = torch.where(finite, self.steps_since_overflow + 1, 0)
        grows = streak == GROWTH_INTERVAL
        self.scale *= torch.where(finite, torch.where(grows, 2.0, 1.0), 0.5)
        self.steps_since_overflow.copy_(torch.where(grows, 0, streak))
        return torch.where(finite, numbers, self._no_change)


def _tensors(model: nn.Module) -> list[Tensor]:
    return [*model.parameters(), *model.buffers()]
