"""More than one service process, workers of another version, and what Prometheus is told."""

import asyncio
import threading
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.deployment import Deployment, family, free_port, gone, until
from tests.support.plugins import counted
from tsgd_api.batching import Batcher
from tsgd_sweep import Client, SweepError
from tsgd_sweep.contract.protocol import ClaimReply, Renewal, Report
from tsgd_sweep.errors import Conflict, Unavailable
from tsgd_sweep.service import lifecycle
from tsgd_sweep.service.store.tables import RunRow
from tsgd_sweep.version import VERSION
from tsgd_workers.devices import Device
from tsgd_workers.plugins.library import Library
from tsgd_workers.presence import Orders
from tsgd_workers.worker import Worker


def metrics(url):
    text = httpx.get(f"{url}/metrics", trust_env=False).raise_for_status().text
    return {
        (
            sample.name.removeprefix("tsgd_sweep_"),
            *(v for k, v in sorted(sample.labels.items()) if k not in ("worker", "device", "id")),
        ): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def test_two_services_on_one_postgres_share_a_search_and_each_others_checkpoints(
    tmp_path, postgres
):
    with Deployment(
        tmp_path, postgres.new_database(), lease_seconds=4, checkpoint_seconds=0.2
    ) as site:
        other_url = f"http://127.0.0.1:{(port := free_port())}"
        second = site.start("serve", "--port", port, "--workers", 0)
        far = site.worker(url=other_url)
        site.worker()
        site.serve()
        until(lambda: len(site.client.workers()) == 2)
        journal, space = tmp_path / "journal", {"min": -1, "max": 1}
        search = site.submit(
            "bowl", {"x": space, "journal": str(journal)}, method="tpe", trials=40, seeds=2
        )
        sweep = site.finish(search)
        trained = journal.read_text().splitlines()
        assert len(trained) == len(set(trained)) == sweep.runs["complete"] == 80
        assert len({run.worker for run in sweep.records()}) == 2
        assert Client(other_url).sweep(search).sensitivity() == sweep.sensitivity()
        assert [t.value for t in site.study(search).trials] == pytest.approx(
            [t.params["x"] ** 2 + 0.5 for t in site.study(search).trials]
        )
        counts = Counter(metrics(site.url)) + Counter(metrics(other_url))
        assert (counts["attempts_total", "complete"], counts["records_total",]) == (80, 3 * 80)
        # A run ends with a report. How many come before it depends on the machine's pace.
        assert counts["request_seconds_count", "report"] >= 80

        long = site.submit("counter", {"x": [1, 2], "epochs": 40, "held": True})
        until(lambda: site.resumes_after(81) and site.resumes_after(82))
        members = family(far)
        for process in (far, second):
            process.kill()
        until(lambda: gone(members))
        site.release()
        runs = site.finish(long).records()
        assert [site.history(run.id) for run in runs] == [counted(x, 1, 40) for x in (1, 2)]
        assert sorted((run.attempts, run.details["began_at"] != "0") for run in runs) == [
            (1, False),
            (2, True),
        ]
        assert metrics(site.url)["attempts_total", "lease_expired"] == 1
        assert f"Sweep {long}, run " in site.log.partition("stopped answering")[0].splitlines()[-1]


def as_version(site, monkeypatch, version):
    """Processes started from here on take themselves for that version."""
    (folder := site.folder / version).mkdir(exist_ok=True)
    (folder / "sitecustomize.py").write_text(
        "import sys, types\n"
        "sys.modules['tsgd_sweep.version'] = module = types.ModuleType('version')\n"
        f"module.VERSION, module.VERSION_HEADER = {version!r}, 'Tsgd-Sweep-Version'\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(folder))


def test_after_an_upgrade_old_workers_hand_back_and_are_refused_with_the_mend(bare, monkeypatch):
    worker = bare.worker()
    bare.serve()
    sweep = bare.client.sweep(bare.submit("counter", {"epochs": 10_000}))
    until(lambda: bare.history(1))
    gauges = metrics(bare.url)
    assert [gauges[name,] for name in ("worker_slots", "worker_runs", "queue_depth")] == [1, 1, 0]
    assert gauges["worker_silent_seconds",] < 30
    bare.service.kill()
    with monkeypatch.context() as patch:
        as_version(bare, patch, "99.0")
        bare.serve()
    assert worker.wait(30) == 1
    mend = f"version is '{VERSION}', and the service's is 99.0. Install tsgd-sweep 99.0 here"
    assert mend in bare.log
    assert [(run.state, run.attempts) for run in sweep.records()] == [("queued", 0)]
    assert list(bare.home.glob("checkpoints/*/1/*.pt"))
    assert (metrics(bare.url)["queue_depth",], metrics(bare.url)["runs", "queued", "1"]) == (1, 1)
    refused = bare.run("worker")
    assert (refused.returncode, mend in refused.stderr) == (1, True)
    unversioned = bare.http.put(f"/api/workers/{uuid.uuid4().hex}", json={"of": "another shape"})
    assert (unversioned.status_code, "version is unknown" in unversioned.text) == (412, True)


@pytest.mark.parametrize(
    ("headers", "message"),
    [
        ({"Tsgd-Sweep-Version": "9"}, "it is version 9.*Install"),
        ({}, "is not a tsgd-sweep service"),
    ],
)
def test_a_reply_that_the_client_cannot_read_names_the_cause(headers, message):
    client = Client()
    client._http._transport = httpx.MockTransport(
        lambda _: httpx.Response(200, json={}, headers=headers)
    )
    with pytest.raises(SweepError, match=message):
        client.sweeps()


def test_calls_that_arrive_together_share_a_batch_and_a_bad_one_fails_alone():
    batches = []

    def work(calls):
        batches.append(list(calls))
        return [Conflict("odd") if call % 2 else 12 // call for call in calls]

    async def gather(batcher, *calls):
        return await asyncio.gather(*map(batcher, calls), return_exceptions=True)

    first, odd, last = asyncio.run(gather(Batcher(work), 2, 3, 4))
    assert (batches, first, type(odd), last) == ([[2, 3, 4]], 6, Conflict, 3)
    first, broken, last = asyncio.run(gather(Batcher(work), 2, 0, 4))
    assert (first, type(broken), last) == (6, ZeroDivisionError, 3)


def test_in_one_transaction_each_report_has_its_own_fate(desk):
    sweeps = [desk.submit({"x": [1, 2]}), desk.submit({"x": 3})]
    ending, going, gapped = claims = [desk.claim() for _ in range(3)]

    def report(claim, **fields):
        fields = {
            "token": claim.token,
            "sequence": 1,
            "start": 0,
            "records": [{"loss": 1}],
        } | fields
        return claim.run_id, Report(**fields)

    batch = [
        report(ending, outcome="complete", log="done"),
        report(going, token="0" * 32),
        report(gapped, start=5),
        report(going),
        report(going, sequence=2),
    ]
    fates = [type(fate) for fate in desk.service.reports.take(batch)]
    assert fates == [type(None), Conflict, Conflict, type(None), Unavailable]
    assert [(run.state, len(run.history)) for run in map(desk.run, claims)] == [
        ("complete", 1),
        ("running", 1),
        ("running", 0),
    ]
    assert (desk.service.status.log(ending.run_id), desk.sweep(sweeps[0]).runs["complete"]) == (
        "done",
        1,
    )


def test_a_worker_that_would_leave_is_told_that_a_download_is_coming(desk):
    assert not desk.ask().more_coming
    desk.submit({"dataset": "mnist"}, "image")
    assert (desk.ask().claim, desk.ask().more_coming) == (None, True)


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_a_cancel_that_meets_a_newly_sampled_run_does_not_deadlock(desk, monkeypatch):
    sweep_id = desk.submit({"x": {"min": 0, "max": 1}}, method="tpe", trials=5)
    real, leased, cancelling, tester = (
        lifecycle.lock_sweep,
        *(threading.Event() for _ in "ab"),
        threading.current_thread(),
    )
    real_start, claimed = lifecycle.start, []

    def start(*arguments):  # The claim holds its run, and is about to lock the sweep.
        leased.set()
        assert cancelling.wait(10)
        return real_start(*arguments)

    def lock_sweep(*arguments):  # The cancel has locked the runs that there were.
        if threading.current_thread() is tester and not claimed:
            claimed.append(pool.submit(desk.claim))
            assert leased.wait(10)
        sweep = real(*arguments)
        if threading.current_thread() is tester:
            cancelling.set()
        return sweep

    monkeypatch.setattr(lifecycle, "start", start)
    monkeypatch.setattr(lifecycle, "lock_sweep", lock_sweep)
    with ThreadPoolExecutor() as pool:
        desk.service.control.cancel(sweep_id)
        assert desk.run(claimed[0].result()).state == "cancelled"


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_a_locked_run_holds_up_no_heartbeat(desk):
    desk.submit({"x": [1, 2]})
    locked, free = desk.claim(), desk.claim()
    desk.now += timedelta(seconds=50)
    with ThreadPoolExecutor() as pool, desk.service.database.write() as session:
        session.get(RunRow, locked.run_id, with_for_update=True)
        assert pool.submit(desk.beat, locked, free).result(timeout=20).lost == []
    desk.now += timedelta(seconds=50)
    desk.service.roster.expire_leases()
    assert [desk.run(claim).state for claim in (locked, free)] == ["queued", "running"]


def test_a_repeated_claim_whose_run_has_ended_does_not_say_that_the_queue_is_empty(desk):
    first, _ = desk.submit({}), desk.submit({"x": 1})
    claim = desk.claim()
    desk.service.control.cancel(first)
    assert desk.ask(claim.token) == ClaimReply(more_coming=True)


def test_a_dead_worker_leaves_the_metrics_after_a_day(desk):
    for hours, expected in ((23, [23 * 3600]), (2, [])):
        desk.now += timedelta(hours=hours)
        *_, silence = desk.service.monitoring.collect()
        assert [sample.value for sample in silence.samples] == expected


def test_an_idle_worker_that_is_to_exit_gives_up_on_a_service_that_has_gone(monkeypatch, tmp_path):
    class Gone:
        def register(self, *_):
            pass

        def heartbeat(self, *_):
            return Renewal(lease_seconds=60, lost=[])

        def leave(self, _):
            pass

        def claim(self, _):
            raise Unavailable("It is gone.")

    monkeypatch.setattr("tsgd_workers.presence.PATIENCE_SECONDS", 0.1)
    device, orders = Device("cpu", "cpu", "cpu", 2, 2, ("fp32",)), Orders(exit_when_idle=True)
    library = Library([], tmp_path, None, {})
    (worker := Worker(Gone(), device, None, library, orders, tmp_path)).start()
    until(lambda: not worker.working, 30)
    worker.close()
    assert str(worker.failure) == "It is gone."
