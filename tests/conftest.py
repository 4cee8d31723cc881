import os
import shutil

import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import expect, sync_playwright

from tests.support.deployment import Deployment
from tests.support.desk import Desk
from tests.support.needs import need
from tests.support.postgres import Postgres, find_programs

STARTING = {"postgres", "site", "bare", "live", "lab", "own", "root", "browser"}

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
expect.set_options(timeout=30_000)

for name in [name for name in os.environ if name.startswith("TSGD_SWEEP_")]:
    del os.environ[name]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that has one of these fixtures, or runs on Postgres, starts a process."""
    for item in items:
        chosen = getattr(item, "callspec", None) and item.callspec.params.get("database_url")
        if chosen == "postgres" or STARTING.intersection(item.fixturenames):
            item.add_marker("slow")


@pytest.fixture(scope="session", autouse=True)
def _never_the_users_home(tmp_path_factory):
    os.environ["TSGD_SWEEP_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def postgres():
    cluster = Postgres(need(find_programs(), "Postgres's initdb"))
    yield cluster
    cluster.remove()


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    """None is the default: SQLite in the home folder."""
    return None if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()


@pytest.fixture
def desk(tmp_path, database_url):
    desk = Desk(tmp_path, database_url)
    yield desk
    desk.close()


@pytest.fixture
def site(tmp_path, database_url):
    """On each database, with nothing started yet."""
    with Deployment(tmp_path, database_url) as deployment:
        yield deployment


@pytest.fixture
def bare(tmp_path):
    """On SQLite, with nothing started yet."""
    with Deployment(tmp_path) as deployment:
        yield deployment


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    """A service and a worker that a module's tests share."""
    with Deployment(tmp_path_factory.mktemp("live")) as deployment:
        deployment.worker(slots=2)
        deployment.serve()
        yield deployment


@pytest.fixture(scope="module")
def browser():
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    path = need(next(found, None), "Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """It notes console errors in `errors`, and what it asked for in `urls`."""
    with browser.new_context(viewport={"width": 1440, "height": 1300}) as context:
        page = context.new_page()
        page.errors, page.urls = [], []
        page.on("console", lambda line: line.type == "error" and page.errors.append(line.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("request", lambda request: page.urls.append(request.url))
        yield page
