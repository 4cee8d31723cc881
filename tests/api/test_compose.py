"""The compose files, resolved by Compose itself. No Docker engine is needed."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.deployment import COMMAND, NO_MIRROR, until
from tests.support.needs import need
from tsgd_sweep import Client

ROOT = Path(__file__).parents[2]


def services(*overrides):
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
    return json.loads(subprocess.check_output(command, cwd=ROOT))["services"]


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
    assert "deploy" not in services("docker-compose.cpu.yml")["worker"]


@pytest.mark.timeout(200)
def test_the_files_own_commands_and_environment_run_a_sweep(bare, postgres):
    stack = services("docker-compose.cpu.yml")
    database = stack["postgres"]["environment"]
    postgres.execute(
        "CREATE USER {POSTGRES_USER} PASSWORD '{POSTGRES_PASSWORD}'".format(**database)
    )
    postgres.execute("CREATE DATABASE {POSTGRES_DB} OWNER {POSTGRES_USER}".format(**database))

    def on_this_machine(name, text):
        """What Docker would provide: names on a network, volumes, and programs on the PATH."""
        for mount in stack[name]["volumes"]:
            if text.startswith(mount["target"]):
                return str(bare.folder / mount["source"]) + text.removeprefix(mount["target"])
        programs = {"tsgd-sweep": COMMAND, "python": sys.executable}
        text = text.replace("8000", str(bare.port)).replace("//service:", "//127.0.0.1:")
        text = text.replace("postgres:5432", f"127.0.0.1:{postgres.port}")
        return str(programs.get(text, text))

    def process_of(name, command):
        env = {key: on_this_machine(name, v) for key, v in stack[name]["environment"].items()}
        return [on_this_machine(name, word) for word in command], os.environ | env | {
            "TSGD_SWEEP_MIRROR": NO_MIRROR
        }

    def healthy(name):
        command, env = process_of(name, stack[name]["healthcheck"]["test"][1:])
        return subprocess.run(command, env=env, capture_output=True).returncode == 0

    for name in ("service", "worker"):
        assert not healthy(name)
        bare.spawn(*process_of(name, stack[name]["command"]))
        until(lambda name=name: healthy(name))

    assert bare.http.get("/api/sweeps").status_code == 401
    token = (bare.folder / "secrets/token").read_text()
    assert f"/?token={token}" in bare.log
    bare.client = Client(bare.url, token)
    sweep_id = bare.submit(parameters={"dataset": "digits", "width": 4, "epochs": 1})
    assert bare.finish(sweep_id).runs["complete"] == 1
    bare.database_url = postgres.url(database["POSTGRES_DB"])
    assert len(bare.study(sweep_id).trials) == 1
