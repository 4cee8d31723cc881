"""What a table's columns are taken for, whether they come from CSV, Excel or Parquet."""

import contextlib
import datetime
import io
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from tests.support.needs import real_data
from tsgd_sweep import Client, SweepError
from tsgd_sweep.contract.datasets import ReadOptions, TableOptions
from tsgd_sweep.data.formats.reading import read
from tsgd_sweep.data.formats.tables.reading import table_of
from tsgd_sweep.data.loading import load
from tsgd_sweep.data.store import Datasets

ROWS = 60
RANDOM = np.random.default_rng(0)
SORTED = pd.DataFrame({"a": RANDOM.normal(size=ROWS).round(4), "label": np.repeat([*"xyz"], 20)})
MIXED = pd.DataFrame(
    {
        "Mass, g": [1.234, None, 1e-7, 2.0, 1.234, 3.5],
        "legs": pd.array([6, 8, None, 6, 6, 8], "Int64"),
        "seen": [datetime.date(2024, 1, day) for day in range(13, 19)],
        "ripe": [True, False] * 3,
        "colour": ["red", None, "grün", "red", "red", "red"],
        "label": ["ant", "bee"] * 3,
    }
)


@pytest.fixture
def file(tmp_path):
    """Saves text, bytes or a data frame. The name tells nothing of the format."""

    def file(content):
        content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
        (tmp_path / "t").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "t"

    return file


@pytest.fixture
def add(file, tmp_path):
    """Returns the data set's view, its rows in the file's order, and their labels."""

    def add(content, **options):
        store, asked = Datasets(tmp_path / "home"), ReadOptions(**options)
        view = store.add("t", read(file(content), asked), asked.target)
        data = load("t", store.file(view.digest)).unfilled()
        x, y = data.as_given()
        return view, x, (y if data.classes is None else data.classes[y]).tolist()

    return add


def saved(frame, kind):
    getattr(frame, f"to_{kind}")(content := io.BytesIO(), index=False)
    return content.getvalue()


def read_table(path, options=None):
    return table_of(
        [(path.name, path.read_bytes())], options or TableOptions(), (), lambda *_: None
    )


