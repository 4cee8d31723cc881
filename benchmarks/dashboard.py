"""The sweep page beside optuna-dashboard on the same trials, then alone on ten times as many.

python -m benchmarks.dashboard
"""

import contextlib
import json
import shutil
import statistics
import tempfile
import threading
import time
import uuid
from pathlib import Path

import httpx
import optuna
import psutil
from playwright.sync_api import sync_playwright

from benchmarks import stores
from tests.support.deployment import COMMAND, Deployment, free_port, register, until
from tsgd_sweep.service.assembly import Service
from tsgd_sweep.settings import Settings

PLOTTED = ".js-plotly-plot .scatterlayer .point, .js-plotly-plot .scatterlayer .js-line"
IDLE_SECONDS = 20
EPOCHS_TIMED = 12
LONGEST = (
    "Math.min(...document.querySelector('[data-figure*=accuracy_by]').data.map(t => t.y.length))"
)


def cpu(process) -> float:
    return sum(psutil.Process(process.pid).cpu_times()[:2])


def first_visit(browser, url: str, server):
    """With an empty browser cache, on a server that has not served this page yet."""
    page, sizes = browser.new_context(viewport={"width": 1440, "height": 900}).new_page(), []

    def count(request):
        if request.resource_type in ("document", "fetch", "xhr"):
            sizes.append(request.sizes()["responseBodySize"])

    page.on("requestfinished", count)
    started, before = time.perf_counter(), cpu(server)
    page.goto(url, wait_until="commit")
    page.wait_for_function("css => document.querySelector(css)", arg=PLOTTED, timeout=120_000)
    seconds, spent = time.perf_counter() - started, cpu(server) - before
    page.wait_for_timeout(4000)
    print(
        f"  first plot after {seconds:.2f} s ({spent:.2f} s of server CPU); "
        f"{sum(sizes) / 1e6:.3f} MB of data"
    )
    return page, sizes


def idle(page, sizes, server) -> None:
    sizes.clear()
    before = cpu(server)
    page.wait_for_timeout(IDLE_SECONDS * 1000)
    print(
        f"  idle: {(cpu(server) - before) / IDLE_SECONDS:.1%} of a core, "
        f"{sum(sizes)} bytes in {IDLE_SECONDS} s"
    )


class Reporter:
    """Stands in for a worker on the sweep's last run."""

    def __init__(self, site):
        self.site, self.token, self.sent = site, uuid.uuid4().hex, 0
        register(site.client, self.token)
        request = {"worker": self.token, "token": self.token}
        self.run_id = site.client.request("POST", "/api/claims", json=request).json()["claim"][
            "run_id"
        ]

    def epoch(self) -> float:
        self.sent += 1
        report = {"token": self.token, "sequence": self.sent, "start": self.sent - 1}
        started = time.perf_counter()
        records = {"records": [stores.record(self.sent, 0.5)]}
        self.site.http.post(
            f"/api/runs/{self.run_id}/reports", json=report | records
        ).raise_for_status()
        return time.perf_counter() - started


def new_epochs(page, site, reporter) -> None:
    page.locator("[data-figure*=accuracy_by]").first.scroll_into_view_if_needed()
    delays = []
    for count in range(EPOCHS_TIMED + 2):
        if count == 2:  # The claim was a change of state, which costs more than a record.
            page.wait_for_timeout(3000)
            delays, before = [], cpu(site.service)
        page.wait_for_timeout(870)
        started = time.perf_counter()
        reporter.epoch()
        page.wait_for_function(
            f"() => {{ try {{ return {LONGEST} == {reporter.sent} }} catch {{}} }}", polling=20
        )
        delays.append(time.perf_counter() - started)
    each = (cpu(site.service) - before) / EPOCHS_TIMED
    print(
        f"  a new epoch shows in {statistics.median(delays):.2f} s (at most {max(delays):.2f}), ",
        end="",
    )
    print(f"for {1000 * each:.0f} ms of server CPU")


def watchers(site, sweep_id, reporter, count: int) -> None:
    """Each does a page's requests. Twenty real browsers would fill this machine by themselves."""
    figures = [
        f"/api/sweeps/{sweep_id}/figures/{m}_by_gamma"
        for m in ("test_accuracy", "train_accuracy", "train_loss")
    ]
    done = threading.Event()

    def watch():
        with (
            httpx.Client(base_url=site.url, timeout=60, verify=False) as http,
            http.stream("GET", f"/api/sweeps/{sweep_id}/events") as events,
        ):
            for line in events.iter_lines():
                if done.is_set():
                    return
                for route in [*figures, f"/sweeps/{sweep_id}/parts/status"] * line.startswith(
                    "data"
                ):
                    http.get(route, params={"revision": json.loads(line[5:])["revision"]})

    threads = [threading.Thread(target=watch) for _ in range(count)]
    for thread in threads:
        thread.start()
    time.sleep(2)
    before, waits = cpu(site.service), []
    for _ in range(10):
        waits.append(reporter.epoch())
        time.sleep(1)
    print(
        f"  {count} pages, an epoch a second: "
        f"a report takes {1000 * statistics.median(waits):.0f} ms; ",
        end="",
    )
    print(f"the service uses {(cpu(site.service) - before) / 10:.0%} of a core")
    done.set()
    reporter.epoch()
    for thread in threads:
        thread.join()


def measure(browser, site, trials: int) -> None:
    service = Service(Settings(home=site.home))
    sweep_id = stores.fill(service, trials)
    if trials == 1000:
        stores.fill_optuna(service, sweep_id, site.folder / "optuna.db")
        port = free_port()
        command = [COMMAND.with_name("optuna-dashboard"), "sqlite:///optuna.db", f"--port={port}"]
        peer = site.spawn(command, site.environment())
        until(lambda: site.http.get(f"http://127.0.0.1:{port}/dashboard").is_success)
        print(f"optuna-dashboard, {trials:,} trials × {stores.EPOCHS} epochs")
        page, sizes = first_visit(browser, f"http://127.0.0.1:{port}/dashboard/studies/1", peer)
        idle(page, sizes, peer)
        page.context.close()
        peer.kill()
    print(f"tsgd-sweep, {trials:,} trials × {stores.EPOCHS} epochs")
    site.serve()
    page, sizes = first_visit(browser, f"{site.url}/sweeps/{sweep_id}", site.service)
    idle(page, sizes, site.service)
    # Optuna's copy of the made-up trials is not part of what is timed.
    with service.database.exclusive("studies"):
        reporter = Reporter(site)
        new_epochs(page, site, reporter)
        page.context.close()
        for count in (0, 20):
            watchers(site, sweep_id, reporter, count)
        print(
            f"  service: {psutil.Process(site.service.pid).memory_info().rss / 1e6:.0f} MB",
            flush=True,
        )
        site.service.kill()


def main() -> None:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for trials in (1000, 10_000):
            with contextlib.ExitStack() as stack:
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                site = stack.enter_context(Deployment(folder, lease_seconds=600, quiet=True))
                measure(browser, site, trials)


if __name__ == "__main__":
    main()
