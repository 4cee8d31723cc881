"""Times every route, page, command and client call, on a small store and on one of 10,000 runs.

    python -m benchmarks.everything [--shape grid|random|many] [--postgres]

Each is timed once, after a change to the sweep has made the service's copies of it stale.
"""

import argparse
import contextlib
import functools
import json
import shutil
import tempfile
import time
import uuid
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks import stores
from tests.support.deployment import PRETENDED, Deployment, register, until
from tests.support.postgres import Postgres, find_programs
from tsgd_sweep.service.assembly import Service
from tsgd_sweep.settings import Settings

DRAWN = """() => [...document.querySelectorAll("[data-figure], .card[data-part]")].every(
  (panel) => panel.getBoundingClientRect().top > innerHeight || panel.firstElementChild)"""


def sweep_files(shape: str, large: bool) -> list[dict]:
    """Of 10,000 runs, or of about 50. The first is the one that is asked about."""
    fixed = {"dataset": "digits", "epochs": stores.EPOCHS}
    if shape == "random":
        trials = {"method": "sobol", "trials": 5000 if large else 25, "seeds": 2}
        return [
            trials | {"parameters": fixed | stores.SPACE | {"momentum": {"min": 0, "max": 0.95}}}
        ]
    sizes = (10, 10, 5, 4) if large and shape == "grid" else (5, 2, 1, 1)
    ranges = {
        "ur": (0.02, 0.5),
        "transition": (0.1, 0.9),
        "lr": (1e-4, 0.01),
        "momentum": (0.5, 0.95),
    }
    lists = {
        name: np.linspace(*ends, n).tolist()
        for (name, ends), n in zip(ranges.items(), sizes, strict=True)
    }
    return [{"seeds": 5, "parameters": fixed | lists}] * (200 if large and shape == "many" else 1)


class Stopwatch:
    def __init__(self, site: Deployment):
        self.site, self.seconds = site, {}

    def __call__(self, name: str, work, stale: bool = True):
        if stale:
            self.site.client.request("PATCH", "/api/sweeps/1", json={"priority": 0})
        started = time.perf_counter()
        result = work()
        self.seconds[name] = max(self.seconds.get(name, 0), time.perf_counter() - started)
        return result

    def route(self, method: str, template: str, route: str = "", **options):
        send = functools.partial(
            self.site.client.request, method, route or template, timeout=600, **options
        )
        return self(f"{method} {template}", send)

    def command(self, *words, name: str = ""):
        done = self(f"tsgd-sweep {name or words[0]}", lambda: self.site.run(*words))
        assert done.returncode == 0, done.stderr


def reads(watch: Stopwatch) -> None:
    client = watch.site.client
    sweep = client.sweep(1)
    values = {
        "{name}": sweep.figures(),
        "comparison/{metric}": ["comparison/test_accuracy?sweep=1"],
    }
    values["{metric}"] = ["test_accuracy"]
    for template, methods in client.request("GET", "/openapi.json").json()["paths"].items():
        route = template.replace("{sweep_id}", "1").replace("{run_id}", "1")
        if "get" not in methods or "{digest}" in route or route.endswith(("/events", "/weights")):
            continue
        if route.endswith("{file}"):
            for file in client.request("GET", "/api/sweeps/1/export").json()["items"]:
                watch.route("GET", template.replace("{file}", file), route.replace("{file}", file))
            continue
        key = next((key for key in values if key in route), "none")
        for value in values.get(key, [""]):
            watch.route("GET", template, route.replace(key, value))
    watch.route(
        "GET", "/api/sweeps/{sweep_id}/runs?sort", "/api/sweeps/1/runs?sort=-params.ur&limit=1000"
    )

    def first_event():
        with client.stream("GET", "/api/sweeps/1/events") as events:
            next(events.iter_lines())

    watch("GET /api/sweeps/{sweep_id}/events", first_event)
    for name in ("sweeps", "workers", "datasets"):
        watch(f"client.{name}()", getattr(client, name))
    for name in ("sweep", "run", "log"):
        watch(f"client.{name}()", functools.partial(getattr(client, name), 1))
    for name in ("refresh", "records", "dataframe", "sensitivity", "figures"):
        watch(f"sweep.{name}()", getattr(sweep, name))
    watch("sweep.sensitivity(tolerance=…)", lambda: sweep.sensitivity(tolerance=0.02))
    watch("sweep.sensitivity(summary=…)", lambda: sweep.sensitivity("best"))
    watch("sweep.wait()", lambda: sweep.wait(progress=False))
    watch("sweep.figure()", lambda: sweep.figure("test_accuracy_by_ur"))
    watch("sweep.export()", lambda: sweep.export(watch.site.folder / "saved"))
    for words in (
        "--help",
        "list",
        "workers",
        "presets",
        "gamma",
        "show 1",
        "watch 1",
        "log 1",
        "export 1",
    ):
        watch.command(*words.split())
    watch.command("slurm", "--dry-run", name="slurm --dry-run")


def pages(watch: Stopwatch, browser) -> None:
    for path in ("/", "/sweeps/1", "/runs/1", "/compare?sweep=1", "/paper", "/data", "/docs"):
        with browser.new_context(viewport={"width": 1440, "height": 1100}) as context:
            page = context.new_page()
            watch(
                f"page {path}",
                lambda p=page, path=path: (
                    p.goto(watch.site.url + path),
                    p.wait_for_function(DRAWN),
                ),
            )


