"""The compose files, resolved by Compose itself. No Docker engine is needed."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.archives import mirror
from tests.support.deployment import COMMAND, NO_MIRROR, free_port, until
from tests.support.needs import need
from tests.support.postgres import Postgres, find_programs
from tsgd_sweep import Client
from tsgd_sweep.settings import PREFIX, Settings

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
CPU = "docker-compose.cpu.yml"
DIGITS = {"dataset": "digits", "model": "fcnn", "width": 4, "epochs": 1}
# Every Python process of the stack loads this, and so has the names that Docker would give it.
NAMES = """
import os, socket
resolve = socket.getaddrinfo
socket.getaddrinfo = lambda host, *rest, **named: resolve(
    "127.0.0.1" if host == "service" else host, *rest, **named
)
socket.gethostname = lambda: os.environ["HOSTNAME"]
"""
# Users have files like this one, so the name `worker` and a command of their own must keep working.
OVERRIDE = """
services:
  worker:
    command: [tsgd-sweep, worker, --device, cpu, --plugin, /code/mine.py]
    volumes: [{}/code:/code:ro]
"""
PLUGIN = """
from tsgd_sweep import workload

@workload(metric="loss", goal="minimize")
def mine(run, x: float = 1):
    run.report(loss=x)
"""


def services(*overrides, **variables):
    docker = shutil.which("docker")
    has_plugin = (
        docker
        and not subprocess.run([docker, "compose", "version"], capture_output=True).returncode
    )
    compose = (
        [docker, "compose"] if has_plugin else [need(shutil.which("docker-compose"), "Compose")]
    )
    files = [f"--file={name}" for name in ("docker-compose.yml", *overrides)]
    command = [*compose, "--env-file", os.devnull, *files, "config", "--format", "json"]
    text = subprocess.check_output(command, cwd=ROOT, env=os.environ | variables, text=True)
    return json.loads(text.replace("$$", "$"))["services"]  # Compose prints each $ escaped.


@pytest.fixture(scope="module")
def database():
    """As in Postgres's image, a login needs the password, except through the local socket."""
    cluster = Postgres(need(find_programs(), "Postgres's initdb"))
    cluster.execute(f"ALTER SYSTEM SET unix_socket_directories = '{cluster.folder}'")
    cluster.execute("CREATE USER sweep SUPERUSER")
    rules = cluster.folder / "data/pg_hba.conf"
    rules.write_text("host all sweep all scram-sha-256\n" + rules.read_text())
    cluster.stop()
    cluster.start()
    yield cluster
    cluster.remove()


class Stack:
    """Runs the services' commands and health checks as processes, with stand-ins for what Docker
    would provide: names on a network, volumes, and programs on the PATH."""

    def __init__(self, site, database, services, **docker_env):
        self.site, self.database, self.services = site, database, services
        (site.folder / "names").mkdir()
        (site.folder / "names/sitecustomize.py").write_text(NAMES)
        self._env = os.environ | docker_env | {"PGHOST": str(database.folder)}
        self._env |= {"PGPORT": str(database.port), "CUDA_VISIBLE_DEVICES": ""}
        for name, first in ("PATH", database.programs), ("PYTHONPATH", site.folder / "names"):
            self._env[name] = os.pathsep.join(filter(None, [str(first), os.environ.get(name)]))
        # The database is left from an earlier start, which had another password.
        database.execute("DROP DATABASE IF EXISTS sweep WITH (FORCE)")
        database.execute("CREATE DATABASE sweep")
        database.execute("ALTER USER sweep PASSWORD 'earlier'")
        assert not self.healthy("postgres")
        until(lambda: self.healthy("postgres"))
        self.up("service")
        self.token = (site.folder / "secrets/token").read_text()
        site.client = Client(site.url, self.token)

    def up(self, name):
        assert not self.healthy(name)
        process = self.site.spawn(*self._process(name, self.services[name]["command"]))
        until(lambda: process.poll() is not None or self.healthy(name))
        assert process.poll() is None
        return process

    def healthy(self, name):
        kind, *words = self.services[name]["healthcheck"]["test"]
        command, env = self._process(name, ["sh", "-c", *words] if kind == "CMD-SHELL" else words)
        return subprocess.run(command, env=env, capture_output=True).returncode == 0

    def _process(self, name, command):
        env = {key: self._here(name, v) for key, v in self.services[name]["environment"].items()}
        return [self._here(name, word) for word in command], self._env | env | {"HOSTNAME": name}

    def _here(self, name, text):
        for mount in self.services[name]["volumes"]:
            if text.startswith(mount["target"]):
                return str(self.site.folder / mount["source"]) + text.removeprefix(mount["target"])
        words = {"tsgd-sweep": COMMAND, "python": sys.executable, "cuda": "cpu"}
        text = re.sub(r"\b8000\b", str(self.site.port), text)
        text = text.replace("postgres:5432", f"127.0.0.1:{self.database.port}")
        return str(words.get(text, text.replace("--host postgres", "--host 127.0.0.1")))


def test_only_the_services_port_is_published_and_only_on_loopback():
    stack = services()
    ports = [(name, p["host_ip"]) for name in stack for p in stack[name].get("ports", [])]
    assert ports == [("service", "127.0.0.1")]
    assert all("healthcheck" in service for service in stack.values())
    assert {mount["type"] for service in stack.values() for mount in service["volumes"]} == {
        "volume"
    }


