import re

from playwright.sync_api import expect

from tests.support.deployment import until

PLOT = "document.querySelector('[data-figure]')"


def points(page):
    return page.evaluate(f"{PLOT}.data?.at(-1).y.filter(y => y !== null).length")


def assert_clean(page, site):
    assert page.errors == []
    assert [url for url in page.urls if not url.startswith((site.url, "data:", "blob:"))] == []


def test_a_curve_grows_without_a_reload_and_keeps_its_zoom(live, page):
    gate = live.folder / "gate"
    sweep_id = live.submit("gated", {"gate": str(gate), "x": [1, 2]})
    page.goto(f"{live.url}/sweeps/{sweep_id}")
    expect(page.get_by_text("No results").first).to_be_visible()
    for epoch in range(1, 7):
        gate.with_suffix(f".{epoch}").touch()
    until(lambda: points(page) == 6)

    unzoomed = page.evaluate(f"{PLOT}.layout.xaxis.range")
    page.locator(".nsewdrag").first.scroll_into_view_if_needed()
    box = page.locator(".nsewdrag").first.bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.3, box["y"] + 30)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.6, box["y"] + 130, steps=4)
    page.mouse.up()
    until(lambda: page.evaluate(f"{PLOT}.layout.xaxis.range") != unzoomed)
    zoomed = page.evaluate(f"[{PLOT}.layout.xaxis.range, {PLOT}.layout.yaxis.range]")
    for epoch in (7, 8, 9):
        gate.with_suffix(f".{epoch}").touch()
    until(lambda: points(page) == 9)
    expect(page.locator(".facts .state")).to_have_text("finished")

    assert page.evaluate(f"[{PLOT}.layout.xaxis.range, {PLOT}.layout.yaxis.range]") == zoomed
    page.locator(".modebar-btn[data-title=Autoscale]").first.click()
    until(lambda: page.evaluate(f"{PLOT}.layout.xaxis.range[1]") >= 9)
    assert page.urls.count(f"{live.url}/sweeps/{sweep_id}") == 1
    assert (
        page.locator(".modebar-btn[data-title*=Share], .modebar-btn[data-title*=loud]").count() == 0
    )
    assert_clean(page, live)


def test_a_page_opened_before_a_plugins_first_run_gains_the_figures_of_its_metrics(live, page):
    gate = live.folder / "late"
    sweep_id = live.submit("gated", {"gate": str(gate), "x": [1, 2], "epochs": 2, "extra": True})
    page.goto(f"{live.url}/sweeps/{sweep_id}")
    expect(page.locator("[data-figure*=test_accuracy_by_x]")).to_have_count(1)
    expect(page.locator("[data-figure*=spare_by_x]")).to_have_count(0)
    for epoch in (1, 2):
        gate.with_suffix(f".{epoch}").touch()
    expect(page.locator("[data-figure*=spare_by_x]")).to_have_count(1)


def test_the_form_explains_a_mistake_then_queues_a_preset_whose_page_has_the_figures(live, page):
    page.goto(live.url)
    expect(page.get_by_text("1 thread a run")).to_be_visible()
    page.get_by_label("Start from a preset").select_option("gamma")
    editor = page.get_by_label("Sweep file")
    text = editor.input_value().replace("cifar10\n", "digits\n  width: 2\n  epochs: 2\n")
    editor.fill(text + "  lr: 0.2\n")
    page.get_by_role("button", name="Queue sweep").click()
    expect(page.get_by_role("alert")).to_contain_text("parameters.lr: 0.2 is above ur")
    page.errors.clear()  # The browser logs the refusal.

    editor.fill(text)
    page.get_by_role("button", name="Queue sweep").click()
    expect(page.locator(".facts .state")).to_have_text("finished", timeout=120_000)
    page.locator(".levels").scroll_into_view_if_needed()
    for title in ("Test accuracy", "Train accuracy", "Train loss", "Schedules"):
        expect(page.get_by_text(f"{title} by transition", exact=True)).to_be_visible()
    expect(page.locator(".levels tbody tr").first).to_contain_text(
        re.compile(r"1.00046062.*% [±(]", re.S)
    )
    page.locator("#runs").scroll_into_view_if_needed()
    expect(page.locator("#runs .state.complete")).to_have_count(18)
    assert_clean(page, live)


def test_a_chosen_file_is_submitted_as_it_was_saved(live, page, tmp_path):
    until(live.client.workers)
    (tmp_path / "s.yaml").write_bytes("name: über\r\nworkload: bowl\r\n".encode("utf-16"))
    page.goto(live.url)
    page.get_by_label("or from a file").set_input_files(tmp_path / "s.yaml")
    expect(page.get_by_label("Sweep file")).not_to_have_value(re.compile("demo"))
    page.get_by_role("button", name="Queue sweep").click()
    expect(page.locator("h1")).to_have_text("über")


def test_the_calculator_works_both_ways(live, page):
    page.goto(live.url)
    transition, gamma = page.locator("[name=transition]"), page.locator("[name=gamma]")
    transition.fill("1/8")
    expect(gamma).to_have_value("1.000460623")
    gamma.fill("1.000153")
    page.get_by_label("Steps in the run").fill("78200")
    expect(transition).to_have_value("0.38493")


def test_users_text_stays_text_in_pages_and_figures(live, page):
    texts = ["<b>x</b>", "=1+1", "../x", "%{y}", '<a href="/">&amp;</a>']
    sweep_id = live.submit("bowl", {"label": texts}, name="<b>x</b><script>alert(1)</script>")
    live.finish(sweep_id)
    page.goto(f"{live.url}/sweeps/{sweep_id}")
    expect(page.locator("h1")).to_have_text("<b>x</b><script>alert(1)</script>")
    expect(page.locator("[data-figure]").first.locator(".legendtext")).to_have_text(texts)
    expect(page.locator("[data-figure]").last.locator(".xtick")).to_have_text(texts)
    expect(page.locator(".levels td:first-child")).to_have_text(texts)
    page.goto(live.url)
    expect(page.get_by_role("link", name="<b>x</b><script>")).to_be_visible()
    assert_clean(page, live)


def test_a_failed_run_shows_its_traceback_and_a_diverged_one_breaks_nothing(live, page):
    sweep_id = live.submit("trouble", {"kind": ["none", "raise", "nan", "odd"]})
    live.finish(sweep_id)
    page.goto(f"{live.url}/sweeps/{sweep_id}")
    page.locator("#runs").scroll_into_view_if_needed()
    page.locator("summary", has_text="ValueError: <b>it broke</b>").click()
    expect(page.locator("#runs pre")).to_contain_text("in trouble")
    expect(page.locator("#runs .state.diverged")).to_be_visible()
    assert_clean(page, live)


def test_the_run_table_pages_and_a_sweep_can_be_cancelled(live, page):
    sweep_id = live.submit("counter", {"x": list(range(60)), "epochs": 10_000})
    page.goto(f"{live.url}/sweeps/{sweep_id}")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".facts .state")).to_have_text("cancelled")
    page.locator("#runs").scroll_into_view_if_needed()
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#runs tbody tr")).to_have_count(10)


def test_the_api_reference_needs_no_other_host(live, page):
    page.goto(f"{live.url}/docs")
    expect(page.get_by_text("/api/sweeps/{sweep_id}/events")).to_be_visible()
    assert_clean(page, live)