def work(watch: Stopwatch) -> None:
    """One run, through the workers' routes."""
    name = token = uuid.uuid4().hex
    watch.route("PUT", "/api/workers/{id}", f"/api/workers/{name}", json=PRETENDED)
    claim = watch.route("POST", "/api/claims", json={"worker": name, "token": token})
    run = f"/api/runs/{(run_id := claim.json()['claim']['run_id'])}"
    watch.route(
        "POST",
        "/api/workers/{id}/beats",
        f"/api/workers/{name}/beats",
        json={"slots": 1, "leases": [token]},
    )
    content, digest = stores.blob(10**7)
    upload = {"content": content, "headers": {"Lease-Token": token}}
    for kind, query in (("checkpoints", "records=0"), ("weights", "suffix=.pt")):
        watch.route(
            "PUT", f"/api/runs/{{id}}/{kind} (10 MB)", f"{run}/{kind}/{digest}?{query}", **upload
        )
    watch.route("GET", "/api/runs/{id}/checkpoints (10 MB)", f"{run}/checkpoints/{digest}")
    watch(
        "client.save_weights()",
        lambda: watch.site.client.save_weights(run_id, watch.site.folder / "w"),
    )
    watch.command("weights", run_id)
    report = {"token": token, "sequence": 1, "start": 0, "outcome": "complete"}
    watch.route(
        "POST",
        "/api/runs/{id}/reports",
        f"{run}/reports",
        json=report | {"records": [stores.record(1, 0.5)]},
    )
    watch.route("DELETE", "/api/workers/{id}", f"/api/workers/{name}")


def changes(watch: Stopwatch, file: dict) -> None:
    """A client's call is one request here, so it stands for its route too."""
    site, client = watch.site, watch.site.client
    np.savez(
        site.folder / "d.npz", x=np.zeros((10_000, 28, 28), np.uint8), y=np.arange(10_000) % 10
    )
    watch("client.add_dataset()", lambda: client.add_dataset("d", site.folder / "d.npz"))
    watch("client.remove_dataset()", lambda: client.remove_dataset("d"))
    for words in (("add", "d", "d.npz"), ("list",), ("remove", "d")):
        watch.command("data", *words, name=f"data {words[0]}")
    (path := site.folder / "sweep.json").write_text(json.dumps(file))
    watch("client.preview()", lambda: client.preview(file))
    watch.command("submit", path, "--dry-run", name="submit --dry-run")
    fresh = watch("client.submit()", lambda: client.submit(file))
    watch.command("submit", path)
    for action in ("pause", "resume", "cancel", "retry"):
        watch(f"sweep.{action}()", getattr(fresh, action))
        watch.command(action, fresh.id + 1)
    watch("sweep.adjust()", lambda: fresh.adjust(priority=-1))
    watch.command("adjust", fresh.id + 1, "--priority=-1")
    watch.command("extend", fresh.id + 1, "--seeds=1")
    if "trials" not in file:
        watch("sweep.settle()", fresh.settle)
        watch.command("settle", fresh.id + 1)
    watch.command("delete", fresh.id + 1, "--yes")
    first = client.sweep(1)
    watch("sweep.adjust(summary=…)", lambda: first.adjust(summary="best"))
    watch("sweep.extend()", lambda: first.extend(seeds=1))
    work(watch)
    first.cancel()
    first.retry()
    small = client.submit({"parameters": {"dataset": "digits"}, "priority": 1})
    register(client, token := uuid.uuid4().hex)
    claim = client.request("POST", "/api/claims", json={"worker": token, "token": token})
    report = {"token": token, "sequence": 1, "start": 0, "outcome": "diverged"}
    client.request("POST", f"/api/runs/{claim.json()['claim']['run_id']}/reports", json=report)
    watch(
        "another sweep finishes meanwhile", lambda: until(lambda: small.refresh().finished_at, 600)
    )
    watch("sweep.delete()", first.delete)


def timings(shape: str, large: bool, postgres: Postgres | None, browser) -> dict[str, float]:
    url, files = postgres and postgres.new_database(), sweep_files(shape, large)
    with tempfile.TemporaryDirectory() as folder, Deployment(Path(folder), url, quiet=True) as site:
        service = Service(Settings(home=site.home, database_url=url))
        for file in files:
            stores.finished(service, file)
        service.database.close()
        (watch := Stopwatch(site))("tsgd-sweep serve", site.serve, stale=False)
        reads(watch)
        pages(watch, browser)
        changes(watch, files[0])
        return watch.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", choices=["grid", "random", "many"], default="grid")
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        postgres = Postgres(find_programs(), durable=True) if options.postgres else None
        if postgres:
            stack.callback(postgres.remove)
        browser = stack.enter_context(sync_playwright()).chromium.launch(
            executable_path=shutil.which("chromium")
        )
        small, large = (timings(options.shape, size, postgres, browser) for size in (False, True))
    print("| What | 50 runs, ms | 10,000 runs, ms |\n| --- | --- | --- |")
    for name in sorted(large, key=large.get, reverse=True):
        print(f"| `{name}` | {1000 * small[name]:,.0f} | {1000 * large[name]:,.0f} |")


if __name__ == "__main__":
    main()
