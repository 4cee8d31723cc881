"""Settling and asking again, through HTTP, the command line and the client."""

import json


def test_a_sweep_is_settled_and_asked_again_in_every_interface(live):
    sweep = live.finish(live.submit("wave", {"x": [1, 2], "y": [0, 0.0001]}))
    route = f"/api/sweeps/{sweep.id}"
    assert f"tsgd-sweep settle {sweep.id}" in live.run("show", str(sweep.id)).stdout
    assert "tsgd-sweep settle" not in live.run("show", str(sweep.id), "--tolerance=0").stdout
    assert live.http.post(f"{route}/settle", content="max_runs: 6").json()["max_runs"] == 6
    assert "It used its 6 runs" in live.finish(sweep.id).note
    done = live.run("settle", str(sweep.id), "--max-runs=60", "--wait", "--json")
    found = json.loads(done.stdout)["sensitivity"]["parameters"]
    assert [(each["verdict"], each["settled"]) for each in found.values()] == [
        ("sensitive", True),
        ("insensitive", True),
    ]
    assert [level["standing"] for level in found["x"]["levels"]] == ["good", "worse"]

    asked = sweep.sensitivity("best", tolerance=50, hold={"y": 0.0001})
    assert (asked.parameters["x"].verdict, asked.held) == ("insensitive", {"y": 0.0001})
    shown = live.run("show", str(sweep.id), "--summary=best", "--tolerance=50").stdout
    assert ("Best loss" in shown, "x: insensitive" in shown, "planned with" in shown) == (True,) * 3
    live.run("export", str(sweep.id), "--summary=best", "--out=best")
    assert ",complete,1.01," in (live.folder / "best/runs.csv").read_text()
    live.run("adjust", str(sweep.id), "--tolerance=50")
    assert (sweep.sensitivity().tolerance, sweep.adjust(tolerance=None).tolerance) == (50, None)


def test_an_unknown_or_bad_query_key_is_refused(live):
    route = f"/api/sweeps/{live.finish(live.submit('wave', {'x': [1, 2]})).id}"
    for path in ("sensitivity", "figures/loss_by_x", "export/tables.md"):
        for query in ("tolerence=1", "tolerance=-1", "metric=none&goal=minimize", "hold=z=1"):
            reply = live.http.get(f"{route}/{path}?{query}")
            assert (reply.status_code, query[:4] in reply.json()["detail"]) == (422, True)
    assert live.http.post(f"{route}/settle?max_run=9").status_code == 422
