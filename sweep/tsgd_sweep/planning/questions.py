"""Changes what a sweep is judged by: its metric, goal, summary and tolerance."""

from tsgd_sweep.contract.metrics import Goal, Metric, Question, kind_of
from tsgd_sweep.contract.parameters import Parameter
from tsgd_sweep.contract.schemas import WorkloadSchema
from tsgd_sweep.errors import InvalidInput
from tsgd_sweep.planning.spec import Spec


def asking(spec: Spec, question: Question) -> Spec:
    """A goal and a tolerance belong to their metric, so another metric does not take them over."""
    first = spec.planned or spec.aim
    name = spec.metric.name
    if question.metric not in (None, name):
        name = metric_name(str(question.metric), spec.workload, "metric")
    known = spec.aim_for(name)
    goal = question.goal or (known.metric.goal if known else goal_of(name, spec.workload, "goal"))
    metric = Metric(name=name, goal=goal, summary=question.summary or spec.metric.summary)
    tolerance = known.tolerance if known else None
    if "tolerance" in question.model_fields_set:
        tolerance = question.tolerance
    planned = None if (metric, tolerance) == (first.metric, first.tolerance) else first
    return spec.model_copy(update={"metric": metric, "tolerance": tolerance, "planned": planned})


def metric_name(given: object, workload: WorkloadSchema, field: str) -> str:
    return str(Parameter(type="string", choices=[*workload.metrics] or None).parse(given, field))


def goal_of(metric: str, workload: WorkloadSchema, field: str) -> Goal:
    if metric in (workload.metric, workload.search_metric):
        return workload.goal
    if goal := kind_of(metric, workload.kinds).goal:
        return goal
    raise InvalidInput(field, f"say whether to maximize or minimize {metric}.")
