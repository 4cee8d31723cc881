import json
import socket
import subprocess
from datetime import UTC, datetime

import pytest

from tests.support.deployment import until


def strict(reply):
    return json.loads(reply.text, parse_constant=pytest.fail)


def test_curl_with_its_default_content_type_submits_a_windows_file(live):
    until(live.client.workers)
    content = '\ufeffworkload: bowl\r\nparameters:\r\n  x: [1e-4, "2"]\r\n  label: a+b&c%20\r\n'
    command = ["curl", "-sS", "--noproxy", "*", "--data-binary", "@-", f"{live.url}/api/sweeps"]
    sweep = json.loads(subprocess.check_output(command, input=content.encode()))
    assert sweep["url"] == f"{live.url}/sweeps/{sweep['id']}"
    assert datetime.fromisoformat(sweep["created_at"]).tzinfo == UTC
    params = [
        (run.params["x"], run.params["label"]) for run in live.client.sweep(sweep["id"]).records()
    ]
    assert params == [(0.0001, "a+b&c%20"), (2, "a+b&c%20")]


def test_a_repeat_with_the_same_idempotency_key_gets_the_same_sweep(live):
    until(live.client.workers)
    request = {"content": "workload: bowl", "headers": {"Idempotency-Key": "once"}}
    first, second = (live.http.post("/api/sweeps", **request) for _ in range(2))
    assert (first.status_code, first.json()["id"]) == (201, second.json()["id"])


def test_collections_are_paged(live):
    sweep_id = live.submit("bowl", {"x": [1, 2, 3, 4, 5]})
    page = live.http.get(f"/api/sweeps/{sweep_id}/runs?limit=2&offset=3").json()
    assert (page["total"], [run["trial"] for run in page["items"]]) == (5, [3, 4])


@pytest.mark.parametrize(
    ("method", "route", "content", "status", "detail"),
    [
        ("POST", "/api/sweeps", "parameters: {lr: 0.2}", 422, "parameters.lr: 0.2 is above ur"),
        ("POST", "/api/sweeps?preset=gama", "", 422, "Did you mean gamma?"),
        ("POST", "/api/sweeps?preset=../x", "", 422, "preset: '../x' is unknown"),
        ("POST", "/api/sweeps?preset=ur&set=epochs", "", 422, "set: expected KEY=VALUE"),
        ("POST", "/api/sweeps", "#" * 300_000, 413, "larger than 256 KiB"),
        ("POST", "/api/sweeps", [b"#" * 100_000] * 3, 413, "larger than 256 KiB"),
        ("PUT", "/api/datasets/x", "not a zip", 422, "neither a CSV"),
        ("GET", "/api/sweeps?limit=1001", "", 422, "limit: "),
        ("GET", "/api/sweeps/999", "", 404, "no sweep 999"),
        ("GET", "/api/sweeps/999/events", "", 404, "no sweep 999"),
        ("GET", f"/api/runs/{10**30}", "", 422, "run_id: "),
        ("GET", "/api/transition-table?steps=0", "", 422, "steps: "),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_gets_a_4xx_that_names_it(live, method, route, content, status, detail):
    reply = live.http.request(method, route, content=content)
    assert reply.status_code == status
    assert detail in reply.json()["detail"]


@pytest.mark.parametrize("start", [b"GET /", b"GET / HTTP/1.1\r\nCookie: "])
def test_a_url_or_header_without_end_is_cut_off(live, start):
    url = live.http.base_url
    with socket.create_connection((url.host, url.port), timeout=20) as connection:
        with pytest.raises(ConnectionError):
            connection.sendall(start + b"a" * 2**25)
        assert b"larger than 1 MiB" in connection.recv(1000)


def test_headers_are_limited_for_each_request_and_not_for_a_connection(live):
    headers = {"Cookie": "a=" + "b" * 400_000}
    assert {live.http.get("/api/sweeps", headers=headers).status_code for _ in range(6)} == {200}


def test_the_transition_table_is_table_6_for_any_length(live):
    table = live.http.get("/api/transition-table?steps=800").json()
    assert table[0] == {"step": 100, "transition": 0.125, "gamma": pytest.approx(100**0.01)}
    assert len(table) == 6


def test_numbers_that_are_not_finite_break_no_reply(live):
    sweep_id = live.submit("trouble", {"kind": ["nan", "odd"]}, seeds=2)
    assert live.finish(sweep_id).best.params["kind"] == "odd"
    diverged, odd, *_ = live.client.sweep(sweep_id).records()
    assert (diverged.state, diverged.value, diverged.attempts) == ("diverged", None, 1)
    last = strict(live.http.get(f"/api/runs/{odd.id}"))["history"][-1]
    assert last == {"loss": 0.5, "a": None, "b": None, "c": 2}
    for name in strict(live.http.get(f"/api/sweeps/{sweep_id}/figures"))["items"]:
        assert strict(live.http.get(f"/api/sweeps/{sweep_id}/figures/{name}"))["data"]


def test_events_follow_a_sweep_to_its_end(live):
    sweep_id = live.submit("counter", {"epochs": 10})
    states = []
    with live.http.stream("GET", f"/api/sweeps/{sweep_id}/events") as stream:
        for line in stream.iter_lines():
            if line.startswith("data:"):
                states.append(json.loads(line[5:])["state"])
            if "finished" in states:
                break
    assert "running" in states


def test_cancelling_frees_the_worker(live):
    endless = live.submit("counter", {"epochs": 10_000}, seeds=2)
    until(lambda: live.client.sweep(endless).runs["running"] == 2)
    assert live.client.sweep(endless).cancel().runs["cancelled"] == 2
    assert live.finish(live.submit("bowl")).state == "finished"
