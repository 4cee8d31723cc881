"""Checks a few steps of a fast engine against fp32, before any run relies on it.

Two correct gradients in 16 bits differ from each other, and more so in a deeper model. So the fast
engine's gradient is compared with fp32's, and may be only a few times as far from it as the plain
16-bit engine's. The update is then checked by itself: from the fast engine's own gradient, the
plain update must give what the fast engine's step gave.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from tsgd_workers.image.data import epoch_rows
from tsgd_workers.image.engine import Blueprint, Engine
from tsgd_workers.image.graphs import Batches

ROUNDING_FACTOR = 3  # How many times the plain engine's error the fast engine may have.
# Relative errors that are allowed beyond that. Even in fp32, fused kernels tip some ReLUs.
GRADIENT_TOLERANCE = 0.1
TOLERANCE = 0.02
SMALL = 64  # Tensors with fewer elements are judged together, since each one's error is erratic.
SAFE_SCALE = 2.0**8  # fp16 must not skip the steps under comparison.

Tensors = Sequence[Tensor]


class Mismatch(Exception):
    pass


@dataclass(frozen=True)
class Expected:
    """fp32's values, and how far from them the plain engine is in the run's own precision."""

    values: Tensors
    rounding: Tensor | float

    def check(self, what: str, actual: Tensors, tolerance: float = TOLERANCE) -> None:
        sizes = _norms(self.values)
        # A gradient that should be 0, as a bias's before BatchNorm, consists of rounding alone.
        allowed = ROUNDING_FACTOR * self.rounding + tolerance * sizes + TOLERANCE * sizes.median()
        errors = _norms(_minus(actual, self.values))
        if not (errors <= allowed).all():
            worst = (errors / allowed).nan_to_num(torch.inf).argmax()
            raise Mismatch(
                f"{what} is off by {errors[worst]:.3g} in {sizes[worst]:.3g}, "
                f"where rounding explains {allowed[worst]:.3g}"
            )


def plain_form(blueprint: Blueprint) -> Blueprint:
    """Without any choice that only a faster engine makes."""
    images, network = blueprint.images, blueprint.network
    return Blueprint(images, network, blueprint.precision, blueprint.rule, blueprint.layout)


def verified(make: Callable[[], Engine], blueprint: Blueprint, batches: Batches) -> Engine:
    """The engine that `make` returns, or a `Mismatch`. It is made after the steps that it is
    compared with, so that their memory is never needed together with its graphs'."""
    trial = _Trial(plain_form(blueprint), batches)
    trial.check(fast := make())
    return fast


