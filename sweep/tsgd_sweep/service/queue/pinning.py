"""Keeps a sweep on the code and the precision that it started with.

A sweep's spec has the version of each plugin that it uses, as workers had it at submission. If no
worker was connected then, the first one to claim a run decides. The precision that `auto` stands
for is always the first worker's.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from sqlalchemy import ColumnElement, exists, select
from sqlalchemy.orm import Session

from tsgd_sweep.contract.schemas import WEIGHTS, Code
from tsgd_sweep.errors import InvalidInput
from tsgd_sweep.planning.catalog import Catalog
from tsgd_sweep.planning.designs import design_of
from tsgd_sweep.planning.pins import Pins
from tsgd_sweep.planning.spec import Spec
from tsgd_sweep.planning.spec_text import sweep_text
from tsgd_sweep.service import lifecycle
from tsgd_sweep.service.store.tables import RunRow, SweepRow, WorkerRow


def has_result(session: Session, sweep: SweepRow) -> bool:
    return bool(session.scalar(select(exists().where(_mine(sweep), RunRow.has_result()))))


def is_under_way(session: Session, sweep: SweepRow) -> bool:
    """Whether a run would lose work if it had to start again."""
    begun = (RunRow.state == "running") | ((RunRow.state == "queued") & RunRow.has_checkpoints())
    return bool(session.scalar(select(exists().where(_mine(sweep), begun))))


def on_present_code(spec: Spec, catalog: Catalog) -> Spec:
    """The same sweep file, checked again: the code may have other defaults now."""
    # As `seeds: auto`, it would lose the seeds that it was submitted or extended with.
    text = sweep_text(spec.model_copy(update={"max_runs": None}))
    present = design_of(text.encode(), (), catalog.with_datasets(spec.datasets)).spec
    kept = {"layout": spec.layout, "baseline": spec.baseline, "max_runs": spec.max_runs}
    return present.model_copy(update=kept)


def start_again(session: Session, sweep: SweepRow, spec: Spec) -> None:
    """For a sweep with no result. The caller has locked it with its runs."""
    sweep.spec, sweep.pins = spec, Pins()
    lifecycle.restart_runs(session, sweep)


def pin_code(session: Session, sweep: SweepRow, catalog: Catalog) -> None:
    """To what `catalog` has, for a sweep that lacks a plugin's version."""
    if not has_result(session, sweep) and not is_under_way(session, sweep):
        # If its file no longer fits the code, it stays as it was checked, and its runs say why.
        with suppress(InvalidInput), session.begin_nested():
            start_again(session, sweep, on_present_code(sweep.spec, catalog))
            return
    # An earlier release may have trained some of it, and did not record with which code.
    begun = _mine(sweep) & (RunRow.has_result() | RunRow.has_checkpoints())
    earlier = len(session.scalars(select(RunRow.id).where(begun)).all())
    sweep.spec = catalog.with_code(sweep.spec)
    sweep.pins = sweep.pins.model_copy(update={"runs_of_unknown_code": earlier})


def pin_precision(sweep: SweepRow, worker: WorkerRow) -> bool:
    """False if the worker lacks the one that another has just pinned."""
    if sweep.spec.has_auto_precision and sweep.pins.precision is None:
        sweep.pins = sweep.pins.model_copy(update={"precision": worker.precision})
    return sweep.exact_needs <= worker.offers


def details_of(code: Sequence[Code]) -> dict[str, str]:
    """How a run's page names the plugins that it runs."""
    details = {
        "code": ", ".join(f"{each.file} {each.hash}" for each in code),
        "commit": ", ".join(dict.fromkeys(each.commit for each in code if each.commit)),
    }
    return {topic: text for topic, text in details.items() if text}


def note_result(sweep: SweepRow, run: RunRow, imports: Mapping[str, str]) -> str | None:
    """Record what a run that has ended was trained with. Returns why its result cannot count."""
    pins = sweep.pins
    for name, digest in imports.items():
        if pins.imports.get(name, digest) != digest:
            return (
                f"The worker {run.worker_name} has another {name} than this sweep's earlier runs "
                "had. The plugin imports it by a computed name: import it with a statement too, "
                "so that it is part of the plugin's version."
            )
    # A plugin's workload may mean anything by a detail of this name.
    described = run.details.get(WEIGHTS, "") if sweep.spec.hooks.own_models else ""
    weights = dict([described.partition(" ")[::2]] if described else [])
    for file, digest in weights.items():
        if pins.weights.get(file, digest) != digest:
            return (
                f"The worker {run.worker_name} has another {file} than this sweep's earlier runs "
                "had. Give all workers the same file, under TORCH_HOME."
            )
    used = run.details.get("precision") if run.trial.params.get("precision") == "auto" else None
    precisions = sorted(
        {*pins.precisions_used, *filter(None, [sweep.spec.hooks.has_precision and used])}
    )
    sweep.pins = pins.model_copy(
        update={
            "imports": {**pins.imports, **imports},
            "weights": pins.weights | weights,
            "precisions_used": precisions,
        }
    )
    return None


def _mine(sweep: SweepRow) -> ColumnElement[bool]:
    return RunRow.sweep_id == sweep.id
