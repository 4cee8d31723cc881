"""What sweeps can be made from, and how a sweep takes its data sets and parts from that."""

import contextlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from tsgd_sweep.contract.datasets import Dataset
from tsgd_sweep.contract.parameters import Parameter
from tsgd_sweep.contract.protocol import Plugin
from tsgd_sweep.contract.schemas import (
    PART_KINDS,
    PartKind,
    PartSchema,
    WorkloadSchema,
    part_key,
    part_offer,
)
from tsgd_sweep.data.names import STANDARD_DATASETS, find_dataset
from tsgd_sweep.errors import Infeasible, InvalidInput, quoted, suggest
from tsgd_sweep.planning.spec import Spec
from tsgd_sweep.workloads.image.parts import OWN_PARTS, find_part, known_part, shared_parameters
from tsgd_sweep.workloads.registry import BUILT_IN, hooks_of

Named = tuple[PartKind, str]  # A part, by the name that was typed.


@dataclass(frozen=True)
class Catalog:
    datasets: Mapping[str, Dataset] = field(default_factory=STANDARD_DATASETS.copy)
    # Those that workers have offered.
    plugins: Mapping[str, WorkloadSchema] = field(default_factory=dict)
    parts: Mapping[str, PartSchema] = field(default_factory=dict)  # By their keys.
    broken: tuple[Plugin, ...] = ()  # Those that cannot be loaded as they are saved now.

    def with_plugins(self, plugins: Iterable[Plugin]) -> "Catalog":
        """Where workers' copies differ, the one that was saved last counts."""
        ordered = sorted(plugins, key=lambda plugin: plugin.saved_at)
        newest = {offer: plugin for plugin in ordered for offer in plugin.offers}
        return replace(
            self,
            plugins={**self.plugins} | {w.name: w for each in ordered for w in each.workloads},
            parts={**self.parts} | {part.key: part for each in ordered for part in each.parts},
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
        parts = {
            key: part.model_copy(update={"code": part.code or self.parts[part.key].code})
            for key, part in spec.parts.items()
            if part in spec.plugin_parts
        }
        workload = spec.workload
        if workload in spec.plugins and not workload.code:
            present = self.plugins[workload.name]
            workload = workload.model_copy(
                update={"code": present.code, "version": present.version}
            )
        return spec.model_copy(update={"workload": workload, "parts": spec.parts | parts})

    @property
    def workloads(self) -> dict[str, WorkloadSchema]:
        return {**self.plugins} | {
            name: self.offering(each.schema) for name, each in BUILT_IN.items() if each.schema
        }

    def offering(self, schema: WorkloadSchema) -> WorkloadSchema:
        """If the workload takes optimizers, all that there are now become its choices."""
        if not hooks_of(schema.name).own_models:
            return schema
        plugins = [part.name for part in self.parts.values() if part.kind == "optimizer"]
        listed = schema.parameters["optimizer"]
        choices = list(dict.fromkeys([*OWN_PARTS["optimizer"], *(listed.choices or ()), *plugins]))
        return _with(schema, {"optimizer": listed.model_copy(update={"choices": choices})})

    def workload(self, name: str, named: Iterable[Named]) -> WorkloadSchema:
        """If it takes parts, the arguments of these are among its parameters."""
        self._check_loads(name, name in self.workloads)
        if name not in self.workloads:
            raise InvalidInput(
                "workload",
                f"no worker has offered {quoted(name)}. {suggest(name, self.workloads)} "
                "For your own, first start: tsgd-sweep worker --plugin FILE",
            )
        parts = [self._part(*each, {}) for each in named] if hooks_of(name).own_models else []
        return _with(self.workloads[name], shared_parameters(parts))

    def _part(self, kind: PartKind, typed: str, pinned: Mapping[str, PartSchema]) -> PartSchema:
        if part_key(kind, name := typed.lower()) not in pinned:
            self._check_loads(part_offer(kind, name), bool(known_part(kind, name, self.parts)))
        return find_part(kind, typed, {**self.parts, **pinned})

    def _check_loads(self, offer: str, is_known: bool) -> None:
        """A name that no worker has offered may be new in a plugin that is broken."""
        for plugin in self.broken:
            if offer in plugin.offers or not is_known:
                raise InvalidInput("The plugin cannot be loaded", str(plugin.problem))

    def bind(self, spec: Spec) -> Spec:
        """Stores in the spec the data sets and parts that it uses. Any that it has are kept."""
        if spec.workload.takes_data:
            spec = _with_datasets(spec, {**self.datasets, **spec.datasets})
        if spec.hooks.own_models:
            used = {
                part_key(kind, typed.lower()): self._part(kind, typed, spec.parts)
                for kind in PART_KINDS
                for typed in map(str, spec.values(kind))
            }
            others = {key: p for key, p in used.items() if p.name not in OWN_PARTS[p.kind]}
            workload = _with(self.offering(spec.workload), shared_parameters(used.values()))
            spec = spec.model_copy(update={"parts": others, "workload": workload})
        return spec.model_copy(update={"workload": spec.hooks.tailor(spec)})


def offers_of(named: Iterable[Named]) -> set[str]:
    """What workers would offer for those of these parts that a plugin may provide."""
    lowered = ((kind, typed.lower()) for kind, typed in named)
    return {part_offer(kind, name) for kind, name in lowered if name not in OWN_PARTS[kind]}


def _with(schema: WorkloadSchema, parameters: dict[str, Parameter]) -> WorkloadSchema:
    return schema.model_copy(update={"parameters": schema.parameters | parameters})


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
            "parameters",
            "a plugin has been edited since this sweep started. Submit a new sweep.",
        )
    # A search meets the ends of a range only hours in, if at all.
    ends = {name: spec.ends(name) for name in spec.swept}
    first = {name: values[0] for name, values in ends.items()}
    for name, values in ends.items() if spec.strategy.is_sampled else ():
        for value in values:
            with contextlib.suppress(Infeasible):
                spec.resolve(first | {name: value})
