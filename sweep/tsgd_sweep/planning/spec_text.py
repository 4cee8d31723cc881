"""From a checked sweep back to a sweep file."""

import io
from typing import Any

from ruamel.yaml import YAML

from tsgd_sweep.contract.schemas import VARIANT
from tsgd_sweep.planning.budgets import AUTO
from tsgd_sweep.planning.space import Range
from tsgd_sweep.planning.spec import Spec


def sweep_text(spec: Spec) -> str:
    """A sweep file that gives the same spec."""
    if spec.planned and spec.first_metric.name != spec.metric.name:
        spec = spec.model_copy(update=dict(spec.planned))  # Another metric can mean other trials.
    swept = {
        name: axis.model_dump() if isinstance(axis, Range) else axis
        for name, axis in spec.swept.items()
        if not (name == VARIANT and spec.variants)
    }
    given: dict[str, Any] = spec.model_dump(
        exclude={"workload", "fixed", "swept", "datasets", "parts", "layout", "planned"},
        exclude_defaults=True,
    )
    given |= {"workload": spec.workload.name, "parameters": spec.fixed | swept}
    given |= {"seeds": [*spec.seeds, AUTO]} if spec.max_runs else {}
    given["baseline"] = {name: held for name, held in spec.baseline.items() if held is not None}
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.dump({key: value for key, value in given.items() if value not in (None, {})}, text)
    return text.getvalue()