class _Trial:
    def __init__(self, blueprint: Blueprint, batches: Batches) -> None:
        self._rule = blueprint.rule
        self._exact = exact = Engine(replace(blueprint, precision="fp32"))
        _steady(exact.model)
        exact.scale.fill_(SAFE_SCALE)
        self._start = _copies(exact.state())
        images, augment = blueprint.images, "crop_flip" if batches.columns > 1 else "none"
        rows = epoch_rows(images, torch.arange(images.train), augment, 0, 0).to(exact.device)
        self._batches = [rows[:size] for size in batches.train]
        self._scored = [torch.arange(size, device=exact.device)[:, None] for size in batches.score]

        # cuDNN's search for its best algorithms takes seconds, so an fp32 reference skips it.
        torch.backends.cudnn.benchmark = blueprint.precision == "fp32"
        self._used = self._used_parameters()
        truth = self._observe(exact)
        torch.backends.cudnn.benchmark = True
        plain = truth if blueprint.precision == "fp32" else self._observe(Engine(blueprint))
        self._expected = {
            what: Expected(values, _norms(_minus(plain[what], values)))
            for what, values in truth.items()
        }

    def check(self, fast: Engine) -> None:
        seen = self._observe(fast)
        for what, expected in self._expected.items():
            tolerance = GRADIENT_TOLERANCE if what.startswith("the gradient") else TOLERANCE
            expected.check(what, seen[what], tolerance)
        for rows in self._batches:
            what = _gradient_on(rows)
            self._check_update(fast, rows, seen[what], self._expected[what])
        self._check_next_step(fast, self._batches[0])

    def _observe(self, engine: Engine) -> dict[str, Tensors]:
        """What the engine computes from the starting state, by name."""
        seen: dict[str, Tensors] = {}
        for rows in self._batches:
            engine.load(self._start)
            before = _copies(_statistics(engine))
            self._step(engine, rows, self._rule.probes[0])
            seen[f"the loss on {len(rows)} images"] = _copies([engine.train_totals[:1]])
            if before:
                what = f"the change to BatchNorm's statistics on {len(rows)} images"
                seen[what] = _minus(_statistics(engine), before)
            share = self._share_in_momentum()
            seen[_gradient_on(rows)] = [momentum / share for momentum in engine.moments[0]]
        engine.load(self._start)
        engine.model.eval()
        for rows in self._scored:
            engine.score_totals.zero_()
            torch.manual_seed(0)
            engine.score(rows)
            seen[f"the test loss on {len(rows)} images"] = _copies([engine.score_totals[:1]])
        return seen

    def _check_update(self, fast: Engine, rows: Tensor, grads: Tensors, gradient: Expected) -> None:
        """Each probe starts from the same weights, and from the moments that the last one left."""
        exact = self._exact
        exact.load(self._start)
        weights = _copies(exact.params)
        # Some kernels add in no fixed order, so a gradient need not repeat to the last bit.
        unrepeatable = (gradient.rounding / _norms(gradient.values)).nan_to_num(0)
        for probe in self._rule.probes:
            fast.load(exact.state())
            before = [_copies(each) for each in (exact.params, *exact.moments)]
            self._step(fast, rows, probe)
            given = [
                grad.clone() if used else None for grad, used in zip(grads, self._used, strict=True)
            ]
            exact.update(given, torch.tensor(probe, device=exact.device))
            for index, start in enumerate(before):
                ours, theirs = ((each.params, *each.moments)[index] for each in (fast, exact))
                change = _minus(theirs, start)
                last_bit = torch.finfo(torch.float32).eps * _norms(start)
                rounding = unrepeatable * _norms(change) / 2 + last_bit
                part = "the optimizer's state" if index else "the weights"
                Expected(change, rounding).check(
                    f"the change to {part} in a step on {len(rows)} images", _minus(ours, start)
                )
            with torch.no_grad():
                torch._foreach_copy_(exact.params, weights)

    def _check_next_step(self, fast: Engine, rows: Tensor) -> None:
        """An engine that keeps copies of its weights must renew them in a step, as `load` does."""
        fast.load(self._start)
        probe = self._rule.probes[0]
        self._step(fast, rows, probe)
        first, after_first = fast.train_totals[:1].clone(), _copies(fast.state())
        self._step(fast, rows, probe)
        continued = fast.train_totals[:1] - 2 * first
        fast.load(after_first)
        self._step(fast, rows, probe)
        loaded = fast.train_totals[:1] - 2 * first
        Expected([loaded], 1e-3 * _norms([first])).check("the loss's fall in a step", [continued])

    def _step(self, engine: Engine, rows: Tensor, numbers: Sequence[float]) -> None:
        engine.model.train()
        torch.manual_seed(0)  # For dropout.
        engine.step(rows, torch.tensor(numbers, device=engine.device))

    def _used_parameters(self) -> list[bool]:
        exact = self._exact
        torch.manual_seed(0)
        loss, _ = exact.forward(self._batches[-1])
        grads = torch.autograd.grad(loss, exact.params, allow_unused=True)
        return [grad is not None for grad in grads]

    def _share_in_momentum(self) -> float:
        """A captured step keeps no gradient. But the first probe has no weight decay, so from
        moments of 0 it leaves this multiple of the gradient in the first moment."""
        rule, moments = self._rule, [[torch.zeros(1)] for _ in range(self._rule.buffers)]
        rule.update([torch.zeros(1)], [torch.ones(1)], moments, rule.numbers(*rule.probes[0]))
        return float(moments[0][0])


def _steady(model: nn.Module) -> None:
    """Moves most ReLUs' inputs away from 0. With BatchNorm's usual first values, rounding grows
    from layer to layer, and a 50-layer model's bf16 gradient is as far from fp32's as noise is."""
    for module in model.modules():
        if isinstance(module, nn.modules.batchnorm._BatchNorm) and module.affine:
            nn.init.constant_(module.weight, 0.25)
            nn.init.constant_(module.bias, 0.5)


def _gradient_on(rows: Tensor) -> str:
    return f"the gradient on {len(rows)} images"


def _statistics(engine: Engine) -> Tensors:
    return [buffer for buffer in engine.model.buffers() if buffer.is_floating_point()]


def _copies(tensors: Tensors) -> list[Tensor]:
    return [tensor.detach().clone() for tensor in tensors]


def _minus(left: Tensors, right: Tensors) -> Tensors:
    return [one.detach() - other for one, other in zip(left, right, strict=True)]


def _norms(tensors: Tensors) -> Tensor:
    """On the host: one for each large tensor, and one for all small tensors together."""
    parts = [tensor for tensor in tensors if tensor.numel() >= SMALL]
    if small := [tensor.flatten() for tensor in tensors if tensor.numel() < SMALL]:
        parts.append(torch.cat(small))
    return torch.stack([part.norm().float() for part in parts]).cpu()
