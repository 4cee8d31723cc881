"""The schedules, and the arithmetic between γ and the transition point. All in float64."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from tsgd_sweep.errors import InvalidInput

K = 0.01
DEFAULT_TRANSITION = 3 / 8
TABLE_6 = tuple(eighths / 8 for eighths in range(1, 7))
PAPER_STEPS = 80_000  # The paper rounds its 78,200 steps to this for Table 6.

Shape = Literal["constant", "linear", "cosine", "step"]
# The share of the rate that is left after a share of the steps that follow the warm-up.
DECAYS: dict[Shape, Callable[[float], float]] = {
    "linear": lambda done: 1 - done,
    "cosine": lambda done: (1 + math.cos(math.pi * done)) / 2,
}


def gamma_for(transition: float, steps: int, k: float = K) -> float:
    """The γ at which momentum's weight has fallen to `k` after `transition` of `steps`."""
    try:
        return math.pow(k, -1 / (transition * steps))
    except OverflowError:
        raise InvalidInput(
            "transition", f"{transition:g} of {steps} steps is too short to give a γ. Raise it."
        ) from None


def transition_for(gamma: float, steps: int, k: float = K) -> float | None:
    """The share of `steps` after which momentum's weight is `k`. With γ = 1 it never is."""
    return -math.log(k) / (math.log(gamma) * steps) if gamma > 1 else None


@dataclass(frozen=True)
class Schedule:
    """What changes from step to step in Algorithm 1. Steps count from 1."""

    gamma: float
    ur: float
    lr: float
    steps: int
    # For TSGD's relatives.
    first_weight: float = 1.0
    switch_after: int | None = None  # The last step with any momentum.
    shape: Shape = "constant"
    warmup_steps: int = 0
    drop_after: int | None = None  # StepLR: later steps have a tenth of the rate.

    def weight(self, step: int) -> float:
        """Momentum's share of the update; the plain gradient has the rest."""
        if self.switch_after is not None and step > self.switch_after:
            return 0.0
        return self.first_weight * math.pow(self.gamma, -step)

    def rate(self, step: int) -> float:
        # Past the last step the formula would fall below `lr`, and in the end below zero.
        rate = (self.ur - self.lr) * max(0.0, 1 - step / self.steps) + self.lr
        if step <= self.warmup_steps:
            rate *= step / self.warmup_steps
        elif decay := DECAYS.get(self.shape):
            # As in torch, the rate would reach 0 at the step after the last, so no step is wasted.
            rate *= decay((step - 1 - self.warmup_steps) / (self.steps - self.warmup_steps))
        return rate / 10 if self.drop_after is not None and step > self.drop_after else rate


@dataclass(frozen=True)
class TransitionPoint:
    step: int | None
    transition: float | None
    gamma: float


def transition_point(
    steps: int, transition: float | None = None, gamma: float | None = None
) -> TransitionPoint:
    """Both forms of one setting, from either; from neither, the paper's default."""
    if gamma is not None and transition is not None:
        raise InvalidInput("gamma", "give gamma or transition, not both: each sets the other.")
    if gamma is None:
        transition = DEFAULT_TRANSITION if transition is None else transition
        gamma = gamma_for(transition, steps)
    else:
        transition = transition_for(gamma, steps)
    step = None if transition is None else round(transition * steps)
    return TransitionPoint(step, transition, gamma)


def transition_table(steps: int) -> list[TransitionPoint]:
    """The paper's Table 6, for a run of any length."""
    return [transition_point(steps, transition) for transition in TABLE_6]
