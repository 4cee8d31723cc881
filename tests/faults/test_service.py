"""The service, or its database, goes wrong."""

import sys
import time

import pytest
from optuna.trial import TrialState
from playwright.sync_api import expect

from tests.support.deployment import PLUGINS, family, free_port, gone, until
from tests.support.plugins import counted


def assert_both_runs_were_kept(site):
    time.sleep(1.2 * site.lease)  # From here on, a lease that was not renewed has expired.
    assert site.client.run(2).state == "running"
    site.release()
    site.finish(1)
    assert [(run.state, run.attempts) for run in site.client.sweep(1).records()] == [
        ("complete", 1)
    ] * 2
    assert [site.history(1), site.history(2)] == [counted(1, 1, 30), counted(1, 1, 40)]
    assert [trial.value for trial in site.study(1).trials] == [465, 820]


def two_runs_under_way(site):
    """The first will end during the outage, and the second after it."""
    site.worker(slots=2)
    site.serve()
    site.submit("counter", {"epochs": [30, 40], "held": True})
    until(lambda: site.history(1) and site.history(2))


@pytest.mark.parametrize("fault", ["kill", "freeze"])
def test_workers_keep_their_runs_while_the_service_is_away_for_two_leases(site, fault):
    two_runs_under_way(site)
    (service,) = family(site.service)
    service.kill() if fault == "kill" else service.suspend()
    time.sleep(2 * site.lease)
    site.serve() if fault == "kill" else service.resume()
    assert_both_runs_were_kept(site)


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_workers_keep_their_runs_while_postgres_is_away_for_two_leases(site, postgres):
    two_runs_under_way(site)
    postgres.stop()
    try:
        time.sleep(2 * site.lease)
        statuses = [site.http.get(route).status_code for route in ("/api/health", "/api/sweeps")]
    finally:
        postgres.start()
    assert statuses == [503, 503]
    assert_both_runs_were_kept(site)


def test_a_page_reconnects_after_a_restart(site, page):
    site.worker()
    site.serve()
    page.goto(f"{site.url}/sweeps/{site.submit('counter', {'epochs': 40, 'held': True})}")
    expect(page.locator(".facts .state")).to_have_text("running")
    site.service.kill()
    expect(page.get_by_text("Disconnected")).to_be_visible()
    site.serve()
    site.release()
    expect(page.locator(".facts .state")).to_have_text("finished")
    expect(page.get_by_text("Disconnected")).to_be_hidden()


DIE_AT = """
import os, optuna, tsgd_api.cli
real = optuna.Study.{method}
def fatal(study, *arguments, **options):
    if {after}:
        real(study, *arguments, **options)
    os._exit(9)
optuna.Study.{method} = fatal
tsgd_api.cli.main()
"""


def test_the_service_dying_between_its_commit_and_optunas_is_mended_at_the_restart(site):
    def serve_until_death(method, after):
        code = DIE_AT.format(method=method, after=after)
        command = [sys.executable, "-c", code, "serve", f"--port={site.port}", "--workers=0"]
        return site.spawn(command, site.environment())

    site.worker()
    dying = serve_until_death("add_trial", after=False)
    site.submit("counter", {"x": [1, 2, 3], "epochs": 30})
    assert dying.wait(60) == 9
    for method, after in [("add_trial", True), ("tell", False), ("tell", True)]:
        assert serve_until_death(method, after).wait(60) == 9
    site.serve()
    site.finish(1)
    trials = [(trial.state, trial.params, trial.value) for trial in site.study(1).trials]
    assert trials == [(TrialState.COMPLETE, {"x": x}, 465 * x) for x in (1, 2, 3)]


def test_eight_services_start_at_once_on_an_empty_database(site):
    ports = [free_port() for _ in range(8)]
    for port in ports:
        site.start("serve", "--port", port, "--workers", 0)
    for port in ports:
        until(lambda port=port: site.http.get(f"http://127.0.0.1:{port}/api/sweeps").is_success)
    assert "Traceback" not in site.log


def test_the_workers_of_a_killed_service_finish_their_runs_and_leave(bare):
    service = bare.start("serve", "--port", bare.port, "--plugin", PLUGINS)
    bare.submit("counter", {"epochs": 40, "held": True})
    until(lambda: bare.history(1))
    members = family(service)
    service.kill()
    bare.serve()
    assert bare.client.run(1).state == "running"
    bare.release()
    until(lambda: gone(members))
    assert (bare.client.run(1).attempts, bare.history(1)) == (1, counted(1, 1, 40))
