"""Adding a table in a terminal, on the page and over HTTP, and taking its model home."""

import io
import json
import os
import pty
import subprocess
import zipfile

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.deployment import COMMAND
from tsgd_sweep.errors import Conflict

NAME = "<img src=x onerror=alert(1)>"
TABLE = f"No.;Masse;Date, local;{NAME}\n" + "".join(
    f"{n};{1 + n // 12},{n % 4}00;{n % 2};{'ab'[n // 12]}\n" for n in range(20)
)


def roles(dataset):
    return [column.role for column in dataset.columns]


def stored(live, name):
    return next((each for each in live.client.datasets() if each.name == name), None)


@pytest.fixture
def table(tmp_path):
    (tmp_path / "Über.csv").write_text(TABLE, encoding="utf-8")
    return tmp_path / "Über.csv"


def test_a_terminal_shows_the_columns_and_takes_changes_before_anything_is_stored(live, table):
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen(
        [COMMAND, "data", "add", "typed", table], env=live.environment(), **streams
    )
    os.close(theirs)

    def answer(line):
        said = b""
        while not said.rstrip().endswith(b"(Ctrl-C stops):"):
            said += os.read(ours, 4096)
        assert stored(live, "typed") is None
        os.write(ours, f"{line}\n".encode())
        return said.decode()

    assert "say which column is the label" in answer("--label 4")
    assert "'1,000' could have decimals" in answer("--decimal-comma Masse --ignore 3")
    assert "since it counts the rows" in answer("--lable 2")
    assert "No such option" in answer("--ignore nothing")
    assert "there is no column 'nothing'" in answer("--keep 3")
    assert "20 rows of 2 features" in answer("")
    assert process.wait() == 0
    os.close(ours)
    assert roles(stored(live, "typed")) == ["left out", "feature", "feature", "label"]


def test_the_page_shows_the_columns_takes_changes_and_asks_before_replacing(live, page, table):
    page.goto(f"{live.url}/data")
    page.set_input_files("[name=file]", table)
    expect(page.locator("[name=name]")).to_have_value("Uber")
    expect(page.locator("[data-question]")).to_contain_text("Choose the column to predict")
    page.get_by_label(f"Role of {NAME}").select_option("label")
    expect(page.locator("[data-question]")).to_contain_text("in doubt")
    page.get_by_label("Type of Masse").select_option("decimal_comma")
    expect(page.locator("#preview")).to_contain_text("20 rows of 2 features")
    page.get_by_label("Role of Date, local").select_option("left out")
    expect(page.locator("#preview")).to_contain_text("20 rows of 1 feature;")
    assert stored(live, "uber") is None

    since = live.client.add_dataset("uber", table, label="4", decimal="comma", keep=["1"])
    page.once("dialog", lambda dialog: dialog.dismiss())
    page.click("#add button.primary")
    expect(page.locator("[role=alert]")).to_contain_text("was left as it is")
    assert stored(live, "uber").digest == since.digest
    page.once("dialog", lambda dialog: dialog.accept())
    page.click("#add button.primary")
    expect(page.locator("#dataset-uber")).to_be_in_viewport()
    assert roles(stored(live, "uber")) == ["left out", "feature", "left out", "label"]
    assert [error for error in page.errors if "409" not in error] == []


def test_the_page_lets_a_column_that_may_give_the_label_away_be_kept(live, page, tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "age,label\n" + "".join(f"{20 + n // 2},{n // 20}\n" for n in range(40))
    )
    page.goto(f"{live.url}/data")
    page.set_input_files("[name=file]", path)
    expect(page.get_by_label("Role of age").locator(":checked")).to_have_text("undecided")
    page.get_by_label("Role of age").select_option("feature")
    expect(page.locator("#preview")).to_contain_text("40 rows of 1 feature;")


def test_every_way_in_gives_the_same_data_set_and_replaces_none_unasked(live, table):
    options = {"label": "4", "decimal": "comma"}
    first = live.client.add_dataset("once", table, **options)
    sent = {"content": table.read_bytes(), "params": options}
    assert live.http.put("/api/datasets/once", **sent).json()["digest"] == first.digest
    seen = live.http.post("/api/dataset-previews", **sent).json()
    words = ("data", "add", "once", table, "--label=4", "--decimal=comma")
    dry = json.loads(live.run(*words, "--dry-run", "--json").stdout)
    assert seen["columns"] == dry["columns"] == first.model_dump()["columns"]

    sent["params"] = options | {"keep": "1"}
    assert live.http.put("/api/datasets/once", **sent).status_code == 409
    with pytest.raises(Conflict, match="--replace"):
        live.client.add_dataset("once", table, keep=["1"], **options)
    assert stored(live, "once").digest == first.digest
    assert live.run(*words, "--keep=1", "--replace").returncode == 0
    assert stored(live, "once").shape == (3,)


@pytest.mark.parametrize("name", ["digits", "mnist"])
def test_pictures_of_ones_own_cannot_take_a_standard_name(live, name):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for number in range(40):
            with archive.open(f"{number % 10}/{number}.png", "w") as file:
                Image.fromarray(np.full((28, 28), number, np.uint8)).save(file, "PNG")
    reply = live.http.put(f"/api/datasets/{name}?replace=true", content=content.getvalue())
    assert (reply.status_code, stored(live, name).digest) == (422, None)
    assert f"such as my_{name}" in reply.text


def test_scale_is_swept_and_each_model_comes_with_its_own_files(live, page, table, tmp_path):
    live.client.add_dataset("swept", table, label="4", decimal="comma")
    parameters = {"dataset": "swept", "scale": ["auto", "none"]}
    sweep = live.finish(live.submit("libsvm", parameters, keep_weights=True))
    assert "largest class of swept scores 60.00%" in live.run("show", sweep.id).stdout
    scaled, plain = sweep.records()
    name, said = f"run-{scaled.id}.model", live.run("weights", scaled.id).stdout
    assert said == f"Saved {name}, {name}.features.json, {name}.range\n"
    model = (live.folder / name).read_bytes()
    assert live.http.get(f"/api/runs/{scaled.id}/weights").content == model
    assert live.client.save_weights(plain.id, tmp_path / "m").read_text().startswith("svm_type")
    assert sorted(path.name for path in tmp_path.glob("m*")) == ["m", "m.features.json"]
    page.goto(f"{live.url}/runs/{scaled.id}")
    with page.expect_download() as download:
        page.get_by_text("Download the model").click()
    assert zipfile.ZipFile(download.value.path()).read("svm.model") == model
