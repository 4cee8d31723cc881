"""A training loop of your own: TSGD teaches a GRU to add the two marked numbers of a sequence.

tsgd-sweep run examples/sequences.yaml --plugin examples/sequences.py
"""

from typing import Annotated

import torch
from pydantic import Field
from torch import nn

from tsgd_sweep import Run, workload
from tsgd_workers.optim import TSGD

BATCHES, BATCH_SIZE = 40, 64


def problems(count: int, length: int, seed: int, device: str):
    generator = torch.Generator().manual_seed(seed)
    numbers = 2 * torch.rand(count, length, generator=generator) - 1
    marks = (torch.rand(count, length, generator=generator).argsort() < 2).float()
    return torch.stack([numbers, marks], 2).to(device), (numbers * marks).sum(1).to(device)


class Adder(nn.Module):
    def __init__(self, hidden: int):
        super().__init__()
        self.gru, self.out = nn.GRU(2, hidden, batch_first=True), nn.Linear(hidden, 1)

    def forward(self, x):
        return self.out(self.gru(x)[1][0]).squeeze(1)


@workload(metric="val_loss", goal="minimize")
def sequences(
    run: Run,
    ur: Annotated[float, Field(gt=0)] = 0.1,
    transition: Annotated[float, Field(gt=0, le=1)] = 3 / 8,
    hidden: Annotated[int, Field(ge=1)] = 16,
    length: Annotated[int, Field(ge=2)] = 4,
    epochs: Annotated[int, Field(ge=1)] = 8,
) -> None:
    model = Adder(hidden).to(run.device)
    optimizer = TSGD(
        model.parameters(), steps=epochs * BATCHES, transition=transition, ur=ur, lr=ur / 20
    )
    if saved := run.restore():
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
    held_out, answers = problems(512, length, 0, run.device)

    def state():
        return {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "epoch": epoch}

    for epoch in range(saved["epoch"] + 1 if saved else 1, epochs + 1):
        # Drawn from the seed and the epoch, so that a resumed run sees the same data.
        x, y = problems(BATCHES * BATCH_SIZE, length, run.seed * epochs + epoch, run.device)
        total = 0
        for inputs, targets in zip(x.split(BATCH_SIZE), y.split(BATCH_SIZE), strict=True):
            loss = nn.functional.mse_loss(model(inputs), targets)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.detach()
        with torch.no_grad():
            val_loss = nn.functional.mse_loss(model(held_out), answers)
        print(f"epoch {epoch}: validation loss {val_loss:.4f}")
        run.report(epoch=epoch, train_loss=total / BATCHES, val_loss=val_loss)
        run.progress(epoch / epochs)
        run.checkpoint(state)
    run.keep(model.state_dict)
