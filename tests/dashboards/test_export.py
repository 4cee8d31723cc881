import csv
import io
import json
import xml.etree.ElementTree as ET

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.sweep.planning.test_sweep_files import spec_of
from tsgd_sweep.planning.presets import presets
from tsgd_sweep.planning.spec_text import sweep_text

TEXTS = ["=1+1", "<b>x</b>|y", "a_b & 50%", "</script>"]


@pytest.fixture(scope="module")
def folder(live, browser):
    sweep_id = live.submit("bowl", {"label": TEXTS, "x": [-1, 2]}, name="../x", seeds=2)
    live.finish(sweep_id)
    assert (done := live.run("export", sweep_id, "--images")).returncode == 0, done.stderr
    return live.folder / f"sweep-{sweep_id}"


def rows(path):
    return list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8"))))


def test_csv_has_every_run_and_record_and_no_formula(folder):
    runs, curves = rows(folder / "runs.csv"), rows(folder / "curves.csv")
    assert (len(runs), len(curves)) == (16, 48)
    assert (runs[0]["params.label"], runs[0]["params.x"]) == ("'=1+1", "-1.0")
    for row in curves:
        assert float(row["loss"]) == float(row["params.x"]) ** 2 + int(row["seed"]) / int(
            row["epoch"]
        )


def test_tables_keep_users_text_as_text(folder):
    assert r"| \<b\>x\</b\>\|y | 1.5 ± 2.1 | 2 |" in (folder / "tables.md").read_text(
        encoding="utf-8"
    )
    latex = (folder / "tables.tex").read_text(encoding="utf-8")
    assert r"a\_b \& 50\% & 1.5 $\pm$ 2.1 & 2 \\" in latex
    assert latex.isascii()


def test_each_figure_is_saved_as_svg_and_png(folder):
    words = "".join(ET.parse(folder / "figures/loss_by_label.svg").getroot().itertext())
    assert all(text in words for text in TEXTS)
    assert Image.open(folder / "figures/map.png").size == (1920, 1320)


def test_the_report_opens_offline_with_its_figures(folder, page):
    page.context.set_offline(True)
    page.goto((folder / "report.html").as_uri())
    expect(page.locator(".verdicts dt")).to_contain_text(["label insensitive", "x sensitive"])
    expect(page.locator(".plot .gtitle")).to_have_count(len(list(folder.glob("figures/*.svg"))))
    assert (page.errors, page.urls) == ([], [(folder / "report.html").as_uri()])


def test_the_exported_sweep_file_runs_it_again_and_says_on_what(live, folder):
    text = (folder / "sweep.yaml").read_text(encoding="utf-8")
    assert all(word in text for word in ("tsgd-sweep 0.", "torch ", "CPU"))
    again = live.client.submit(folder / "sweep.yaml").wait(progress=False)
    assert [str(run.value) for run in again.records()] == [
        row["value"] for row in rows(folder / "runs.csv")
    ]


SEARCH = {
    "method": "tpe",
    "trials": 5,
    "pruner": {"name": "median", "after": 0.5},
    "tolerance": 0.01,
}
SEARCH |= {
    "parameters": {"gamma": {"min": 1.0001, "max": 1.01, "log": True}, "train_size": [None, 10]}
}


@pytest.mark.parametrize(
    "text", [json.dumps(SEARCH), *(preset.text for preset in presets())], ids=len
)
def test_a_spec_written_out_reads_back_the_same(text):
    spec = spec_of(text)
    assert spec_of(sweep_text(spec)) == spec
