"""The manual's commands, code and sweep files are run, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import typer
from PIL import Image
from sklearn.datasets import load_wine

from tests.support.deployment import COMMAND, Deployment, until
from tests.support.needs import need, real_data
from tests.sweep.planning.test_sweep_files import trials_of
from tsgd_api.cli import app

ROOT = Path(__file__).parents[1]
PAGES = {
    page: page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
# These need a Docker engine or a package index, or never end. The workflow and the tests of the
# compose files and of the wheel stand in for them.
NOT_HERE = re.compile(r"\bdocker\b|^pip install|^make |^\. ")


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", PAGES[page], re.S | re.M)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A service with a finished sweep 1, and the files that the pages speak of."""
    with Deployment(folder := tmp_path_factory.mktemp("docs")) as site:
        site.worker(slots=2)
        site.serve()
        for number in range(20):
            (path := folder / f"fashion/{('Bag', 'Coat')[number % 2]}").mkdir(
                parents=True, exist_ok=True
            )
            Image.fromarray(np.full((28, 28), 10 * number, np.uint8)).save(path / f"{number}.png")
        wine = load_wine(as_frame=True).frame.rename(columns={"target": "cultivar"})
        wine.assign(bottle=[f"No. {n}" for n in wine.index]).to_csv(
            folder / "wine.csv", index=False
        )
        until(site.client.workers)
        small = {"dataset": "digits", "model": "fcnn", "epochs": 1, "ur": [0.05, 0.1]}
        site.finish(site.submit(parameters=small))
        yield site


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name
)
def test_a_pages_blocks_run_in_their_order(site, page):
    env = site.environment() | {"PATH": f"{COMMAND.parent}:{site.environment()['PATH']}"}
    for language, text in blocks(page):
        text, command = text.replace("localhost:8000", f"127.0.0.1:{site.port}"), None
        if named := re.match(r"# (\w+\.\w+)\n", text):
            (site.folder / named[1]).write_text(text, encoding="utf-8")
            assert named[1] in PAGES[page].partition(named[0])[2]
        elif language == "yaml" and "services:" not in text:
            assert len(trials_of(text)) > 1
        elif language == "python":
            command = [sys.executable, "-c", text]
        elif language == "sh":
            if "heart_scale" in text:
                shutil.copy(real_data("heart_scale"), site.folder)
            if "sqlite3" in text:
                need(shutil.which("sqlite3"), "the sqlite3 command")
            lines = [line for line in text.splitlines() if not NOT_HERE.search(line)]
            command = ["bash", "-e", "-c", "\n".join(lines).replace("curl ", "curl --fail ")]
        if command:
            # `run` is a service of its own, which must not meet the other's workers.
            own = {"TSGD_SWEEP_HOME": str(site.folder / "own")} if "tsgd-sweep run" in text else {}
            done = subprocess.run(
                command, env=env | own, cwd=site.folder, capture_output=True, text=True
            )
            assert done.returncode == 0, f"{text}\n{done.stdout}\n{done.stderr}"
    for sweep in site.client.sweeps():  # Some are hours of training.
        sweep.cancel()


def test_commands_within_sentences_exist_with_their_options():
    commands = typer.main.get_command(app).commands
    mentions = re.findall(r"`tsgd-sweep ([a-z][^`]*)`", "".join(PAGES.values()))
    assert len(mentions) > 5
    for name, *words in map(shlex.split, mentions):
        options = {option for parameter in commands[name].params for option in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= options, name


@pytest.mark.slow
def test_the_make_targets_exist():
    for target in set(re.findall(r"(?:`|^)make ([a-z-]+)", "".join(PAGES.values()), re.M)):
        subprocess.run(["make", "--dry-run", target], cwd=ROOT, check=True, capture_output=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / file).resolve() if file else page
        assert target.exists(), file
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in PAGES[target].lower(), anchor
