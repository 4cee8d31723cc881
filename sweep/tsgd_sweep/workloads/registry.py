"""Finds a workload’s hooks by its name."""

from tsgd_sweep.workloads.hooks import Hooks
from tsgd_sweep.workloads.image.hooks import IMAGE_HOOKS
from tsgd_sweep.workloads.image.parameters import IMAGE
from tsgd_sweep.workloads.svm import SVM_HOOKS

BUILT_IN = {hooks.schema.name: hooks for hooks in (IMAGE_HOOKS, *SVM_HOOKS) if hooks.schema}
DEFAULT_WORKLOAD = IMAGE.name
PLUGIN_HOOKS = Hooks()


def hooks_of(workload: str) -> Hooks:
    return BUILT_IN.get(workload, PLUGIN_HOOKS)
