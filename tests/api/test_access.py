import re
import stat

import pytest
from playwright.sync_api import expect

from tests.support.deployment import Deployment, until
from tsgd_sweep import Client

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def exposed(tmp_path_factory):
    """Listening on every address, with no token set."""
    with Deployment(tmp_path_factory.mktemp("exposed")) as site:
        site.serve("--host", "0.0.0.0")
        site.token = (site.home / "token").read_text()
        yield site


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("local")) as site:
        site.serve()
        yield site


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "other.example"},
        {"Host": "127.0.0.1.other.example", "Origin": "http://127.0.0.1.other.example"},
    ],
)
def test_on_loopback_other_web_pages_are_kept_out(local, headers):
    assert local.http.post("/api/sweeps?preset=demo", headers=headers).status_code == 403
    assert local.http.get("/api/sweeps", headers=headers).status_code == 403
    assert local.client.sweeps() == []


@pytest.mark.parametrize("host", ["localhost:9", "127.0.0.1:9", "[::1]:9"])
def test_on_loopback_no_token_is_needed_even_through_a_tunnel(local, host):
    assert local.http.get("/", headers={"Host": host, "Origin": f"http://{host}"}).is_success


def test_beyond_loopback_everything_but_health_needs_the_token(exposed):
    bearer = {"Authorization": f"Bearer {exposed.token}"}
    paths = exposed.http.get("/openapi.json", headers=bearer).json()["paths"]
    routes = [(method, re.sub(r"{.*?}", "1", path)) for path in paths for method in paths[path]]
    routes += [("get", path) for path in ("/", "/docs", "/openapi.json", "/static/style.css")]
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer é".encode()}):
        open_to_all = [
            path
            for method, path in routes
            if exposed.http.request(method, path, headers=headers).status_code != 401
        ]
        assert open_to_all == ["/api/health"]


def test_the_token_is_kept_in_a_private_file_that_local_commands_use(exposed):
    assert stat.S_IMODE((exposed.home / "token").stat().st_mode) == 0o600
    assert exposed.run("list").returncode == 0
    stranger = exposed.run("worker", home=exposed.folder / "elsewhere")
    assert (stranger.returncode, "needs its token" in stranger.stderr) == (1, True)


def test_the_local_token_is_not_offered_to_another_machine(exposed, monkeypatch):
    monkeypatch.setenv("TSGD_SWEEP_HOME", str(exposed.home))
    assert Client("http://localhost:8000").token
    assert not Client("http://other.example:8000").token


def test_the_printed_link_logs_a_browser_in_and_leaves_the_token_nowhere(exposed, page):
    page.goto(exposed.url)
    expect(page.get_by_role("heading", name="Log in")).to_be_visible()
    page.goto(until(lambda: re.search(r"http://\S+token=\S+", exposed.log))[0])
    assert page.url == f"{exposed.url}/"
    page.get_by_role("button", name="Queue sweep").click()
    expect(page.get_by_text("Waiting for a worker with the workload image")).to_be_visible()
    (cookie,) = page.context.cookies()
    assert (cookie["httpOnly"], exposed.token in cookie["value"]) == (True, False)
    assert exposed.log.count(exposed.token) == 1
    foreign = {"Cookie": f"{cookie['name']}={cookie['value']}", "Origin": "http://127.0.0.1:1"}
    assert exposed.http.post("/api/sweeps/1/cancel", headers=foreign).status_code == 403


def test_logging_in_never_leads_to_another_site(exposed):
    reply = exposed.http.get(f"{exposed.url}//other.example/?token={exposed.token}")
    exposed.http.cookies.clear()
    assert reply.headers["location"] == "/other.example/"


def test_a_token_that_is_set_is_required_on_loopback_and_never_logged(tmp_path):
    with Deployment(tmp_path, token="chosen-secret") as site:
        site.start("serve", "--port", site.port)
        until(site.client.workers)
        assert site.http.get("/api/sweeps").status_code == 401
        assert site.http.get("/?token=chosen-secret").status_code == 303
        assert "chosen-secret" not in site.log


@pytest.mark.parametrize("password", ["hunter2", "a@hunter2", "a/hunter2"])
def test_a_database_error_never_shows_the_password(bare, password):
    url = f"postgresql://user:{password}@127.0.0.1:{bare.port}/db"
    result = bare.run("serve", "--port=0", database_url=url)
    assert (result.returncode, "hunter2" in result.stderr) == (1, False)
    assert "database" in result.stderr.lower()
