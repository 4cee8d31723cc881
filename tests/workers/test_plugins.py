import os
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.deployment import until
from tsgd_sweep import Run, SweepError, limits
from tsgd_workers.output import GAP, Output
from tsgd_workers.plugins import load_plugins

HEAD = "from tsgd_sweep import model, workload\n"
WORKLOAD = HEAD + "@workload(metric='loss', goal='minimize')\ndef {}(run, {}): ...\n"


@pytest.fixture(autouse=True)
def _own_path(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1\nimport no_such_module\n", r"mine.py, line 2: ModuleNotFoundError"),
        ("x = 1\n\ndef f(:\n", r"mine.py, line 3: SyntaxError"),
        ("import json\n\njson.loads('')\n", r"mine.py, line 3: JSONDecodeError"),
        ("import beside_it\n", r"beside_it.py, line 2: ZeroDivisionError"),
        (WORKLOAD.format("f", "x: list = ()"), r"mine.py, line 2: .*f\(x\): annotate it"),
        (WORKLOAD.format("libsvm", ""), "there is a workload libsvm already"),
        (HEAD + "@model\ndef fcnn(shape, classes): ...", "there is a model fcnn already"),
        (
            HEAD + "@model\ndef f(s, c, momentum: float): ...",
            r"f\(momentum\): training has a param",
        ),
        (HEAD + "@model\ndef f(s, c, hidden): ...", r"line 2: .*f\(hidden\): annotate it"),
        (HEAD + "@model\ndef f(num_classes=10, depth=2): ...", "first two arguments must take"),
        (HEAD, "nothing marked with @workload or @model"),
    ],
    ids=range(11),
)
def test_a_plugin_that_cannot_be_loaded_is_named_with_its_line(tmp_path, text, message):
    (tmp_path / "mine.py").write_text(text)
    (tmp_path / "beside_it.py").write_text("\n1 / 0\n")
    with pytest.raises(SweepError, match=message):
        load_plugins([tmp_path / "mine.py"])


def test_an_installed_plugin_that_fails_is_named_with_its_line(tmp_path):
    (info := tmp_path / "lab-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: lab\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[tsgd_sweep.plugins]\nlab = broken_lab\n")
    (tmp_path / "broken_lab.py").write_text("\nraise KeyError('GPU')\n")
    sys.path.append(str(tmp_path))
    with pytest.raises(SweepError, match=r"broken_lab.py, line 2: KeyError: 'GPU'"):
        load_plugins([])


def test_a_models_arguments_that_cannot_be_swept_keep_their_defaults(tmp_path):
    arguments = "depth=2, act=nn.ReLU, norm=None, sizes=(8, 4), eps=1e-5, like=nn.Tanh(), **more"
    (tmp_path / "mine.py").write_text(
        f"{HEAD}from torch import nn\n@model\ndef f(s, c, {arguments}): ..."
    )
    (schema,) = load_plugins([tmp_path / "mine.py"]).model_schemas
    assert list(schema.parameters) == ["depth"]


def test_a_spawned_process_finds_a_plugins_own_functions(tmp_path):
    (path := tmp_path / "spawner.py").write_text(
        f"{HEAD}import multiprocessing\nfrom concurrent.futures import ProcessPoolExecutor\n"
        "def square(x): return x * x\n"
        "@workload(metric='loss', goal='minimize')\ndef pooled(run):\n"
        "    with ProcessPoolExecutor(1, multiprocessing.get_context('spawn')) as pool:\n"
        "        run.report(loss=pool.submit(square, 3).result())\n"
    )
    load_plugins([path]).workloads["pooled"](run := Run())
    assert run.history == [{"loss": 9}]


@pytest.mark.parametrize("name", ["random", "time", "my.plugin", "__main__"])
def test_a_plugin_may_have_a_name_that_it_cannot_be_imported_by(tmp_path, name):
    (path := tmp_path / f"{name}.py").write_text(WORKLOAD.format("f", ""))
    before = sys.modules.get(name)
    assert ("f" in load_plugins([path]).workloads, sys.modules.get(name)) == (True, before)


def collected(*chunks):
    output, texts = Output(), [""]
    for chunk in chunks:
        os.write(output.sink, chunk)
        texts.append(output.news() or texts[-1])
    os.close(output.sink)
    return texts[-1]


@given(st.lists(st.integers(0, 60), max_size=6).map(sorted))
def test_a_log_is_what_a_terminal_would_show_however_it_arrives(cuts):
    printed = "γ one\r\n 10%\r 50%\r100%\ntwo\n\rthree".encode()
    chunks = [printed[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
    assert collected(*chunks) == "γ one\n100%\ntwo\nthree"


def test_a_log_drops_colours_and_keeps_the_ends_of_a_flood():
    assert collected(b"\x1b[31mred\x1b[0m \xff") == "red \ufffd"
    output, texts = Output(), []
    with os.fdopen(output.sink, "w") as sink:
        print("first", *range(10**6), "last", sep="\n", file=sink)
    until(lambda: texts.append(output.news()) or any(t and t.endswith("last\n") for t in texts))
    text = next(filter(None, reversed(texts)))
    assert (text[:8], text.count(GAP), len(text)) == ("first\n0\n", 1, limits.LOG_LENGTH)
