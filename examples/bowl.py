"""A workload of your own. Offer it with: tsgd-sweep serve --plugin examples/bowl.py"""

import random

from tsgd_sweep import Run, workload


@workload(metric="loss", goal="minimize")
def bowl(run: Run, x: float = 0.0, noise: float = 0.01, epochs: int = 3) -> None:
    generator = random.Random(run.seed)
    for epoch in range(1, epochs + 1):
        run.report(epoch=epoch, loss=x**2 + 1 / epoch + generator.gauss(0, noise))
