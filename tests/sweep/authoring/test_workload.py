import math
from typing import Annotated, Literal

import pytest
from pydantic import Field

from tsgd_sweep import Diverged, Gamma, Run, SweepError, workload


def test_a_signature_is_the_schema():
    @workload(metric="score", goal="maximize")
    def fit(
        run: Run,
        depth: Annotated[int, Field(ge=1)],
        kind: Literal["a", "b"] = "a",
        gamma: Gamma | None = None,
        rate=0.5,
    ):
        run.report(score=depth * rate)

    depth, kind, gamma, rate = fit.schema.parameters.values()
    assert (depth.type, depth.required, depth.bounds) == ("integer", True, {"minimum": 1})
    assert (kind.choices, rate.type, rate.default) == (["a", "b"], "number", 0.5)
    assert (gamma.nullable, gamma.log_origin) == (True, 1)
    fit(run := Run(), depth=4)
    assert run.history == [{"score": 2.0}]


def test_a_type_that_a_sweep_file_cannot_hold_is_named():
    def fit(run: Run, layers: list[int]): ...

    with pytest.raises(SweepError, match=r"fit\(layers\): annotate it as int"):
        workload(metric="loss", goal="minimize")(fit)


@pytest.mark.parametrize("name", ["loss", "train_loss"])
def test_a_loss_that_is_not_finite_diverges_and_other_metrics_become_null(name):
    run = Run()
    run.report(ratio=math.inf)
    with pytest.raises(Diverged):
        run.report(**{name: math.nan})
    assert run.history == [{"ratio": None}, {name: None}]