def workbook(change):
    change(book := openpyxl.Workbook())
    book.save(content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize("kind", ["csv", "excel", "parquet"])
def test_every_format_gives_the_same_named_and_typed_columns(file, add, kind):
    table = read_table(file(saved(MIXED, kind)))
    assert [(column.name, column.type) for column in table.columns] == list(
        zip(MIXED, ["number", "number", "date", "text", "text", "text"], strict=True)
    )
    np.testing.assert_equal(table.column("mass, G").values(), MIXED["Mass, g"].to_numpy())
    np.testing.assert_equal(table.column("2").values(), [6, 8, np.nan, 6, 6, 8])
    assert table.column("colour").values().tolist() == ["red", "", "grün", "red", "red", "red"]
    assert add(saved(MIXED, kind))[0].digest == add(MIXED)[0].digest


@pytest.mark.slow
def test_the_command_line_and_a_csv_load_neither_library_of_the_other_formats(file):
    code = (
        "import sys, pathlib, tsgd_api.cli; early = 'numpy' in sys.modules\n"
        "from tsgd_sweep.data.formats.reading import read\n"
        f"read(pathlib.Path({str(file(MIXED))!r}))\n"
        "print(early, sys.modules.keys() & {'pyarrow', 'python_calamine', 'pandas'})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False set()\n"


def test_a_sheet_is_found_among_others_and_keeps_its_own_rows_and_columns(file, add):
    def fill(book):
        book.active["A1"] = "A cover"
        sheet = book.create_sheet("Results")
        sheet["B1"] = "A title"
        for row in [[], ["kind", "a", "b"], *([None, n / 8, n % 3] for n in range(10))]:
            sheet.append([None, *row])
        for cells, kind in (("B4:B8", "x"), ("B9:B13", "y")):
            sheet[cells[:2]] = kind
            sheet.merge_cells(cells)
        sheet["D5"] = "#DIV/0!"
        book.copy_worksheet(sheet)["C6"] = "1,500"

    view, x, y = add(content := workbook(fill), label="2")
    assert (y, [column.number for column in view.columns]) == (["x"] * 5 + ["y"] * 5, [2, 3, 4])
    np.testing.assert_equal(x[:3], [[0, 0], [0.125, np.nan], [0.25, 2]])
    assert "The sheet is 'Results'. For one of ['Sheet', 'Results Copy']" in view.notes[1]
    # Beside true numbers, a text might have either decimal mark.
    with pytest.raises(SweepError, match=r"row 6, column a: '1,500'"):
        read(file(content), ReadOptions(label="kind", sheet="results copy"))
    with pytest.raises(SweepError, match=r"no sheet 'Result'. Did you mean results"):
        read(file(content), ReadOptions(sheet="Result"))


def test_an_opendocument_sheet_is_read(add):
    def cells(*values):
        typed = '<table:table-cell office:value-type="{}" office:{}value="{}"/>'
        kinds = {str: ("string", "string-"), float: ("float", "")}
        return "".join(typed.format(*kinds[type(value)], value) for value in values)

    rows = [cells("a", "label"), *[cells(1.234, "x"), cells(2.0, "y")] * 2]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="S">{body}</table:table>')
    _, x, y = add(content.getvalue())
    assert (x[:, 0].tolist(), y) == ([1.234, 2] * 2, ["x", "y"] * 2)


def test_a_stray_cell_in_a_sheets_far_corner_is_an_error_and_no_crash(file):
    content = workbook(lambda book: [book.active.cell(*at, 1) for at in ((1, 1), (2**20, 2**14))])
    with pytest.raises(SweepError, match="cannot be read as a workbook"):
        read(file(content))


@pytest.mark.parametrize("kind", ["excel", "parquet"])
def test_a_damaged_file_gives_a_table_or_a_message(file, kind):
    whole = saved(MIXED, kind)
    with pytest.raises(SweepError, match=r"damaged|cannot be read"):
        read(file(whole[:-40]))
    for place in range(4, len(whole), len(whole) // 60):
        with contextlib.suppress(SweepError):
            raw = read(file(whole[:place] + b"\xff\0\xff" + whole[place + 3 :]))
            assert raw.arrays["x_train"].shape[1] == len(raw.layout.features)


def test_splits_may_be_of_different_formats_in_one_zip(file):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("train.parquet", saved(MIXED, "parquet"))
        archive.writestr("test.xlsx", saved(MIXED[MIXED.columns[::-1]], "excel"))
    arrays = read(file(content.getvalue())).arrays
    np.testing.assert_equal(arrays["x_test"], arrays["x_train"])


def test_parquets_index_categories_and_lists(add):
    frame = MIXED[["legs", "label"]].astype({"label": "category"}).assign(more=[[1, 2]] * 6)
    frame.set_axis([5, 3, 9, 0, 1, 2]).to_parquet(content := io.BytesIO())
    view, _, y = add(content.getvalue())
    assert [column.role for column in view.columns] == ["feature", "label", "left out", "left out"]
    assert y == MIXED["label"].tolist()
    assert "Lists and records are not read, so these are empty: ['more']." in view.notes


def test_penguins_are_added_with_their_gaps_counted(add):
    view, x, y = add(real_data("tables/penguins.csv").read_bytes(), label="species")
    theirs = pd.read_csv(real_data("tables/penguins.csv"))
    assert [column.missing for column in view.columns] == theirs.isna().sum().tolist()
    np.testing.assert_equal(x[:, 3:7], theirs.select_dtypes("number").to_numpy())
    assert (y, view.majority) == (theirs["species"].tolist(), 152 / 344)
    assert [note.rpartition(": ")[2] for note in view.notes[1:]] == [
        "8 in 4 columns.",
        "11 in 1 column.",
    ]


@pytest.mark.parametrize("gap", ["", "?", "NA", "n/a", "NaN", "-", "#N/A", "-999"])
def test_a_missing_number_is_kept_as_one_and_a_row_without_a_label_is_left_out(add, gap):
    text = f"a,label\n1,0\n{gap},1\n3,0\n4,{gap}\n8,1\n"
    view, x, y = add(text, missing=["-999"])
    np.testing.assert_equal((x[:, 0], y), ([1, np.nan, 3, 8], [0, 1, 0, 1]))
    assert "Left out for having no label: 1 of 5 rows. The first is t, line 5." in view.notes


def test_a_plugin_gets_gaps_filled_from_the_training_split_alone(tmp_path, file):
    text = "a,split,label\n1,train,x\n3,train,y\n,train,x\n1000,test,y\n,test,x\n"
    store = Datasets(tmp_path / "home")
    data = load("t", store.file(store.add("t", read(file(text))).digest))
    np.testing.assert_equal((data.x_train[:, 0], data.x_test[:, 0]), ([1, 3, 2], [1000, 2]))
    assert [str(feature) for feature in data.features] == ["a"]


@pytest.mark.parametrize(
    "values",
    [
        np.arange(1, ROWS + 1),
        np.arange(ROWS)[::-1] * 10 + 1000,
        RANDOM.permutation(ROWS),
        RANDOM.permutation(2 * ROWS)[:ROWS],
        np.r_[101:121, 201:221, 301:321],
        [*range(30), None, 29, *range(30, 58)],
        [f"S-{n:03}" for n in range(ROWS)],
        [f"{n:04}" for n in range(ROWS)],
        pd.date_range("2024-01-01", periods=ROWS),
    ],
    ids=range(9),
)
def test_a_column_that_counts_or_names_the_rows_is_left_out_unless_it_is_kept(add, values):
    frame = SORTED.assign(**{"Weight, net": values})
    view, x, _ = add(frame)
    np.testing.assert_equal(x[:, 0], SORTED["a"].to_numpy())
    assert (view.shape, view.columns[2].role) == ((1,), "left out")
    assert view.notes[1].startswith("Left out: the column 'Weight, net', since it")
    assert view.notes[1].endswith("--keep '#3'")
    assert add(frame, keep=["#3"])[0].shape > (1,)


@pytest.mark.parametrize(
    "values",
    [
        np.sort(RANDOM.integers(18, 70, (3, ROWS // 3))).ravel(),
        np.arange(ROWS) % 24,
        RANDOM.choice(10**6, ROWS, replace=False),
        RANDOM.normal(size=ROWS),
        [f"town {n % 25}" for n in range(ROWS)],
    ],
    ids=["ages sorted in each class", "hours", "prices", "fractions", "towns"],
)
def test_a_measurement_is_not_taken_for_an_identifier(add, values):
    view = add(SORTED.assign(b=values))[0]
    assert (view.columns[2].role, view.notes[1:]) == ("feature", [])


def test_a_measurement_by_which_the_rows_are_sorted_stays_and_may_get_a_caution(add):
    rising = np.sort(RANDOM.choice(10**6, ROWS, replace=False))
    shuffled = SORTED.sample(frac=1, random_state=0)
    assert add(shuffled.assign(price=rising))[0].shape == (2,)
    view = add(SORTED.assign(time=rising / 7))[0]
    assert (view.shape, view.notes[1][:8]) == ((2,), "Caution:")


@pytest.mark.parametrize(
    "values",
    [np.sort(RANDOM.choice(10**7, ROWS, replace=False)), np.arange(ROWS)[::-1] // 4],
    ids=["incomes or case numbers", "ages or subjects"],
)
def test_whole_numbers_in_the_order_of_the_classes_are_a_question(add, values):
    with pytest.raises(SweepError, match=r"gives the label away: --ignore b.*--keep b"):
        add(frame := SORTED.assign(b=values))
    assert [add(frame, **{option: ["b"]})[0].shape for option in ("ignore", "keep")] == [(1,), (2,)]


def test_a_counter_is_known_though_rows_without_a_label_leave_gaps_in_it(add):
    frame = SORTED[:12].assign(n=range(12), label=["x", "y", None] * 4)
    assert add(frame)[0].shape == (1,)


def test_a_counter_that_starts_again_in_the_test_file_is_left_out(tmp_path):
    for split in ("train", "test"):
        SORTED.assign(n=range(ROWS)).to_csv(tmp_path / f"{split}.csv", index=False)
    assert read(tmp_path).arrays["x_test"].shape == (ROWS, 1)


@pytest.mark.parametrize(
    ("text", "options", "first_row"),
    [
        ("a;b\n1.5;2,25\n1,200.5;1.200,5", {}, [1.5, 2.25]),
        ("a;b\n1.1;1,000\n1.2;2,500", {}, "line 2, column b: '1,000' could have decimals"),
        ("a;b\n1.1;1,000\n1.2;2,500", {"decimal": "comma"}, [1.1, 1]),
        ("a;b\n1.1;1,000\n1.2;2,500", {"decimal_point": ["b"]}, [1.1, 1000]),
        ("a;b\n1,5;1,250\n2;2", {}, [1.5, 1.25]),
        ("a;b\n1,5;1.250\n2;2", {}, "column b: '1.250' could have decimals"),
        ("a\tb\n1,5\t1.250\n2\t2", {}, "column b: '1.250' could have decimals"),
        ("a;b\n1,250;1,250\n2;2", {"decimal": "comma", "decimal_point": ["2"]}, [1.25, 1250]),
        ("a,b\n1,1.250\n2,2", {}, [1, 1.25]),
        ("a,b\n1.5,1\n2,2", {"decimal_comma": ["a"]}, "'1.5' is not a plain .* decimal comma"),
        ('a,b\n"$1,013",40%\n-$5,2.5%', {}, [1013, 40]),
        ("a;b\n1.013,50 €;7 kg\n5 €;8 kg", {}, [1013.5, 7]),
        ("a,b\n0.4,1\n0.5,1\n40%,2", {}, "line 4, column a: '40%' is not a plain number"),
    ],
)
def test_each_column_has_its_own_decimal_mark_and_doubt_is_a_question(
    file, text, options, first_row
):
    def numbers():
        return [c.values()[0] for c in read_table(file(text), TableOptions(**options)).columns]

    if isinstance(first_row, str):
        with pytest.raises(SweepError, match=first_row):
            numbers()
    else:
        assert numbers() == first_row


def test_measurements_in_mixed_units_are_a_question_and_not_names(add):
    with pytest.raises(SweepError, match=r"line 2, column b: '0 g' is not a plain number"):
        add(SORTED.assign(b=[f"{n} {('g', 'kg')[n % 2]}" for n in range(ROWS)]))


@pytest.mark.parametrize("form", ["ND", "<0.5", "({}.5)"])
def test_measurements_among_many_other_cells_are_a_question_and_not_categories(add, form):
    with pytest.raises(SweepError, match=r"line 3, column b: .* is not a plain number"):
        add(SORTED.assign(b=[form.format(n) if n % 2 else n / 7 for n in range(ROWS)]))


def test_spellings_and_fractions_can_be_kept_apart_as_classes_and_categories(add):
    genes = pd.DataFrame({"a": ["Bb", "BB", "bb"] * 3, "label": ["AA", "Aa", "aa"] * 3})
    view, _, y = add(genes, categories=["a", "label"])
    assert (view.shape, y) == ((3,), genes["label"].tolist())
    assert add("a,label\n" + "1,1.1\n2,1.10\n" * 3, target="classes")[2] == ["1.1", "1.10"] * 3


@pytest.mark.parametrize("top", ["Made,today,by,Jo\nn,m,a,label\n", ",,a,label\n"])
def test_the_row_that_names_the_label_is_the_header(add, top):
    rows = SORTED.assign(n=range(ROWS), m=0.5)[["n", "m", "a", "label"]]
    assert add(top + rows.to_csv(index=False, header=False))[2] == SORTED["label"].tolist()


def test_a_workbook_with_a_legend_grouped_headings_durations_and_unsaved_formulas(file, add):
    def fill(book):
        for row in [["Author", "Jo"], ["Unit", "mm"], ["label", "the species"]]:
            book.active.append(row)
        sheet = book.create_sheet("Data")
        sheet.append(["Sepal", None, "Petal", None, "took", "twice", "kind"])
        sheet.append(["length", "width"] * 2)
        for cells in ("A1:B1", "C1:D1", "E1:E2", "F1:F2", "G1:G2"):
            sheet.merge_cells(cells)
        for n in range(10):
            took = datetime.timedelta(minutes=n * n + 1)
            sheet.append([1.5, 2.5, 3.5, 4.5, took, "=A3*2", "xy"[n % 2]])

    view, x, _ = add(content := workbook(fill), label="kind")
    assert [column.name for column in view.columns[1:3]] == ["Sepal width", "Petal length"]
    assert x[1].tolist() == [1.5, 2.5, 3.5, 4.5, 120]
    assert "Left out: the column 'twice', since it is empty." in view.notes
    with pytest.raises(SweepError, match=r"--label COLUMN.*The sheet is 'Data'"):
        read(file(content))


@pytest.mark.parametrize("header", ["", "a,b,,d,e,f,g\n"])
def test_column_numbers_count_the_empty_columns_too(add, header):
    _, x, y = add(header + "1,2,,4,5,0,7\n1,2,,4,5,1,8\n" * 2, label="6", ignore=["4"])
    assert (x[0].tolist(), y) == ([1, 2, 5, 7], [0, 1, 0, 1])


def test_a_name_wins_over_a_number_unless_that_has_a_hash(add):
    text = "3,1,2\n" + "5,0,7\n6,1,8\n" * 2
    assert [add(text, header=True, label=typed)[2][0] for typed in ("3", "#3")] == [5, 7]


def test_a_column_whose_name_has_a_comma_can_be_left_out(add):
    frame = SORTED.assign(**{"Date, local": 1})
    assert add(frame, ignore=["Date, local"])[0].shape == (1,)


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["+", "-"], ["+", "-"]),
        (["EU", "NA"], ["EU", "NA"]),
        (["None", "mild"], ["None", "mild"]),
        (["a", "A"], ["a", "A"]),
        (["apple", "APPLE", "apple", "pear."], ["apple"] * 3 + ["pear."]),
        (["1", "2", "more"], ["1", "2", "more"]),
        (["4G", "5G"], ["4G", "5G"]),
    ],
)
def test_labels_are_the_classes_that_they_name(add, cells, labels):
    assert add(pd.DataFrame({"a": 0.5, "label": cells * 3}))[2] == labels * 3


def test_a_doubtful_class_is_pointed_out_and_can_be_called_missing(add):
    frame = pd.DataFrame({"a": 0.5, "label": ["EU", "NA", "Asia", "EU", "eu", "NA"]})
    assert add(frame)[0].notes[1:] == [
        "Read as one name: 'eu' as 'EU'. To keep them apart: --categories label",
        "The class 'Asia' has only one row: t, line 4.",
        "'NA' is taken as a class. If it marks a missing label: --missing NA",
    ]
    assert add(frame, missing=["NA"])[2] == ["EU", "Asia", "EU", "EU"]


@pytest.mark.parametrize("form", ["${:,}", "{}%"])
def test_labels_with_a_currency_or_a_percent_sign_are_quantities(add, form):
    amounts = [1013 + n % 37 for n in range(200)]
    view, _, y = add(pd.DataFrame({"a": 0.5, "label": map(form.format, amounts)}))
    assert (view.classes, y) == (0, amounts)


@pytest.mark.parametrize(
    "footer",
    ["3.5,Total", "0.1,Mean\n1.1,SD", "0,Min\n0.1,Mean:\n\nSource: the lab", "Weighed in May,"],
)
def test_a_footer_is_left_out_and_named(add, footer):
    view, _, y = add(SORTED.to_csv(index=False) + footer)
    assert y == SORTED["label"].tolist()
    assert view.notes[1].startswith("Left out as a footer: t, line 62")


def test_a_last_row_from_south_dakota_or_of_average_quality_is_data(add):
    assert add("a,label\n" + "1,NY\n" * 5 + "2,SD\n")[2][-1] == "SD"
    assert add("a,label\n" + "1,good\n2,average\n" * 3)[2][-1] == "average"


def test_a_table_below_lines_that_look_like_it_starts_where_it_is_said_to(add):
    assert add("Year,2024\nSite,7\n" + SORTED.to_csv(index=False), start=3)[0].digest == (
        add(SORTED)[0].digest
    )


def test_a_preview_describes_every_column_beside_its_question(file):
    text = "Probe;Masse;Art\x1b[2J\n1.1;1,000;setosa\n1.2;;virginica\n1.2;2,500;setosa\n"
    with Client() as client:
        seen = client.preview_dataset(file(text))
        settled = client.preview_dataset(file(text), label="3", decimal="comma")
    assert (seen.dataset, "--label COLUMN" in seen.question) == (None, True)
    assert [(c.type, c.missing, c.examples, bool(c.question)) for c in seen.columns] == [
        ("number", 0, ["1.1", "1.2"], False),
        ("number", 1, ["1,000", "2,500"], True),
        ("text", 0, ["setosa", "virginica"], False),
    ]
    assert (settled.question, settled.columns[1].examples) == (None, ["1", "2.5"])
    assert "\x1b" not in seen.question + seen.columns[2].name
