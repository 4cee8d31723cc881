import bz2
import contextlib
import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.datasets import load_svmlight_file

from tests.support.needs import real_data
from tsgd_sweep import SweepError
from tsgd_sweep.contract.datasets import ReadOptions
from tsgd_sweep.data.formats.reading import read
from tsgd_sweep.data.store import Datasets
from tsgd_sweep.data.tidying import tidy

CSV = "height,mass,label\n1.5,1200,ant\n-2,3.25,bée\n0,7,ant\n4,1e-3,bée\n"
SPARSE = "3 1:1.5 2:1200\n1 1:-2 2:3.25\n3 2:7\n1 1:4 2:1e-3\n"
X = [[1.5, 1200], [-2, 3.25], [0, 7], [4, 0.001]]
GERMAN = CSV.replace(",", ";").replace(".", ",")


@pytest.fixture(scope="module")
def parse(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "given"

    def parse(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read(path, ReadOptions(**options))

    return parse


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r").rstrip(),
        CSV.replace(",", "\t"),
        CSV.replace(",", " , ").replace("label", "Label"),
        GERMAN,
        "sep=;\n" + GERMAN.replace("1200", "1.200"),
        CSV.replace("1200", '"1,200"').replace("-2", "−2"),
        "Insects, weighed\n\n" + CSV.replace("\n0", "\n\n,,\n0"),
        "Insects,,,,\n" + CSV.replace("\n", ",,\n") + ",,,,\n",
        "".join(f"{number or ''},{line}\n" for number, line in enumerate(CSV.splitlines())),
        "".join(f"{number or 'ID'},{line}\n" for number, line in enumerate(CSV.splitlines())),
        bz2.compress(CSV.encode()),
        CSV.replace("é", "e\u0301", 1),
        CSV.replace(",", "   "),
        "".join(f"{number},{line}\n" for number, line in enumerate(CSV.splitlines()))[2:],
    ],
    ids=range(16),
)
def test_a_csv_as_spreadsheets_save_it_gives_the_clean_table(parse, content):
    np.testing.assert_equal(parse(content).arrays, {"x_train": X, "y_train": ["ant", "bée"] * 2})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CSV.encode("cp1252"), "line 3: it is not UTF-8.*CSV UTF-8"),
        (CSV.encode("utf-16"), "line 1: it is not UTF-8"),
        (CSV.replace("label", "kind"), "--label COLUMN. Its columns are height, mass, kind"),
        (CSV.replace("0,7", "0,7 kg"), "line 4, column mass: '7 kg' is not a plain number"),
        (CSV.replace("0,7,", "0,7,1,"), "line 4: it has 4 cells, and the other lines 3"),
        (CSV + CSV, "line 6: it repeats the header"),
        (CSV.replace("height", "mass"), "two columns are called 'mass'"),
        ('a,label\n"1,234",x\n2,y\n', "line 2, column a: '1,234' could have decimals or thousands"),
        ("a;label\n1.234;x\n2;y\n", "--decimal point"),
        ("a;label\n1,5;x\n2.5;y\n3,5;y\n", "line 3, column a: '2.5' .*decimal comma"),
        ("label,a\n" + "x,red\ny,blue\n" * 5 + 'x,"red\ny,blue\n', "line 12: a quote is left open"),
        (CSV.replace("0,7", "0,inf"), "line 4, column mass: 'inf' is not a plain number"),
        (CSV.replace("0,7", "0,1e999"), "line 4, column mass: '1e999' is not a plain number"),
        (CSV.replace("0,7,ant", "0,7"), "line 4: it has 2 cells, and the other lines 3"),
        (CSV.replace("0,7,ant", "0,7,a\x1bt"), "line 4, its label: .*control character"),
        ("a,label\n" + "1,0\n1,1\n" * 5 + "2,l\n2,1\n", "line 12, column label: 'l' is not a"),
        ("a,label\n" + "".join(f"c{n % 101},x\n" for n in range(303)), "101 different texts"),
        ("a,label\nann,x\nbob,y\ncy,y\n", "no column is left beside the label.*--keep"),
        ("a,label\n", "a header, but no rows"),
        ("", "neither a CSV"),
        (SPARSE.replace("2:7", "2:seven"), "line 3: '2:seven' is not index:value"),
        (SPARSE.replace("2:7", "2:nan"), "line 3: '2:nan' is not index:value"),
        (SPARSE.replace("2:7", "2:7 1:1"), "line 3: .*sorted"),
        (SPARSE.replace("2:7", "2000000000:7"), "line 3: an index is above"),
        (SPARSE.replace(".", ","), "line 1: '1:1,5' is not index:value"),
        (SPARSE.replace(" ", ";"), "line 1: .*no commas, semicolons"),
        (SPARSE.replace("3 2:7", "2:7"), "line 3: it starts with '2:7'"),
        (
            SPARSE.replace("3 1:1.5", "3,4 1:1.5"),
            "line 1: it starts with '3,4'. Expected one label",
        ),
    ],
    ids=range(28),
)
def test_a_bad_or_ambiguous_file_gets_its_line_and_cause(parse, content, message):
    with pytest.raises(SweepError, match=message):
        parse(content)


