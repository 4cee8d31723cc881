"""Trains the FCNN on the CPU without autograd or autocast.

Its matrix products are so short that casts, the update and Python would take half of a step. So
the products read a copy of the weights that is kept in their precision, and write the gradients
straight into one flat tensor.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import linear, nll_loss

from tsgd_workers.image.engine import Blueprint
from tsgd_workers.image.flat import FlatEngine, update_flat
from tsgd_workers.image.precision import DTYPES
from tsgd_workers.optim.rules import GRADIENT, Rule

Layers = list[tuple[Tensor, Tensor]]  # The weight and the bias of each, or their gradients.


class PerceptronEngine(FlatEngine):
    """Change its weights only through its methods, which keep the copy up to date."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.path = "direct"
        # In fp32 these are the flat tensors themselves, and copying between them does nothing.
        self._cast_params = self.flat_params.to(DTYPES[blueprint.precision])
        self._cast_grads = self.flat_grads.to(DTYPES[blueprint.precision])
        self._layers = self._as_layers(self._cast_params)
        self._layer_grads = self._as_layers(self._cast_grads)

    def load(self, state: list[Tensor]) -> None:
        super().load(state)
        self._cast_params.copy_(self.flat_params)

    def reset(self, seed: int) -> None:
        super().reset(seed)
        self._cast_params.copy_(self.flat_params)

    def set_weights(self, weights: Sequence[Tensor]) -> None:
        super().set_weights(weights)
        self._cast_params.copy_(self.flat_params)

    def update(self, found: Sequence[Tensor | None], numbers: Tensor) -> None:
        super().update(found, numbers)
        self._cast_params.copy_(self.flat_params)

    def step(self, rows: Tensor, numbers: Tensor) -> None:
        with torch.inference_mode():
            inputs, log_probabilities, labels = self._predict(rows, self.train_totals)
            # Cross-entropy's gradient by the logits is the probabilities minus the one-hot labels.
            errors = log_probabilities.exp_().scatter_(1, labels[:, None], -1.0, reduce="add")
            errors = errors.div_(rows.shape[0]).to(self._cast_grads.dtype)
            for index in reversed(range(len(inputs))):
                weight_grad, bias_grad = self._layer_grads[index]
                torch.mm(errors.t(), inputs[index], out=weight_grad)
                torch.sum(errors, 0, out=bias_grad)
                if index > 0:
                    errors = torch.mm(errors, self._layers[index][0])
                    errors = torch.ops.aten.threshold_backward.default(errors, inputs[index], 0)
        self._descend(numbers)

    def score(self, rows: Tensor) -> None:
        with torch.inference_mode():
            self._predict(rows, self.score_totals)

    def _predict(self, rows: Tensor, totals: Tensor) -> tuple[list[Tensor], Tensor, Tensor]:
        """Adds to `totals`. Returns each layer's input, the log-probabilities and the labels."""
        images, labels = self.blueprint.images.batch(rows)
        inputs = [images.flatten(1).to(self._cast_params.dtype)]
        for layer in self._layers[:-1]:
            inputs.append(linear(inputs[-1], *layer).relu_())
        logits = linear(inputs[-1], *self._layers[-1]).float()
        log_probabilities = logits.log_softmax(1)
        loss = nll_loss(log_probabilities, labels, reduction="sum").item()
        # On arrays this small, NumPy's calls take a fraction of the time of torch's.
        correct = (logits.numpy().argmax(1) == labels.numpy()).sum()
        totals.numpy()[:] += (loss, correct, rows.shape[0])
        return inputs, log_probabilities, labels

    def _descend(self, numbers: Tensor) -> None:
        """Update the weights and their copy from the gradients that `step` has written."""
        if self.blueprint.rule is GRADIENT:  # The weights stay, so one pass over memory is enough.
            self.flat_moments[0].copy_(self._cast_grads)
            return
        flat = self.flat_params, self.flat_grads.copy_(self._cast_grads), self.flat_moments
        update_flat(self.blueprint.rule, *flat, numbers.tolist())
        self._cast_params.copy_(self.flat_params)

    def _as_layers(self, flat: Tensor) -> Layers:
        parts = self.parts(flat)
        return list(zip(parts[::2], parts[1::2], strict=True))


class FusedPerceptronEngine(PerceptronEngine):
    """For bf16. One compiled pass over memory does both casts and the whole update.

    The pass takes tensors of any length, so a process compiles it once for each kind of update.
    """

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.path = "direct, compiled update"
        self._fused = torch.compile(_cast_and_update, fullgraph=True, dynamic=True)
        self._descend(self._no_change)  # So that a failure to compile shows before any run.

    def _descend(self, numbers: Tensor) -> None:
        flat = self.flat_params, self._cast_params, self._cast_grads, self.flat_moments
        with torch.no_grad():
            # As a view of a schedule, the numbers would be compiled for again.
            self._fused(self.blueprint.rule, *flat, numbers.clone())


def _cast_and_update(
    rule: Rule, params: Tensor, copy: Tensor, grads: Tensor, moments: list[Tensor], numbers: Tensor
) -> None:
    update_flat(rule, params, grads.float(), moments, numbers.unbind())
    copy.copy_(params)
