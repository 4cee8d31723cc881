"""A worker, or what it runs, goes wrong."""

import re
import resource
import signal

import numpy as np
import pytest

from tests.support.deployment import family, gone, until
from tests.support.plugins import counted
from tests.support.proxy import losing_replies


def checkpoints(site):
    return sorted(site.home.glob("checkpoints/*/*/*.pt"), key=lambda path: path.stat().st_mtime)


def under_way(site):
    """A worker, a few checkpoints into run 1."""
    worker = site.worker()
    site.serve()
    site.submit("counter", {"epochs": 40, "held": True})
    until(lambda: len(checkpoints(site)) >= 2 and len(site.history(1)) >= 6)
    return worker


def test_a_run_killed_mid_epoch_resumes_to_the_same_curve_bit_for_bit(site):
    first = site.worker()
    site.serve()
    parameters = {"dataset": "digits", "width": 8, "epochs": 8, "batch_size": 16, "augment": "crop"}
    disturbed = site.submit(parameters=parameters, reuse=False)
    until(lambda: site.resumes_after(1) and len(site.history(1)) >= 2)
    (scratch,) = site.folder.glob("tsgd-sweep-*")
    (scratch / "unsent.pt").touch()
    members = family(first)
    first.kill()
    seen = site.client.run(1)
    until(lambda: gone(members))
    assert not list(site.folder.glob("tsgd-sweep-*/*.pt"))

    site.worker(slots=2)
    undisturbed = site.submit(parameters=parameters, reuse=False)
    site.finish(disturbed)
    site.finish(undisturbed)
    assert (seen.state, site.client.run(1).attempts) == ("running", 2)
    assert int(site.client.run(1).details["resumed"].split()[1]) >= 1
    assert [record["epoch"] for record in site.history(1)] == list(range(1, 9))
    assert site.history(1) == site.history(2)
    until(lambda: not checkpoints(site))


def test_a_worker_that_wakes_after_its_lease_is_refused_and_drops_the_run(site):
    members = family(under_way(site))
    for member in members:
        member.suspend()
    site.worker()
    until(lambda: site.client.run(1).attempts == 2)
    for member in members:
        member.resume()
    until(lambda: "run 1: dropped" in site.log)
    site.release()
    site.finish(1)
    assert site.history(1) == counted(1, 1, 40)
    assert int(site.client.run(1).details["pid"]) not in [member.pid for member in members]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_worker_asked_to_stop_hands_its_run_back_at_no_cost(site, number):
    worker = site.worker(slots=2)
    site.serve(checkpoint_seconds=3600)
    site.submit("counter", {"epochs": 40, "held": True})
    site.submit("trouble", {"kind": "hang", "child": True})
    until(lambda: len(site.history(1)) >= 3 and site.history(2))
    members = family(worker)
    # As systemd does it, or as a terminal does.
    for member in members[:3] if number == signal.SIGTERM else members[:1]:
        member.send_signal(number)
    assert worker.wait(10) == 0
    until(lambda: gone(members), 2)
    assert [(site.client.run(n).state, site.client.run(n).attempts) for n in (1, 2)] == [
        ("queued", 0)
    ] * 2
    assert site.client.workers() == []

    reached = len(site.history(1))
    site.release()
    site.worker()
    site.finish(1)
    assert site.client.run(1).details["began_at"] == str(reached)
    assert site.history(1) == counted(1, 1, 40)


def test_a_lost_reply_counts_nothing_twice(site):
    site.serve(lease_seconds=60)
    asked = {}

    def every_other(method, path):
        kind = (method, path.split("/")[2], "checkpoints" in path)
        asked[kind] = asked.get(kind, 0) + 1
        return asked[kind] % 2

    with losing_replies(site.url, every_other) as url:
        site.worker(url=url)
        sweep = site.finish(site.submit("counter", {"x": [1, 2], "epochs": 6}))
    assert [(run.state, run.attempts) for run in site.client.sweep(sweep.id).records()] == [
        ("complete", 1)
    ] * 2
    assert [site.history(x) for x in (1, 2)] == [counted(x, 1, 6) for x in (1, 2)]
    assert asked["POST", "runs", False] >= 4


