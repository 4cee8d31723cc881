"""Loading plugins in real child processes, with no service."""

import subprocess
import sys
import textwrap

import pytest

from tsgd_sweep import SweepError
from tsgd_sweep.contract.protocol import Claim
from tsgd_workers.messages import Load, Source
from tsgd_workers.plugins import versions
from tsgd_workers.plugins.library import PLUGIN_ENV, Library
from tsgd_workers.plugins.versions import sources_of
from tsgd_workers.processes.handles import Root

HEAD = "from tsgd_sweep import model, optimizer, workload\n"
WORKLOAD = HEAD + "@workload(metric='loss', goal='minimize')\ndef {}(run, {}): ...\n"
PLAIN = WORKLOAD.format("f", "")


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    return tmp_path_factory.mktemp("venv") / "site-packages"


@pytest.fixture(scope="module")
def root(packages):
    packages.mkdir()
    path = ":".join([str(packages), *sys.path])
    yield (root := Root({"OMP_NUM_THREADS": "2", "PYTHONPATH": path}))
    root.close()


@pytest.fixture
def load(root, tmp_path):
    def load(files, *names):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text))
        plugins = [tmp_path / name for name in names or list(files)[:1]]
        return Library(sources_of(plugins), tmp_path / "home", root, {})

    return load


def code_of(library):
    return library.offer.plugins[0].workloads[0].code


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1\nimport no_such_module\n", r"mine.py, line 2: ModuleNotFoundError"),
        ("x = 1\n\ndef f(:\n", r"mine.py, line 3: SyntaxError"),
        ("import json\n\njson.loads('')\n", r"mine.py, line 3: JSONDecodeError"),
        ("import beside_it\n", r"beside_it.py, line 2: ZeroDivisionError"),
        ("import os\nos._exit(4)\n", r"mine.py: The process exited with status 4"),
        (WORKLOAD.format("f", "x: list = ()"), r"mine.py, line 2: .*f\(x\): annotate it"),
        (WORKLOAD.format("f", "seed: str = ''"), r"f\(seed\): it receives the run's seed"),
        (WORKLOAD.format("libsvm", ""), "there is a workload libsvm already"),
        (HEAD + "@model\ndef fcnn(shape, classes): ...", "the model fcnn exists already"),
        (
            HEAD + "@model\ndef f(s, c, momentum: float): ...",
            r"f\(momentum\): training has a param",
        ),
        (HEAD + "@model\ndef f(s, c, hidden): ...", r"line 2: .*f\(hidden\): annotate it"),
        (HEAD + "@model\ndef f(num_classes=10, depth=2): ...", "first two arguments must take"),
        (HEAD + "@optimizer\ndef adamw(params): ...", "the optimizer adamw exists already"),
        (HEAD + "@optimizer\ndef f(rate=0.1): ...", "first argument must take the model's param"),
        (HEAD + "@optimizer\ndef f(p, warmup=100): ...", r"f\(warmup\): training has a param"),
        (HEAD + "@optimizer\ndef f(p, rho): ...", r"line 2: .*f\(rho\): annotate it"),
        (HEAD, "nothing marked with @workload, @model or @optimizer"),
    ],
    ids=range(17),
)
def test_a_plugin_that_cannot_be_loaded_is_named_with_its_line(load, text, message):
    with pytest.raises(SweepError, match=message):
        load({"mine.py": text, "beside_it.py": "\n1 / 0\n"})


def test_two_plugins_may_share_a_workload_but_not_its_name(load):
    files = {"a.py": PLAIN, "b.py": "from a import f\n" + WORKLOAD.format("g", ""), "c.py": PLAIN}
    assert [each.offers for each in load(files, "a.py", "b.py").offer.plugins] == [["f"], ["g"]]
    with pytest.raises(SweepError, match=r"c\.py: .*a\.py has f already"):
        load(files, "a.py", "c.py")


def test_a_run_cannot_have_two_plugins_with_different_versions_of_one_module(load, tmp_path):
    files = {
        "a.py": f"import shared\n{HEAD}@model\ndef f(s, c): ...",
        "b.py": f"import shared\n{HEAD}@optimizer\ndef g(params): ...",
        "shared.py": "",
    }
    library = load(files, "a.py", "b.py")
    earlier = library.offer.plugins[0].parts[0].code
    (tmp_path / "shared.py").write_text("# An edit.")
    library.look()
    claim = Claim.model_construct(code=(earlier, library.offer.plugins[1].parts[0].code))
    with pytest.raises(SweepError, match=r"both import .*shared\.py"):
        library.trainer(claim, "cpu", {})


