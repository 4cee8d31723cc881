"""The `liblinear` workload."""

import re
from typing import Any

import numpy as np
from liblinear import liblinear as library
from liblinear.liblinearutil import train

from tsgd_sweep import Run, workload
from tsgd_sweep.workloads.svm import LinearParams
from tsgd_workers.svm.validation import Fitted, Learner, Listener, validate


@workload(metric="cv_accuracy", goal="maximize", curves=False)
def liblinear(run: Run, params: LinearParams) -> None:
    solver = params.chosen
    bias = -1.0 if params.bias is None or params.bias < 0 else params.bias
    options = {"s": solver.number, "c": params.c, "B": bias, "n": params.nu}
    options |= {"p": params.svr_epsilon, "e": params.eps or solver.eps}
    setting = library.parameter(" ".join(f"-{key} {value!r}" for key, value in options.items()))
    setting.print_func = library.PRINT_STRING_FUN(listener := Listener(run))

    def fit(problem: Any) -> Fitted:
        model, said = train(problem, setting), listener.take()
        if not re.search("max number of (Newton )?iterations", said):
            return Fitted(model, "")
        switched = " and went on with the primal solver" if "Switching" in said else ""
        return Fitted(model, f"It hit its iteration limit{switched}")

    def problem(x: Any) -> Any:
        return library.problem(np.zeros(x.shape[0]), x, bias)

    learner = Learner(problem, fit, library.liblinear.predict, library.liblinear.save_model)
    validate(run, run.data(params.dataset), params, learner)