def test_a_torn_checkpoint_gives_way_to_the_one_before(site):
    worker = under_way(site)
    worker.terminate()
    worker.wait(10)
    reached = len(site.history(1))
    site.release()
    newest = checkpoints(site)[-1]
    newest.write_bytes(newest.read_bytes()[:100])
    site.worker()
    site.finish(1)
    details = site.client.run(1).details
    assert 0 < int(details["began_at"]) < reached
    assert "damaged" in details["skipped"]
    assert site.history(1) == counted(1, 1, 40)


@pytest.mark.parametrize("whose", ["worker", "service"])
def test_a_disk_that_takes_no_checkpoint_is_named_and_the_run_goes_on(site, whose):
    worker, service = site.worker(), site.serve()
    until(site.client.workers)
    # Writes past this size fail as they would on a full disk. The database stays below it.
    for member in family(worker if whose == "worker" else service):
        member.rlimit(resource.RLIMIT_FSIZE, (2**23, 2**23))
    site.finish(site.submit("counter", {"epochs": 20, "ballast": 2**22}))
    assert "File too large" in site.client.run(1).details["checkpoint"]
    assert site.history(1) == counted(1, 1, 20)
    assert not list(site.folder.rglob("*.part"))


def test_a_damaged_copy_of_a_data_set_is_fetched_again_or_named(site):
    pixels, labels = np.zeros((8, 4, 4), np.uint8), np.arange(8) % 2
    np.savez(site.folder / "d.npz", x_train=pixels, y_train=labels, x_test=pixels, y_test=labels)
    site.serve()
    good = site.client.add_dataset("good", site.folder / "d.npz")
    np.savez(
        site.folder / "d.npz", x_train=pixels + 1, y_train=labels, x_test=pixels, y_test=labels
    )
    bad = site.client.add_dataset("bad", site.folder / "d.npz")
    (site.home / f"datasets/{bad.digest}.npz").write_bytes(b"torn")
    (site.folder / "worker-home/datasets").mkdir(parents=True)
    (site.folder / f"worker-home/datasets/{good.digest}.npz").write_bytes(b"torn")
    site.worker()
    site.finish(site.submit(parameters={"dataset": ["good", "bad"], "model": "fcnn", "epochs": 1}))
    first, second = site.client.sweep(1).records()
    assert (first.state, second.state) == ("complete", "failed")
    assert "The data set bad is damaged" in second.error


def test_a_workload_that_goes_wrong_fails_with_its_cause_and_the_worker_lives(site):
    causes = {
        "none": "",
        "hang": r"in trouble.*reported nothing for 2 s",
        "segfault": r"in trouble.*Segmentation fault",
        "exit": r"exited with status 7",
        "raise": r"Traceback.*in trouble.*ValueError: <b>it broke</b>",
        "silent": r"never reported the metric loss",
        "object": r"A checkpoint cannot hold a pathlib",
    }
    worker = site.worker(slots=2)
    site.serve(hang_seconds=2, lease_seconds=60)
    sweep = site.finish(site.submit("trouble", {"kind": list(causes)}), 200)
    assert (sweep.state, sweep.runs["failed"]) == ("finished", 6)
    for run in site.client.sweep(sweep.id).records()[1:]:
        assert re.search(causes[run.params["kind"]], run.error, re.S), run.error
        assert run.attempts == (1 if run.params["kind"] == "silent" else 3)

    hopeless = site.finish(site.submit("trouble", {"kind": "raise"}, seeds=200))
    assert (hopeless.state, "ValueError" in hopeless.error) == ("failed", True)
    assert hopeless.runs["cancelled"] > 100
    assert site.finish(site.submit("bowl")).state == "finished"
    assert worker.poll() is None


def test_running_out_of_memory_means_fewer_slots_and_fails_only_a_run_that_is_alone(bare):
    bare.worker(slots=2)
    bare.serve()
    claim = str(bare.folder / "memory")
    bare.finish(bare.submit("greedy", {"claim": claim}, seeds=3))
    assert [(run.state, run.attempts) for run in bare.client.sweep(1).records()] == [
        ("complete", 1)
    ] * 3
    assert "Out of memory: now 1 at a time" in bare.log
    bare.finish(bare.submit("greedy", {"claim": claim, "fits": False}))
    assert "can't allocate memory" in bare.client.sweep(2).records()[0].error
