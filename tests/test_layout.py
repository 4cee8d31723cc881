"""Rules of the design that import-linter cannot see."""

import ast
from pathlib import Path

import pytest

from tsgd_sweep.planning.methods import METHODS
from tsgd_sweep.workloads.registry import BUILT_IN

ROOT = Path(__file__).parents[1]
CORE = ROOT / "sweep/tsgd_sweep"


def places(folders, is_wrong, allowed):
    return [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for folder in folders
        for path in folder.rglob("*.py")
        if not any(part in path.parts for part in allowed)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if is_wrong(node)
    ]


def changes_a_state(node):
    if isinstance(node, ast.Attribute):
        return node.attr == "state" and isinstance(node.ctx, ast.Store)
    is_update = isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "values"
    return is_update and any(keyword.arg == "state" for keyword in node.keywords)


def asks_for_a_workload_or_method(node):
    if not isinstance(node, ast.Compare):
        return False
    parts, sides = list(ast.walk(node)), [node.left, *node.comparators]
    names = {getattr(side, "attr", getattr(side, "id", "")) for side in sides}
    texts = {part.value for part in parts if isinstance(part, ast.Constant)}
    return bool(
        texts & BUILT_IN.keys()
        or any(getattr(part, "id", "") == "IMAGE" for part in parts)
        or ("method" in names and texts & METHODS.keys())
    )


def test_only_lifecycle_changes_a_state():
    assert places([CORE / "service"], changes_a_state, ["lifecycle.py"]) == []


def test_generic_code_never_asks_which_workload_or_method_it_serves():
    folders = [CORE, ROOT / "dashboards", ROOT / "api"]
    assert places(folders, asks_for_a_workload_or_method, ["workloads", "migrations"]) == []


@pytest.mark.parametrize(
    ("rule", "line"),
    [
        (changes_a_state, "run.state, run.error = 'queued', None"),
        (changes_a_state, "update(RunRow).values(state='queued')"),
        (asks_for_a_workload_or_method, "spec.workload.name == 'libsvm'"),
        (asks_for_a_workload_or_method, "name != IMAGE.name"),
        (asks_for_a_workload_or_method, "spec.method in ('tpe', 'gp')"),
    ],
)
def test_the_rules_notice_a_breach(rule, line):
    assert any(map(rule, ast.walk(ast.parse(line))))
