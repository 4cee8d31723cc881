"""Trains with a plugin's optimizer.

Its step is ordinary Python, which can be neither captured nor compiled. So the engine, on whatever
fast path it has, follows a rule that only stores the gradient, and the optimizer steps outside it.
"""

import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from tsgd_sweep import Diverged, SweepError
from tsgd_sweep.authoring.decorators import STEPS, Part
from tsgd_sweep.authoring.run import State
from tsgd_sweep.contract.schemas import RATE, SEED
from tsgd_sweep.errors import cause_of
from tsgd_sweep.workloads.image.optimizers import schedule_of
from tsgd_sweep.workloads.image.parameters import ImageRun
from tsgd_workers.image.data import epoch_rows
from tsgd_workers.image.engine import Engine
from tsgd_workers.snapshots import snapshot

OPTIMIZERS: dict[str, Part] = {}  # A trainer adds its plugins'.
# Wrappers such as schedulefree's have these without being an `Optimizer`.
INTERFACE = ("step", "param_groups", "state_dict", "load_state_dict")
RENORMALIZING_BATCHES = 50  # As the authors of schedule-free training advise.


class PluginOptimizer:
    """One run's optimizer, on an engine that has the run's weights. It may consist of several,
    each for some of the weights, as when Muon takes the matrices and AdamW the rest.

    The optimizer has a copy of the weights, which is contiguous as in a plain loop. So it may
    `view` a gradient, keep one, or give a parameter new `data`, none of which a graph would allow.
    """

    def __init__(self, engine: Engine, params: ImageRun, seed: int) -> None:
        self._engine, self._params, self._seed = engine, params, seed
        self._no_numbers = torch.tensor((), device=engine.device)
        self._weights = _copies(engine.params)
        self._optimizers = self._make(self._weights)
        self._takes_closure = self._need_closures()
        self._schedule = schedule_of(dict(params))
        self._first_rates = [_rate_of(group) for group in self._groups]
        # Without a schedule the rates are left alone, since the optimizer may set them itself.
        self._is_scheduled = self._schedule.shape != "constant" or self._schedule.warmup_steps > 0
        if self._is_scheduled and None in self._first_rates:
            raise SweepError(
                f"schedule, warmup and step_lr scale each parameter group's 'lr', and "
                f"{params.optimizer} has a group without one. Remove them."
            )
        self._is_training = False
        self._renormalized = 0  # Batches, since the last step.

    @property
    def _groups(self) -> list[dict[str, Any]]:
        return [group for each in self._optimizers for group in each.param_groups]

    def state(self) -> State:
        """Beyond the engine's, which has the weights. Raises TypeError if the optimizer keeps
        objects that a checkpoint cannot hold."""
        position = {"is_training": self._is_training, "renormalized": self._renormalized}
        return {"states": snapshot([each.state_dict() for each in self._optimizers]), **position}

    def load(self, saved: State, tensors: list[Tensor]) -> None:
        """`tensors` are the engine's state."""
        # The mode comes first, since an optimizer that has state moves the weights with it.
        self._set_training(saved["is_training"])
        for each, state in zip(self._optimizers, saved["states"], strict=True):
            each.load_state_dict(state)
        self._renormalized = saved["renormalized"]
        self._engine.load(tensors)
        for mine, given in zip(self._weights, self._engine.params, strict=True):
            mine.data.copy_(given)

    def step(self, rows: Tensor, step: int) -> None:
        """Train on one batch. Steps count from 1."""
        if not self._is_training:
            self._set_training(True)
        self._renormalized = 0
        if self._is_scheduled:
            for group, first in zip(self._groups, self._first_rates, strict=True):
                _set_rate(group, (first or 0) * self._schedule.rate(step))
        loss, is_finite = self._evaluate(rows, counts=True)
        if not is_finite:  # As with torch's GradScaler, the step is skipped.
            return
        self._hand_over_gradient()
        closure = self._closure(rows, loss) if any(self._takes_closure) else None
        try:
            for each, takes_closure in zip(self._optimizers, self._takes_closure, strict=True):
                if takes_closure:
                    each.step(closure)
                else:
                    each.step()
        except Exception as error:
            # A matrix decomposition refuses such numbers, where an elementwise update goes on.
            if all(each.isfinite().all() for each in (loss, *self._engine.moments[0])):
                raise
            raise Diverged(f"the loss or its gradient is not finite ({cause_of(error)})") from None
        self._engine.set_weights(self._weights)

    def prepare_scoring(self, train: Tensor) -> Iterator[None]:
        """Yields after each batch that it needs, where the run may checkpoint.

        A schedule-free optimizer is scored at other weights than it trains at, so BatchNorm's
        statistics are then gathered anew, from the first batches of an epoch 0.
        """
        if self._is_training:
            self._set_training(False)
        engine, size = self._engine, self._params.batch_size
        has_statistics = any(getattr(m, "track_running_stats", 0) for m in engine.model.modules())
        if not (has_statistics and any(hasattr(each, "eval") for each in self._optimizers)):
            return
        images = engine.blueprint.images
        rows = epoch_rows(images, train, self._params.augment, self._seed, 0)
        if len(rows := rows[self._renormalized * size : RENORMALIZING_BATCHES * size]):
            for batch in images.batches(rows, size, scoring=True):
                self._evaluate(batch, counts=False)
                self._renormalized += 1
                yield

    def recorded(self) -> dict[str, float]:
        """What it adds to a record."""
        rate = _rate_of(self._groups[0])
        return {} if rate is None else {RATE: rate}

    def _make(self, weights: Sequence[Tensor]) -> list[Optimizer]:
        part, values = OPTIMIZERS[self._params.optimizer], self._params.arguments
        supplied = {SEED: self._seed, STEPS: self._params.steps}
        names = part.schema.parameters.keys() & values.keys()
        arguments = {part.spellings.get(name, name): values[name] for name in names}
        made = part.factory(
            list(weights), **arguments, **{name: supplied[name] for name in part.receives}
        )
        optimizers = list(made) if isinstance(made, list | tuple) and made else [made]
        for each in optimizers:
            if not all(hasattr(each, name) for name in INTERFACE):
                raise SweepError(
                    f"{part.schema.name} must return a torch.optim.Optimizer or a list of them, "
                    f"not {type(each).__name__}."
                )
        return optimizers

    def _need_closures(self) -> list[bool]:
        """Most optimizers accept a closure, and some that need one give it a default all the same.
        So a second one is made, on copies of the weights, and tries a step without."""
        device = self._engine.device
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            trials = self._make(copies := _copies(self._weights))
            for each in copies:
                each.grad = torch.randn_like(each)
            return [*map(_fails_without_closure, trials)]

    def _closure(self, rows: Tensor, first_loss: Tensor) -> Callable[[], Any]:
        """The gradient is there before the step, as SAM expects. L-BFGS begins by asking for the
        same one, so a first call at unchanged weights computes nothing."""
        unspent = [_copies(self._weights)]

        def closure() -> Tensor:
            loss = first_loss
            if not (unspent and all(map(torch.equal, unspent.pop(), self._weights))):
                self._engine.set_weights(self._weights)
                loss, is_finite = self._evaluate(rows, counts=False)
                # Half a step cannot be skipped, so an overflow is tried again at the lower scale.
                while not is_finite and self._engine.scale >= 1:
                    loss, is_finite = self._evaluate(rows, counts=False)
            self._hand_over_gradient()
            return loss

        return closure

    def _evaluate(self, rows: Tensor, counts: bool) -> tuple[Tensor, bool]:
        """Has the engine store the gradient. Returns the loss, and False if fp16 has overflowed.
        A batch `counts` toward the training loss and accuracy once, where its step begins."""
        engine = self._engine
        totals, scale = engine.train_totals.clone(), engine.scale.clone()
        engine.train_totals.zero_()
        with torch.enable_grad():  # An optimizer may call its closure inside `no_grad`.
            engine.step(rows, self._no_numbers)
        loss = (engine.train_totals[0] / len(rows)).float()
        engine.train_totals.copy_(totals + engine.train_totals if counts else totals)
        return loss, engine.blueprint.precision != "fp16" or bool(engine.scale >= scale)

    def _hand_over_gradient(self) -> None:
        """As new tensors, like those of a backward pass after `zero_grad`."""
        copies = torch._foreach_mul(self._engine.moments[0], 1.0)
        for mine, copy, exists in zip(self._weights, copies, self._engine.has_grad, strict=True):
            mine.grad = copy.contiguous() if exists else None

    def _set_training(self, is_training: bool) -> None:
        for each in self._optimizers:
            _switch(each, "train" if is_training else "eval")
        self._engine.set_weights(self._weights)
        self._is_training = is_training


def _fails_without_closure(optimizer: Optimizer) -> bool:
    if not inspect.signature(optimizer.step).parameters:
        return False
    _switch(optimizer, "train")
    try:
        optimizer.step()
    except Exception:  # If it has another cause, the first real step shows that.
        return True
    return False


def _copies(weights: Sequence[Tensor]) -> list[nn.Parameter]:
    return [
        nn.Parameter(each.data.clone(memory_format=torch.contiguous_format)) for each in weights
    ]


def _switch(optimizer: Optimizer, mode: str) -> None:
    if callable(method := getattr(optimizer, mode, None)):
        method()


def _rate_of(group: dict[str, Any]) -> float | None:
    return None if group.get("lr") is None else float(group["lr"])


def _set_rate(group: dict[str, Any], rate: float) -> None:
    # A tensor is replaced and not filled, since groups may share the default's.
    group["lr"] = torch.full_like(group["lr"], rate) if torch.is_tensor(group["lr"]) else rate
