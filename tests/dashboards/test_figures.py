import numpy as np
import plotly.graph_objects as go
import pytest
from scipy import stats

from examples.lion import Lion
from tests.support.desk import Desk
from tsgd_dashboards import phrases, tables
from tsgd_dashboards.figures import selection
from tsgd_dashboards.paper.sections import section_for
from tsgd_sweep.authoring.decorators import part_of
from tsgd_sweep.contract.metrics import Metric
from tsgd_sweep.planning.presets import preset_text
from tsgd_workers.optim.rules import numbers_for
from tsgd_workers.plugins.parts import offered, settled

RATES = {"min": 0.01, "max": 0.1, "log": True}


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
    return {
        trace["name"]: trace
        for trace in figure["data"]
        if "name" in trace and trace.get("showlegend", True)
    }


def test_a_line_is_the_mean_over_seeds_and_its_band_is_their_range(desk):
    results = results_of(desk, {"ur": [0.2, 0.1], "lr": 0}, seeds=3)
    figure = selection.draw(results, "test_accuracy_by_ur")
    assert list(lines(figure)) == ["0.1", "0.2"]
    assert lines(figure)["0.1"]["y"] == pytest.approx([0.2 + 0.14 / 3, 0.3 + 0.14 / 3])
    assert figure["data"][0]["y"] == pytest.approx([0.29, 0.39, 0.31, 0.21])


def test_other_swept_parameters_are_held_and_named_never_averaged(desk):
    results = results_of(desk, {"ur": [0.1, 0.2], "lr": [0.01, 0.05]})
    figure = selection.draw(results, "test_accuracy_by_ur")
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
    assert "0.5 · 1 of 3 diverged" in lines(selection.draw(results, "train_loss_by_ur"))
    assert lines(selection.draw(results, "result_by_ur"))["Diverged"]["x"] == [1]
    assert tables.levels(results, "ur").rows[1] == ["0.5", "diverged", "1 of 3"]


def test_the_schedule_marks_the_transition(desk):
    results = results_of(desk, {"transition": 0.25})
    weight, rate, dot = selection.draw(results, "schedules")["data"]
    assert (dot["x"], dot["y"]) == ([19_550], [0.01])
    assert weight["y"][weight["x"].index(19_550)] == pytest.approx(0.01)
    assert rate["y"] == pytest.approx([0.1 - 0.095 * step / 78_200 for step in rate["x"]])
    assert (rate["x"][0], rate["x"][-1]) == (1, 78_200)


@pytest.mark.parametrize("schedule", ["constant", "linear", "cosine", "step"])
def test_the_drawn_rate_is_the_one_that_the_update_gets_at_every_step(desk, schedule):
    parameters = {"optimizer": "adamw", "schedule": schedule, "warmup": 0.03, "epochs": 1}
    results = results_of(desk, parameters, lambda _: [{"test_accuracy": 1}])
    (rate,) = selection.draw(results, "schedules")["data"]
    used = [each.rate for each in numbers_for(results.trials[0].params, range(1, 392))]
    assert np.interp(range(1, 392), rate["x"], rate["y"]) == pytest.approx(used, abs=1e-6)


def test_a_plugins_rate_is_drawn_as_recorded_and_shows_beside_a_far_higher_one(desk):
    def records(claim):
        """The plugin doubles the rate that it is given, and stops a tenth into the run."""
        rates = {1955: 3e-4, 7820: 6e-4} if claim.code else {1: None}
        return [{"step": step, "test_accuracy": 1, "rate": rate} for step, rate in rates.items()]

    desk.new_worker(models=[offered(settled(part_of(Lion), "").schema)])
    variants = {"TSGD": {}, "Lion": {"optimizer": "lion", "warmup": 0.05}}
    figure = selection.draw(
        results_of(desk, {}, records, variants=variants), "schedules_by_variant"
    )
    (rate,) = (trace for trace in figure["data"] if trace["name"] == "Lion")
    assert (rate["x"][-1], rate["yaxis"]) == (7820, "y2")
    drawn = np.interp([391, 1955, 3910, 7820], rate["x"], rate["y"])
    assert drawn == pytest.approx([6e-5, 3e-4, 6e-4, 6e-4])
    assert figure["layout"]["yaxis2"]["type"] == "log"


