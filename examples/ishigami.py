"""Ishigami's function, whose Sobol indices are known: a check of the `saltelli` method.

tsgd-sweep run examples/ishigami.yaml --plugin examples/ishigami.py
"""

import math

from tsgd_sweep import Run, workload


@workload(metric="y", goal="maximize", version="1")
def ishigami(run: Run, x1: float = 0.0, x2: float = 0.0, x3: float = 0.0) -> None:
    run.report(y=math.sin(x1) * (1 + 0.1 * x3**4) + 7 * math.sin(x2) ** 2)