def test_an_installed_plugin_is_kept_and_named_with_its_line_too(root, packages, tmp_path):
    (packages / "lab").mkdir()
    (packages / "lab/__init__.py").write_text("import json\nfrom . import part\n" + PLAIN)
    (packages / "lab/part.py").write_text("")
    library = Library([Source("lab", "lab:f", is_file=False)], tmp_path, root, {})
    assert sorted(path.name for path in tmp_path.rglob("*.py")) == ["__init__.py", "part.py"]
    (packages / "lab/part.py").write_text("\nraise KeyError('GPU')\n")
    library.look()
    assert library.offer.plugins[0].problem.endswith("part.py, line 2: KeyError: 'GPU'")


def test_a_models_arguments_that_cannot_be_swept_keep_their_defaults(load):
    arguments = "depth=2, act=nn.ReLU, norm=None, sizes=(8, 4), eps=1e-5, seed=0, **more"
    text = f"{HEAD}from torch import nn\n@model\ndef f(s, c, {arguments}): ..."
    (schema,) = load({"mine.py": text}).offer.plugins[0].parts
    assert list(schema.parameters) == ["depth"]


@pytest.mark.parametrize("name", ["random", "time", "my.plugin", "__main__"])
def test_a_plugin_may_have_a_name_that_it_cannot_be_imported_by(load, name):
    text = "import random, time\nrandom.random(), time.time()\n" + PLAIN
    assert load({f"{name}.py": text}).offer.plugins[0].offers == ["f"]


PROJECT = {
    "work/mine.py": "import sys, pathlib, near\nhere = pathlib.Path(__file__).parent\n"
    "sys.path.append(str(here.parent))\nimport above\n(here / 'rate.txt').read_text()\n"
    "def later():\n    from pkg.inner import thing\n" + PLAIN,
    "work/near.py": "",
    "work/rate.txt": "1",
    "work/pkg/__init__.py": "",
    "work/pkg/inner.py": "from . import sibling",
    "work/pkg/sibling.py": "",
    "above.py": "",
}


@pytest.mark.parametrize("edited", [*PROJECT, "work/unused.py", "work/pkg/unused.py"])
def test_the_hash_changes_with_all_that_the_plugin_imports_or_reads_and_nothing_else(
    load, tmp_path, edited
):
    before = code_of(library := load(PROJECT))
    with (tmp_path / edited).open("a") as file:
        file.write("\n# An edit.")
    library.look()
    assert (code_of(library) != before) == (edited in PROJECT)
    # A file that it read is not kept, so the older version lasts only as long as its process.
    library.rest()
    library.look()
    assert (f"f@{before.hash}" in library.offer.kept["f"]) == (edited != "work/rate.txt")


def test_the_hash_is_the_same_in_another_folder(load):
    there = {f"elsewhere/{name}": text for name, text in PROJECT.items()}
    assert code_of(load(PROJECT)) == code_of(load(there))


def test_the_commit_is_recorded_and_says_whether_the_files_differ_from_it(load, tmp_path):
    def git(*words):
        settings = ["-c", "user.name=T", "-c", "user.email=t@example.org"]
        return subprocess.check_output(["git", *settings, *words], cwd=tmp_path, text=True)

    library = load({"mine.py": PLAIN, "notes.md": ""})
    assert code_of(library).commit is None
    for words in (["init"], ["add", "mine.py"], ["commit", "-m", "Start"]):
        git(*words)
    library.look()
    assert code_of(library).commit == (commit := git("rev-parse", "HEAD")[:12])
    (tmp_path / "mine.py").write_text(PLAIN + "# An edit.")
    library.look()
    assert code_of(library).commit == f"{commit} with changes"


def test_an_import_that_hangs_ends_with_the_edit_that_fixes_it(load):
    text = f"open(__file__, 'w').write({PLAIN!r})\nimport time\ntime.sleep(600)\n"
    assert load({"mine.py": text}).offer.plugins[0].offers == ["f"]


@pytest.mark.parametrize(
    ("line", "obstacle"),
    [
        ("import torch; torch.cuda.is_available(); torch.ones(2**22).sum()", ""),
        ("import numpy, sklearn.svm; numpy.ones((512, 512)) @ numpy.ones((512, 512))", ""),
        ("import logging; logging.basicConfig(filename=__file__ + '.log')", ""),
        ("import threading; threading.Timer(600, print).start()", "starts a thread"),
        ("import subprocess; p = subprocess.Popen(['sleep', '600'])", "starts a process"),
        ("data = open(__file__)", "leaves a file or a connection open"),
    ],
)
def test_a_plugin_is_forked_only_if_a_copy_would_be_like_a_fresh_import(
    root, tmp_path, line, obstacle
):
    (path := tmp_path / "mine.py").write_text(f"{line}\n{PLAIN}")
    (draft := tmp_path / "kept/draft").mkdir(parents=True)
    process = root.fork(Load(*sources_of([path]), draft, is_draft=True), PLUGIN_ENV)
    assert [process.answer()] == versions.stored_in(draft.parent)
    assert process.answer() == obstacle