def test_the_worker_reserves_the_gpus_unless_overridden():
    (device,) = services()["worker"]["deploy"]["resources"]["reservations"]["devices"]
    assert (device["capabilities"], device["count"]) == (["gpu"], -1)
    assert "deploy" not in services(CPU)["worker"]


def test_without_a_gpu_one_worker_serves_every_workload():
    stack = services(CPU)
    assert set(stack) == {"postgres", "service", "worker"}
    assert stack["worker"]["command"] == ["tsgd-sweep", "worker", "--device", "cpu"]


def test_the_manuals_override_only_adds_a_plugin_to_the_workers_command(tmp_path):
    manual = (ROOT / "docs/deployment.md").read_text(encoding="utf-8")
    (path := tmp_path / "override.yml").write_text(re.search(r"(services:.*?)```", manual, re.S)[1])
    command = " ".join(services(path)["worker"]["command"])
    assert command.replace(" --plugin /code/mine.py", "").split() == services()["worker"]["command"]


def test_our_services_are_built_at_each_start_come_back_after_an_exit_and_keep_their_homes():
    stack = services(TORCH_INDEX_URL="the-index")
    del stack["postgres"]
    homes = set()
    for service in stack.values():
        assert (service["pull_policy"], service["restart"]) == ("build", "unless-stopped")
        assert service["build"]["args"] == {"TORCH_INDEX_URL": "the-index"}
        volumes = {mount["target"]: mount["source"] for mount in service["volumes"]}
        homes.add(volumes[service["environment"][f"{PREFIX}HOME"]])
    assert len(homes) == len(stack) == 3
    assert "\nARG TORCH_INDEX_URL\n" in (ROOT / "Dockerfile").read_text()


def test_every_setting_that_the_stack_does_not_fix_reaches_the_service():
    names = set(Settings.model_fields) - {"home", "url", "database_url", "token_file"}
    chosen = {f"{PREFIX}{name.upper()}": f"my {name}" for name in names}
    assert chosen.items() <= services(**chosen)["service"]["environment"].items()


def test_a_service_with_a_full_domain_name_is_still_reached_through_the_proxy(monkeypatch):
    with mirror({"http://sweeps.invalid/file": b"from the proxy"}) as (proxy, _):
        monkeypatch.setenv("http_proxy", proxy)
        monkeypatch.setenv("no_proxy", "")
        with Client("http://sweeps.invalid") as client:
            assert (
                client.request("GET", "/file", headers={"Range": "bytes=0-"}).text
                == "from the proxy"
            )


@pytest.mark.timeout(200)
def test_the_stack_runs_behind_a_proxy_with_any_password_and_a_plugin(bare, database):
    (bare.folder / "override.yml").write_text(OVERRIDE.format(bare.folder))
    (bare.folder / "code").mkdir()
    (bare.folder / "code/mine.py").write_text(PLUGIN)
    source = f"http://127.0.0.1:{free_port()}"
    variables = {
        "POSTGRES_PASSWORD": """ a@b/c:d%40#e$f ${g} 'h" \\ é""",
        f"{PREFIX}MIRROR": source,
    }
    resolved = services(CPU, bare.folder / "override.yml", **variables)
    # This proxy forwards nothing. It notes requests for downloads, and drops all others.
    with mirror({}) as (proxy, requests):
        proxies = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": "intranet.invalid"}
        proxies |= {name.upper(): value for name, value in proxies.items()}
        stack = Stack(bare, database, resolved, **proxies)
        stack.up("worker")
        assert bare.http.get("/api/sweeps").status_code == 401
        assert f"/?token={stack.token}" in bare.log
        bare.submit(parameters=DIGITS | {"dataset": "mnist"})
        assert bare.finish(sweep_id := bare.submit("mine")).runs["complete"] == 1
        until(lambda: requests)
        assert all(address.startswith(f"{source}/mnist/") for address, _ in requests)
    bare.database_url = database.url("sweep")
    assert len(bare.study(sweep_id).trials) == 1


@pytest.mark.timeout(200)
def test_svm_runs_go_to_the_cpu_worker_and_all_others_to_the_gpu_worker(bare, database):
    stack = Stack(bare, database, services(**{f"{PREFIX}MIRROR": NO_MIRROR}))

    def submit_svms():
        return [bare.submit(name, {"dataset": "digits"}) for name in ("liblinear", "libsvm")]

    def count(state, sweep_ids):
        return sum(bare.client.sweep(sweep_id).runs.get(state, 0) for sweep_id in sweep_ids)

    svm_worker = stack.up("svm-worker")
    image = bare.submit(parameters=DIGITS)
    assert [bare.finish(sweep_id).runs["complete"] for sweep_id in submit_svms()] == [1, 1]
    assert count("queued", [image]) == 1
    svm_worker.terminate()
    svm_worker.wait()

    waiting = submit_svms()
    stack.up("worker")
    later = bare.submit(parameters=DIGITS | {"width": 2})
    assert [bare.finish(sweep_id).runs["complete"] for sweep_id in (image, later)] == [1, 1]
    assert count("queued", waiting) == 2