def test_options_settle_what_a_csv_leaves_open(parse):
    text = "name;size;colour;ripe;kind\n" + "a;1.250;red;yes;1\nb;2;Green;no;2\nc;3;blue;no;1\n" * 2
    for decimal, size in (("point", 1.25), ("comma", 1250)):
        raw = parse(text, label="Kind", ignore=["name"], decimal=decimal)
        expected = [[size, 0, 0, 1, 1], [2, 0, 1, 0, 0], [3, 1, 0, 0, 0]] * 2
        np.testing.assert_equal(raw.arrays, {"x_train": expected, "y_train": [1, 2, 1] * 2})
    headless = parse(CSV.partition("\n")[2], label="3")
    np.testing.assert_equal(headless.arrays, parse(CSV).arrays)


def test_a_first_row_is_a_header_only_if_it_looks_like_one_or_is_said_to_be(parse):
    assert parse("0,1,2\n5,6,1\n7,8,0\n", label="2").arrays["y_train"].tolist() == [1, 0]
    assert len(parse("0,1,2\n5,6,1\n7,8,0\n", label="3", header=False).arrays["y_train"]) == 3
    assert len(parse("x,o,won\no,x,lost\n" * 3, label="3").arrays["y_train"]) == 6
    for first in ("?,1,2,0", ",,2,0"):
        assert parse(f"{first}\n5,6,7,1\n", label="4").arrays["y_train"].tolist() == [0, 1]


def test_a_column_of_codes_can_be_said_to_be_categories(parse):
    text = "age,label\n" + "30-39,a\n?,b\n40-49,a\n" * 2
    assert parse(text, categories=["age"]).arrays["x_train"][:3].argmax(1).tolist() == [1, 0, 2]


def test_a_column_or_a_files_name_can_give_the_split(parse, tmp_path):
    header, *rows = CSV.splitlines()
    splits = ["train", "Train", "test", "test"]
    in_one = parse(f"{header},split\n" + "".join(map("{},{}\n".format, rows, splits))).arrays
    np.testing.assert_equal(in_one["x_test"], X[2:])
    (tmp_path / "my_train.csv").write_text("\n".join([header, *rows[:2]]), encoding="utf-8")
    (tmp_path / "my_test.csv").write_text(
        "label,mass,height\nant,7,0\nbée,.001,4", encoding="utf-8"
    )
    (tmp_path / "README.md").write_text("About")
    np.testing.assert_equal(read(tmp_path).arrays, in_one)
    np.testing.assert_equal(
        read(tmp_path / "my_train.csv", test=tmp_path / "my_test.csv").arrays, in_one
    )