@pytest.mark.parametrize(
    ("parameters", "keys"),
    [
        ({}, {}),
        ({"gamma": [1, 1.001], "model": ["fcnn", "resnet18"]}, {"seeds": 2}),
        ({"transition": [0.5], "train_size": [None, 100]}, {"method": "one_at_a_time"}),
        ({"gamma": {"min": 1.0001, "max": 1.01, "log": True}}, {"method": "tpe", "trials": 14}),
        ({"ur": [0.01, 0.1], "lr": [0.001, 0.05], "epochs": [1, 2]}, {"seeds": 2}),
        ({"ur": RATES, "lr": RATES}, {"method": "sobol", "trials": 20, "seeds": 2}),
        ({"ur": RATES, "lr": [0, 0.001]}, {"method": "saltelli", "trials": 8, "seeds": 2}),
        ({"epochs": [1, 2]}, {"method": "one_at_a_time", "variants": {"a": {}, "b": {"ur": 0.2}}}),
        ({"ur": {"min": 0.1, "max": 0.5}, "epochs": [1, 2]}, {"method": "random", "trials": 14}),
    ],
)
def test_every_figure_is_valid_plotly_before_and_after_training(desk, parameters, keys):
    sweep_id = desk.submit(parameters, "image", **keys)
    for trained in (False, True):
        results = desk.service.results(sweep_id)
        for name in selection.figures(results):
            figure = go.Figure(selection.draw(results, name))
            is_empty = any(note.xref == "paper" for note in figure.layout.annotations)
            assert name.startswith(("schedules", "shares")) or is_empty != trained, name
        for name in parameters:
            assert tables.levels(results, name).rows or not trained
        desk.train(curve)


def test_a_value_has_the_same_colour_in_every_figure(desk):
    results = results_of(desk, {"ur": [0.01, 0.1, 0.2], "lr": [0.05]})
    curves, schedule = (
        lines(selection.draw(results, f"{n}_by_ur")) for n in ("train_loss", "schedules")
    )
    colours = [line["line"]["color"] for line in curves.values()]
    assert colours == [line["line"]["color"] for line in schedule.values()]
    assert colours == lines(selection.draw(results, "result_by_ur"))["Result"]["marker"]["color"]


def test_the_heat_map_marks_near_best_diverged_and_infeasible_cells(desk):
    def unstable(claim):
        return None if claim.params["ur"] == 0.5 else curve(claim)

    results = results_of(desk, {"lr": [0.001, 0.05], "ur": [0.01, 0.1, 0.5]}, unstable)
    figure = selection.draw(results, "map")
    assert figure["data"][0]["z"][1] == [None, pytest.approx(0.36), None]
    near, diverged, infeasible = ((trace["x"], trace["y"]) for trace in figure["data"][1:])
    assert ({round(x) for x in near[0] if x}, {round(y) for y in near[1] if y}) == ({1}, {1})
    assert (diverged, infeasible) == (([2, 2], [0, 1]), ([0], [1]))


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, ["tornado", "shares", "map"]),
        ({"method": "one_at_a_time"}, ["tornado"]),
        ({"method": "tpe", "trials": 2}, ["history", "shares", "map", "parallel"]),
    ],
)
def test_only_the_figures_that_the_design_supports_are_offered(desk, keys, expected):
    results = results_of(desk, {"ur": [0.1, 0.2], "lr": [0.01, 0.02]}, **keys)
    assert [name for name in selection.figures(results) if "_by_" not in name] == expected


def test_the_paper_page_prefers_a_full_size_sweep_and_judges_the_claims(desk):
    def by_transition(claim):
        return [
            {"test_accuracy": 0.9 - 0.05 * (claim.params["transition"] < 0.2) + claim.seed / 100}
        ]

    text = preset_text("gamma").encode()
    ids = [
        desk.service.sweeps.submit(text, overrides) for overrides in ([], ["epochs=3"], ["ur=0.2"])
    ]
    desk.train(by_transition)
    newest_first = [(sweep_id, desk.service.results(sweep_id)) for sweep_id in reversed(ids)]
    section = section_for("gamma", newest_first)
    assert (section.sweep_id, section.differences()) == (ids[0], [])
    assert [standing for _, standing, _ in section.claims()] == [
        "supported",
        "contradicted",
        "supported",
    ]
    assert section_for("gamma", newest_first[:2]).differences() == ["UR 0.2 in place of 0.1"]


@pytest.mark.parametrize(
    ("name", "text"), [("test_accuracy", "Last test accuracy"), ("rmse", "Last RMSE")]
)
def test_inside_a_sentence_only_abbreviations_have_capitals(name, text):
    assert phrases.summary(Metric(name=name, goal="maximize", summary="last")) == text
