"""What sweeps can be made from, and how a sweep takes its data sets and models from that."""

import contextlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from tsgd_sweep import svm
from tsgd_sweep.data.names import STANDARD_DATASETS, find_dataset
from tsgd_sweep.errors import Infeasible, InvalidInput, quoted, suggest
from tsgd_sweep.image import IMAGE
from tsgd_sweep.models import PAPER_MODELS, ModelSchema, find_model, shared_parameters
from tsgd_sweep.protocol import Dataset
from tsgd_sweep.spec import SAMPLED, Spec
from tsgd_sweep.workload import WorkloadSchema

BUILT_IN = {IMAGE.name: IMAGE} | svm.SCHEMAS


@dataclass(frozen=True)
class Catalog:
    datasets: Mapping[str, Dataset] = field(default_factory=STANDARD_DATASETS.copy)
    # Those that workers have offered.
    plugins: Mapping[str, WorkloadSchema] = field(default_factory=dict)
    models: Mapping[str, ModelSchema] = field(default_factory=dict)

    @property
    def workloads(self) -> dict[str, WorkloadSchema]:
        return {**self.plugins, **BUILT_IN}

    def workload(self, name: str, model_names: Iterable[str]) -> WorkloadSchema:
        """For `image`, with the arguments of these models among its parameters."""
        if name not in self.workloads:
            raise InvalidInput(
                "workload",
                f"no worker has offered {quoted(name)}. {suggest(name, self.workloads)} "
                "For your own, first start: tsgd-sweep worker --plugin FILE",
            )
        if name != IMAGE.name:
            return self.workloads[name]
        return _taking(IMAGE, [find_model(typed, self.models) for typed in model_names])

    def bind(self, spec: Spec) -> Spec:
        """Keep the data sets and models that the sweep uses. Those that it has stay as they are."""
        if spec.workload.takes_data:
            spec = _with_datasets(spec, {**self.datasets, **spec.datasets})
        if spec.is_image:
            known = {**self.models, **spec.models}
            used = {
                str(name).lower(): find_model(str(name), known) for name in spec.values("model")
            }
            others = {typed: model for typed, model in used.items() if typed not in PAPER_MODELS}
            workload = _taking(spec.workload, used.values())
            return spec.model_copy(update={"models": others, "workload": workload})
        if spec.workload.name in svm.LIBRARIES:
            workload = svm.tailored(
                spec.workload, spec.values, [*spec.swept], [*spec.datasets.values()]
            )
            return spec.model_copy(update={"workload": workload})
        return spec


def _taking(image: WorkloadSchema, models: Iterable[ModelSchema]) -> WorkloadSchema:
    return image.model_copy(update={"parameters": image.parameters | shared_parameters(models)})


def _with_datasets(spec: Spec, known: Mapping[str, Dataset]) -> Spec:
    def names(typed: Iterable[object]) -> list[str]:
        return list(dict.fromkeys(find_dataset(str(name), known).name for name in typed))

    listed = spec.swept.get("dataset")
    return spec.model_copy(
        update={
            "datasets": {name: known[name] for name in names(spec.values("dataset"))},
            "swept": spec.swept | ({"dataset": names(listed)} if listed else {}),
        }
    )


def check_whole(spec: Spec) -> None:
    """What no single trial would show."""
    given = spec.swept.keys() | {name for name, value in spec.fixed.items() if value is not None}
    if spec.is_image and {"gamma", "transition"} <= given:
        raise InvalidInput(
            "parameters.gamma", "give gamma or transition, not both: each sets the other."
        )
    # A search meets the ends of a range only hours in, if at all.
    ends = {name: spec.ends(name) for name in spec.swept}
    first = {name: values[0] for name, values in ends.items()}
    for name, values in ends.items() if spec.method in SAMPLED else ():
        for value in values:
            with contextlib.suppress(Infeasible):
                spec.resolve(first | {name: value})