@pytest.mark.parametrize(
    "content",
    [
        SPARSE,
        "\ufeff" + SPARSE.replace("\n", " \r\n\r\n"),
        SPARSE.replace("\n", "\r"),
        SPARSE.replace(" ", "\t").replace("2:7", "2:7\t"),
        "# A comment\n" + SPARSE.replace("3 ", "+3.0 qid:4 ").replace("2:7", "1:0 2:7 # note"),
        SPARSE.replace("1:", "0:").replace("2:", "1:"),
        bz2.compress(SPARSE.encode()),
    ],
    ids=range(7),
)
def test_libsvm_text_as_people_save_it_gives_the_clean_data_set(parse, tmp_path, content):
    raw, datasets = parse(content), Datasets(tmp_path)
    np.testing.assert_equal(raw.arrays["x_train"].toarray(), X)
    assert datasets.add("a", raw).digest == datasets.add("b", parse(SPARSE)).digest


@pytest.mark.parametrize("text", ["1_0 1:1\n10 1:2\n", "label,a\n1_0,1\n10,2\n"])
def test_a_label_with_an_underscore_is_a_name_though_python_reads_it_as_a_number(parse, text):
    assert parse(text).arrays["y_train"].tolist() == ["1_0", "10"]


def test_heart_scale_is_read_as_scikit_learn_reads_it_and_stays_sparse():
    x, y = load_svmlight_file(real_data("heart_scale"))
    data = tidy(read(real_data("heart_scale")), None)
    ours, classes = data.as_given()
    assert (ours != x).nnz == 0
    np.testing.assert_equal(data.classes[classes], y)


def test_a_test_file_may_have_more_features_and_labels_may_be_names(tmp_path):
    (tmp_path / "a1a").write_text("spam 1:1\nham 2:1\nham\n")
    (tmp_path / "a1a.t").write_text("ham 9000000:1\n")
    added = Datasets(tmp_path / ".home").add("mail", read(tmp_path))
    assert (added.train, added.test, added.shape, added.nonzeros) == (3, 1, (9_000_000,), 3)
    assert [count.label for count in added.counts] == ["ham", "spam"]


@pytest.mark.parametrize(
    ("labels", "target", "classes"),
    [
        (np.arange(60) % 3 + 7, None, 3),
        (np.arange(60) * 1000, None, 0),
        (np.arange(60) % 3 / 2, None, 0),
        (np.arange(60) % 3, "number", 0),
        (np.arange(60) % 30, "classes", 30),
    ],
)
def test_a_label_is_a_class_or_a_quantity(parse, tmp_path, labels, target, classes):
    raw = parse("".join(f"{label} 1:{row}\n" for row, label in enumerate(labels)))
    assert Datasets(tmp_path).add("mine", raw, target).classes == classes


@given(
    x=arrays(
        float, st.tuples(st.integers(2, 6), st.integers(1, 4)), elements=st.floats(-1e30, 1e30)
    ),
    delimiter=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(["point", "comma"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_table_that_is_written_is_read_back(parse, x, delimiter, decimal, quoting):
    writer = csv.writer(text := io.StringIO(), delimiter=delimiter, quoting=quoting)
    writer.writerow(["label", *(f"c{n}" for n in range(x.shape[1]))])
    mark = "." if decimal == "point" else ","
    writer.writerows(["a, b", *(repr(v).replace(".", mark) for v in row)] for row in x.tolist())
    np.testing.assert_equal(parse(text.getvalue(), decimal=decimal).arrays["x_train"], x)


@given(
    clean=st.sampled_from([CSV, GERMAN, SPARSE]),
    edits=st.lists(
        st.tuples(st.integers(0, 70), st.integers(0, 9), st.text(',;:"\n\r #1.-e\0é', max_size=4)),
        max_size=4,
    ),
)
def test_a_mangled_file_gives_finite_numbers_or_a_message(parse, clean, edits):
    for start, length, new in edits:
        clean = clean[:start] + new + clean[start + length :]
    with contextlib.suppress(SweepError):
        x = tidy(parse(clean), None).x_train
        assert np.isfinite(x.sum())
