"""The `libsvm` workload."""

import math
import re
from typing import Any

import numpy as np
from libsvm import svm as library
from scipy import sparse

from tsgd_sweep import Diverged, Run, workload
from tsgd_sweep.data.arrays import Rows
from tsgd_sweep.workloads.svm import KERNELS, KernelParams
from tsgd_workers.svm.validation import Fitted, Learner, Listener, validate


@workload(metric="cv_accuracy", goal="maximize", curves=False)
def libsvm(run: Run, params: KernelParams) -> None:
    data, solver = run.data(params.dataset), params.chosen
    gamma = params.kernel_gamma or 1 / math.prod(data.x_train.shape[1:])
    options = {"s": solver.number, "t": KERNELS.index(params.kernel), "c": params.c, "g": gamma}
    options |= {"n": params.nu, "p": params.svr_epsilon, "e": params.eps or solver.eps}
    options |= {"d": params.degree, "r": params.coef0}
    setting = library.svm_parameter(" ".join(f"-{key} {value!r}" for key, value in options.items()))
    hear = library.PRINT_STRING_FUN(listener := Listener(run))
    library.libsvm.svm_set_print_string_function(hear)

    def problem(x: Rows) -> Any:
        if params.kernel != "precomputed":
            return library.svm_problem(np.zeros(x.shape[0]), x)
        given = len(data.y_train if data.order is None else data.order)
        return library.svm_problem(np.zeros(x.shape[0]), _numbered(x, given), isKernel=True)

    def fit(part: Any) -> Fitted:
        if library.libsvm.svm_check_parameter(part, setting):  # The schema rules out all else.
            sizes = np.unique(part.y[: part.l], return_counts=True)[1]
            raise Diverged(
                f"ν = {params.nu:g} is infeasible: classes of {sizes.min():,} and {sizes.max():,} "
                f"rows allow at most {2 * sizes.min() / (sizes.min() + sizes.max()):.3g}"
            )
        model = library.toPyModel(library.libsvm.svm_train(part, setting))
        if not np.isfinite(model.rho[: math.comb(model.nr_class, 2)]).all():
            raise Diverged("The solution is not finite: ν or the kernel's values are too extreme")
        # It names its limit only on stderr. The limit is 100 for each variable, or ten million.
        counts = map(int, re.findall(r"#iter = (\d+)", listener.take()))
        hit = any(count >= 10**7 and count % 100 == 0 for count in counts)
        return Fitted(model, "It hit its iteration limit" if hit else "")

    learner = Learner(problem, fit, library.libsvm.svm_predict, library.libsvm.svm_save_model)
    validate(run, data, params, learner)


def _numbered(kernel: Rows, given: int) -> Rows:
    """As LIBSVM takes a kernel matrix: each row's number, then every value, zeros too."""
    rows = kernel.shape[0]
    numbers = np.arange(rows) % given + 1  # A test row's is not read.
    full = np.column_stack([numbers, kernel[:, -given:].toarray()])
    columns, starts = np.tile(np.arange(given + 1), rows), np.arange(rows + 1) * (given + 1)
    return sparse.csr_matrix((full.ravel(), columns, starts))
