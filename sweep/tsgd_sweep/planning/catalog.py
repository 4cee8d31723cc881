"""What sweeps can be made from, and how a sweep takes its data sets and models from that."""

import contextlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from tsgd_sweep.contract.datasets import Dataset
from tsgd_sweep.contract.protocol import Plugin
from tsgd_sweep.contract.schemas import MODEL_OFFER, ModelSchema, WorkloadSchema
from tsgd_sweep.data.names import STANDARD_DATASETS, find_dataset
from tsgd_sweep.errors import Infeasible, InvalidInput, quoted, suggest
from tsgd_sweep.planning.spec import Spec
from tsgd_sweep.workloads.image.models import find_model, is_built_in, shared_parameters
from tsgd_sweep.workloads.registry import BUILT_IN, hooks_of


@dataclass(frozen=True)
class Catalog:
    datasets: Mapping[str, Dataset] = field(default_factory=STANDARD_DATASETS.copy)
    # Those that workers have offered.
    plugins: Mapping[str, WorkloadSchema] = field(default_factory=dict)
    models: Mapping[str, ModelSchema] = field(default_factory=dict)
    broken: tuple[Plugin, ...] = ()  # Those that cannot be loaded as they are saved now.

    def with_plugins(self, plugins: Iterable[Plugin]) -> "Catalog":
        """Where workers' copies differ, the one that was saved last counts."""
        ordered = sorted(plugins, key=lambda plugin: plugin.saved_at)
        newest = {offer: plugin for plugin in ordered for offer in plugin.offers}
        return replace(
            self,
            plugins={**self.plugins} | {w.name: w for each in ordered for w in each.workloads},
            models={**self.models} | {m.name: m for each in ordered for m in each.models},
            broken=tuple(
                each
                for each in ordered
                if each.problem and all(newest[offer] is each for offer in each.offers)
            ),
        )

    def with_datasets(self, datasets: Mapping[str, Dataset]) -> "Catalog":
        return replace(self, datasets={**self.datasets, **datasets})

    def with_code(self, spec: Spec) -> Spec:
        """The spec as it is, with the version of each plugin that it lacks one of."""
        models = {
            typed: model.model_copy(update={"code": model.code or self.models[model.name].code})
            for typed, model in spec.models.items()
            if model in spec.plugin_models
        }
        workload = spec.workload
        if workload in spec.plugins and not workload.code:
            present = self.plugins[workload.name]
            workload = workload.model_copy(
                update={"code": present.code, "version": present.version}
            )
        return spec.model_copy(update={"workload": workload, "models": spec.models | models})

    @property
    def workloads(self) -> dict[str, WorkloadSchema]:
        return {**self.plugins} | {
            name: each.schema for name, each in BUILT_IN.items() if each.schema
        }

    def workload(self, name: str, model_names: Iterable[str]) -> WorkloadSchema:
        """If it takes models, the arguments of these are among its parameters."""
        self._check_loads(name, name in self.workloads)
        if name not in self.workloads:
            raise InvalidInput(
                "workload",
                f"no worker has offered {quoted(name)}. {suggest(name, self.workloads)} "
                "For your own, first start: tsgd-sweep worker --plugin FILE",
            )
        names = model_names if hooks_of(name).own_models else ()
        return _taking(self.workloads[name], [self._model(typed, {}) for typed in names])

    def _model(self, typed: str, pinned: Mapping[str, ModelSchema]) -> ModelSchema:
        if (name := typed.lower()) not in pinned:
            self._check_loads(MODEL_OFFER + name, name in self.models or is_built_in(name))
        return find_model(typed, {**self.models, **pinned})

    def _check_loads(self, offer: str, is_known: bool) -> None:
        """A name that no worker has offered may be new in a plugin that is broken."""
        for plugin in self.broken:
            if offer in plugin.offers or not is_known:
                raise InvalidInput("The plugin cannot be loaded", str(plugin.problem))

    def bind(self, spec: Spec) -> Spec:
        """Stores in the spec the data sets and models that it uses. Any that it has are kept."""
        if spec.workload.takes_data:
            spec = _with_datasets(spec, {**self.datasets, **spec.datasets})
        if own := spec.hooks.own_models:
            names = map(str, spec.values("model"))
            used = {name.lower(): self._model(name, spec.models) for name in names}
            others = {typed: model for typed, model in used.items() if typed not in own}
            workload = _taking(spec.workload, used.values())
            spec = spec.model_copy(update={"models": others, "workload": workload})
        return spec.model_copy(update={"workload": spec.hooks.tailor(spec)})


def _taking(schema: WorkloadSchema, models: Iterable[ModelSchema]) -> WorkloadSchema:
    return schema.model_copy(update={"parameters": schema.parameters | shared_parameters(models)})


def _with_datasets(spec: Spec, known: Mapping[str, Dataset]) -> Spec:
    def names(typed: Iterable[object]) -> list[str]:
        return list(dict.fromkeys(find_dataset(str(name), known).name for name in typed))

    listed = spec.swept.get("dataset")
    used = {name: known[name] for name in names(spec.values("dataset"))}
    swept = spec.swept | ({"dataset": names(listed)} if listed else {})
    return spec.model_copy(update={"datasets": used, "swept": swept})


def check_whole(spec: Spec) -> None:
    """Checks what concerns the sweep as a whole, which no single trial would show."""
    given = spec.swept.keys() | {name for name, value in spec.fixed.items() if value is not None}
    for name, twin in spec.labels.twins.items():
        if {name, twin} <= given:
            problem = f"give {name} or {twin}, not both: each sets the other."
            raise InvalidInput(f"parameters.{name}", problem)
    files = [code.file for code in {(c.file, c.hash): c for c in spec.code}.values()]
    if len(files) > len(set(files)):
        raise InvalidInput(
            "parameters.model",
            "its plugin has been edited since this sweep started. Submit a new sweep.",
        )
    # A search meets the ends of a range only hours in, if at all.
    ends = {name: spec.ends(name) for name in spec.swept}
    first = {name: values[0] for name, values in ends.items()}
    for name, values in ends.items() if spec.strategy.is_sampled else ():
        for value in values:
            with contextlib.suppress(Infeasible):
                spec.resolve(first | {name: value})
