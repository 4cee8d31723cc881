"""The built wheel, away from the checkout."""

import ast
import re
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from tests.support.deployment import Deployment

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]


def test_the_wheel_works_in_a_folder_of_files_named_like_its_own(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run(
        [*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, ROOT], check=True
    )
    venv.create(env := tmp_path / "env")
    install = ["--python", env / "bin/python", "install", "--no-deps", *tmp_path.glob("*.whl")]
    subprocess.run([*pip, *install], check=True)
    # The dependencies are borrowed. Their folder's own .pth files, one of which leads to the
    # checkout, are not read.
    (packages,) = env.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    for name in ("sweep", "api", "workers", "dashboards", "random", "torch"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('a file of the user was imported')")
    with Deployment(tmp_path) as site:
        small = ["--set=epochs=1", "--set=seeds=1", "--set=model=fcnn"]
        process = site.spawn([env / "bin/tsgd-sweep", "run", "demo", *small], site.environment())
        assert process.wait(200) == 0
    assert "Does it matter?" in (tmp_path / "sweep-1/report.html").read_text(encoding="utf-8")


def test_each_dependency_is_used_and_has_a_lower_bound_and_each_import_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    required = [*project["dependencies"], *extras["svm"], *extras["images"]]
    assert all(">=" in requirement for requirement in required)
    modules = {
        name.partition(".")[0]
        for path in ROOT.glob("[adsw]*/tsgd_*/**/*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for name in (
            [node.module] if isinstance(node, ast.ImportFrom) else [n.name for n in node.names]
        )
    }
    providers = packages_distributions()
    imported = {d.lower().replace("_", "-") for name in modules for d in providers.get(name, ())}
    declared = {re.match(r"[\w.-]+", requirement)[0] for requirement in required}
    assert declared - imported == {"psycopg", "httptools"}  # SQLAlchemy and uvicorn load them.
    assert imported - declared - {"tsgd-sweep"} == {"pydantic-core", "pandas"}  # For dataframe().
