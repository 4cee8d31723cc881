"""Each control of the pages, in a real browser."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.dashboards.test_pages import assert_clean
from tests.support.deployment import until

CURVES = "document.querySelector('[data-figure*=loss_by_x]')"


@pytest.fixture(scope="module")
def grid(live):
    return live.finish(live.submit("wave", {"x": [1, 2, 3], "y": [0, 10]}, seeds=3))


@pytest.fixture
def opened(grid, page):
    page.goto(grid.url)
    until(lambda: traces(page))
    return page


def traces(page):
    return page.evaluate(f"{CURVES}.data?.map(({{uid, y, visible}}) => ({{uid, y, visible}}))")


def first_line(page):
    return next(trace["y"] for trace in traces(page) if trace["uid"].startswith("line"))


def test_the_answer_comes_first(opened, live):
    expect(opened.locator(".verdicts dt")).to_contain_text(["x sensitive", "y sensitive"])
    expect(opened.locator(".answer")).to_contain_text("The best value is at the low end")
    assert opened.locator(".answer").bounding_box()["y"] < 320
    assert_clean(opened, live)


def test_last_or_best_changes_the_answer_and_outlasts_a_reload(opened):
    expect(opened.locator(".answer")).to_contain_text("Best is trial 0 with 2.02")
    opened.get_by_label("best value").check()
    expect(opened.locator(".answer")).to_contain_text("Best is trial 0 with 1.02")
    opened.reload()
    expect(opened.locator(".levels").first).to_contain_text("1.020 ± 0.025")


def test_smoothing_single_seeds_and_holding_redraw_the_curves(opened):
    raw = first_line(opened)
    opened.get_by_label("Smooth").check()
    until(lambda: np.ptp(first_line(opened)[1:-1]) == pytest.approx(np.ptp(raw) / 3))
    opened.get_by_label("Single seeds").check()
    until(lambda: len(traces(opened)) == 3 * 4)
    opened.get_by_label("Hold y at").select_option("10")
    until(lambda: first_line(opened)[-1] == pytest.approx(raw[-1] + 10))
    expect(opened.locator(".levels").first).to_contain_text("At y = 10")


def test_hiding_a_line_changes_no_statistic(opened):
    expect(opened.locator(".levels tbody tr").first).to_be_visible()
    panels = opened.locator(".answer"), opened.locator(".levels").first
    before = [panel.inner_text() for panel in panels]
    opened.locator("[data-figure*=loss_by_x] .legendtoggle").first.click()
    until(lambda: [trace["visible"] for trace in traces(opened)].count("legendonly") == 2)
    # There and back, so that both have been fetched since.
    for judged, best in (("best value", "1.02"), ("last value", "2.02")):
        opened.get_by_label(judged).check()
        for panel in panels:
            panel.scroll_into_view_if_needed()
            expect(panel).to_contain_text(best)
    assert [panel.inner_text() for panel in panels] == before


@pytest.mark.parametrize(("button", "start"), [("SVG", b"<svg"), ("PNG", b"\x89PNG")])
def test_a_figure_downloads_from_its_toolbar(opened, button, start):
    plot = opened.locator("[data-figure*=loss_by_x]")
    plot.hover()
    with opened.expect_download() as download:
        plot.locator(f".modebar-btn[data-title*={button} i]").click()
    assert download.value.path().read_bytes().startswith(start)


def test_the_run_table_sorts_and_filters_from_the_keyboard_and_leads_to_a_run(opened, live):
    opened.locator("#runs").scroll_into_view_if_needed()
    opened.locator("#sort-value").focus()
    for order in ("ascending", "descending"):
        opened.keyboard.press("Enter")
        expect(opened.locator("th:has(#sort-value)")).to_have_attribute("aria-sort", order)
    expect(opened.locator("#runs tbody tr").first).to_contain_text("14.03")
    opened.get_by_label("State").select_option("failed")
    expect(opened.get_by_text("No run matches")).to_be_visible()
    opened.get_by_label("State").select_option("any")
    opened.get_by_label("Trial", exact=True).fill("0")
    expect(opened.locator("#runs tbody tr")).to_have_count(3)
    opened.locator("#runs tbody a").first.click()
    expect(opened.locator(".facts")).to_contain_text("Last loss: 2.03")
    expect(opened.locator(".plot .gtitle")).to_have_text("Loss")
    assert_clean(opened, live)


def test_dark_and_narrow(opened):
    opened.emulate_media(color_scheme="dark")
    until(lambda: opened.evaluate(f"{CURVES}.layout.paper_bgcolor") == "rgb(28, 32, 41)")
    opened.set_viewport_size({"width": 380, "height": 800})
    until(lambda: opened.evaluate("document.documentElement.scrollWidth") <= 380)


def test_the_button_settles_the_question_that_the_reader_has_asked(live, page):
    sweep = live.finish(live.submit("wave", {"x": [1, 2]}))
    page.goto(sweep.url)
    expect(page.locator(".verdicts")).to_contain_text("With one seed")
    page.get_by_label("Tolerance").fill("0.25")
    page.get_by_label("Tolerance").press("Enter")
    expect(page.locator(".answer")).to_contain_text("The tolerance is 0.25")
    page.get_by_role("button", name="Settle it").click()
    expect(page.locator(".verdicts dt")).to_contain_text("x sensitive")
    expect(page.locator(".chip.worse")).to_have_text("2 ×3")
    expect(page.locator(".gtitle").first).to_have_text("Closing in on the verdicts")
    assert (live.finish(sweep.id).tolerance, sweep.refresh().total_runs) == (0.25, 6)
    assert_clean(page, live)


def test_a_tolerance_in_points_reaches_the_answer_the_address_and_the_exports(live, page):
    small = {"dataset": "digits", "model": "fcnn", "width": 1, "epochs": 1, "ur": [0.05, 0.1]}
    sweep = live.finish(live.submit("image", small))
    page.goto(f"{sweep.url}?tolerance=0.02")
    expect(page.get_by_label("Tolerance")).to_have_value("2")
    page.get_by_label("Tolerance").fill("7")
    page.get_by_label("Tolerance").blur()
    expect(page.locator(".answer")).to_contain_text("The tolerance is 7.00 points")
    link = page.get_by_role("link", name="tables.md").get_attribute("href")
    assert "The tolerance is 7.00 points" in live.http.get(link).text
    page.locator("[name=metric]").select_option("test_loss")
    expect(page.locator(".answer")).to_contain_text("Last test loss")
    assert "tolerance" not in page.url
    page.get_by_role("button", name="Keep for this sweep").click()
    until(lambda: sweep.refresh().metric.name == "test_loss")
    expect(page.locator(".answer")).to_contain_text("planned with the last test accuracy")
    assert_clean(page, live)


def test_a_sweep_is_paused_changed_retried_and_deleted_from_its_page(live, page):
    sweep = live.client.sweep(live.submit("counter", {"x": [1], "epochs": 10_000}))
    page.goto(sweep.url)
    page.on("dialog", lambda dialog: dialog.accept())
    for button, state in [
        ("Pause", "paused"),
        ("Resume", "running"),
        ("Cancel", "cancelled"),
        ("Retry", "running"),
    ]:
        page.get_by_role("button", name=button).click()
        expect(page.locator(".facts .state")).to_have_text(state)

    page.get_by_role("button", name="Change").click()
    page.get_by_label("Add seeds").fill("trials: 3")
    page.get_by_role("button", name="Extend").click()
    expect(page.get_by_role("alert")).to_contain_text("Add values instead")
    for field, text, button in [
        ("Add seeds", "parameters: {x: [2]}", "Extend"),
        ("Priority", "7", "Save"),
    ]:
        page.get_by_label(field).fill(text)
        with page.expect_navigation():
            page.get_by_role("button", name=button).click()
        page.get_by_role("button", name="Change").click()
    assert (sweep.refresh().total_runs, sweep.priority) == (2, 7)
    page.get_by_role("button", name="Delete").click()
    expect(page).to_have_url(f"{live.url}/")
    assert live.http.get(sweep.url).status_code == 404


def test_sweeps_are_compared(live, grid, page):
    other = live.finish(live.submit("wave", {"x": 5}, name="other"))
    page.goto(f"{live.url}/compare")
    for sweep in (grid, other):
        page.get_by_label(f"{sweep.id} {sweep.name}").check()
    page.get_by_role("button", name="Compare").click()
    expect(page.locator(".legendtext")).to_have_text(
        [f"{other.id} other", f"{grid.id} {grid.name}"]
    )
    expect(page.locator("tbody tr").last).to_contain_text("x sensitive, y sensitive")
    assert_clean(page, live)


def test_the_paper_page_has_all_in_order_and_never_calls_a_small_run_a_reproduction(live, page):
    page.goto(f"{live.url}/paper")
    numbers = ["1a", "1b", *range(2, 18)]
    expect(page.locator("figcaption b")).to_have_text([f"Figure {number}" for number in numbers])
    for preset in ("table3", "ur"):
        page.locator("#overrides").fill("dataset=digits model=fcnn width=2 epochs=4")
        with page.expect_navigation():
            page.locator(f"[data-preset={preset}]").click()
        page.locator(f"#{preset}").scroll_into_view_if_needed()
        expect(page.locator(f"#{preset} .state.finished")).to_be_visible(timeout=90_000)
        expect(page.locator(f"#{preset}")).to_contain_text(
            re.compile("not a reproduction.*epochs 4 in place of 200")
        )
    expect(page.locator("#ur .verdicts")).to_contain_text("The result depends little on UR")
    page.locator("#table3").scroll_into_view_if_needed()
    rows = page.locator("#table3 tbody tr")
    expect(rows.first).to_have_text(
        re.compile(r"printed\s*94.56%\s*93.11%\s*93.84%\s*94.66%\s*95.14%")
    )
    expect(rows.nth(1)).to_have_text(re.compile(r"ours, best(\s*[\d.]+% (± [\d.]+|\(.*?\))){5}"))
    expect(page.locator("#table3 .legendtext")).to_have_text(
        ["NSGD", "Adam", "AMSGrad", "AdaBound", "TSGD"]
    )
    assert_clean(page, live)
