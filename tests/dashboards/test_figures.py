import plotly.graph_objects as go
import pytest
from scipy import stats

from tests.support.desk import Desk
from tsgd_dashboards import catalog, tables


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path, None)
    yield desk
    desk.close()


def accuracy(claim, epoch):
    return claim.params["ur"] + claim.params["lr"] + epoch / 10 + claim.seed**2 / 100


def curve(claim):
    names = ("test_accuracy", "val_accuracy", "train_accuracy", "train_loss")
    return [{"epoch": e} | dict.fromkeys(names, accuracy(claim, e)) for e in (1, 2)]


def results_of(desk, parameters, curve=curve, **keys):
    sweep_id = desk.submit(parameters, "image", **keys)
    desk.train(curve)
    return desk.service.results(sweep_id)


def lines(figure):
    return {trace["name"]: trace for trace in figure["data"] if "name" in trace}


def test_a_line_is_the_mean_over_seeds_and_its_band_is_their_range(desk):
    results = results_of(desk, {"ur": [0.2, 0.1], "lr": 0}, seeds=3)
    figure = catalog.draw(results, "test_accuracy_by_ur")
    assert list(lines(figure)) == ["0.1", "0.2"]
    assert lines(figure)["0.1"]["y"] == pytest.approx([0.2 + 0.14 / 3, 0.3 + 0.14 / 3])
    assert figure["data"][0]["y"] == pytest.approx([0.29, 0.39, 0.31, 0.21])


def test_other_swept_parameters_are_held_and_named_never_averaged(desk):
    results = results_of(desk, {"ur": [0.1, 0.2], "lr": [0.01, 0.05]})
    figure = catalog.draw(results, "test_accuracy_by_ur")
    assert [line["y"][-1] for line in lines(figure).values()] == pytest.approx([0.36, 0.46])
    assert "LR = 0.05" in figure["layout"]["title"]["subtitle"]["text"]


def test_table_6_has_each_rows_measured_accuracy_with_its_t_interval(desk):
    results = results_of(desk, {"transition": ["3/8", "1/8"], "lr": 0}, seeds=3)
    rows = tables.levels(results, "transition").rows
    values = [0.31, 0.34, 0.39]
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert [row[0] for row in rows] == ["1/8", "1/4", "3/8", "1/2", "5/8", "3/4"]
    measured = f"34.67% ± {50 * (high - low):.2f}"
    assert rows[0] == ["1/8", "9,775", "1.00047123", "1.00046062", measured, "3"]
    assert rows[1][4] == "not swept"


def test_a_value_that_diverged_shows_as_that_and_has_no_mean(desk):
    def unstable(claim):
        return None if (claim.params["ur"], claim.seed) == (0.5, 2) else curve(claim)

    results = results_of(desk, {"ur": [0.1, 0.5]}, unstable, seeds=3)
    assert "0.5 · 1 of 3 diverged" in lines(catalog.draw(results, "train_loss_by_ur"))
    assert lines(catalog.draw(results, "result_by_ur"))["Diverged"]["x"] == ["0.5"]
    assert tables.levels(results, "ur").rows[1] == ["0.5", "diverged", "1 of 3 diverged"]


def test_the_schedule_marks_the_transition(desk):
    results = results_of(desk, {"transition": 0.25})
    weight, rate, dot = catalog.draw(results, "schedules")["data"]
    assert (dot["x"], dot["y"]) == ([19_550], [0.01])
    assert weight["y"][weight["x"].index(19_550)] == pytest.approx(0.01)
    assert rate["y"] == pytest.approx([0.1, 0.005], abs=1e-5)


@pytest.mark.parametrize(
    ("parameters", "keys"),
    [
        ({}, {}),
        ({"gamma": [1, 1.001], "model": ["fcnn", "resnet18"]}, {"seeds": 2}),
        ({"transition": [0.5], "train_size": [None, 100]}, {"method": "one_at_a_time"}),
        ({"gamma": {"min": 1.0001, "max": 1.01, "log": True}}, {"method": "tpe", "trials": 14}),
        ({"ur": {"min": 0.1, "max": 0.5}, "epochs": [1, 2]}, {"method": "random", "trials": 14}),
    ],
)
def test_every_figure_is_valid_plotly_before_and_after_training(desk, parameters, keys):
    sweep_id = desk.submit(parameters, "image", **keys)
    for trained in (False, True):
        results = desk.service.results(sweep_id)
        for name in catalog.figures(results.spec):
            figure = go.Figure(catalog.draw(results, name))
            assert "schedules" in name or bool(figure.layout.annotations) != trained
        for name in parameters:
            assert tables.levels(results, name).rows or not trained
        desk.train(curve)
