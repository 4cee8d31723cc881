"""The real service and worker on the CUDA stand-in. It computes nothing, so these show only that
the right things happen in the right order."""

import json
import re
from itertools import pairwise

import pytest

from tests.support import nocard
from tests.support.deployment import until
from tests.support.lab import Lab
from tests.support.nocard import Card

pytestmark = pytest.mark.slow

GB = 2**30
SMALL = {"dataset": "digits", "model": "fcnn", "width": 1, "epochs": 2}
# With replays of 40 ms, an epoch is 13 s of queued work.
ENDLESS = SMALL | {"batch_size": 4, "epochs": 1000}
PLUGIN = """
import torch

@loss
def holding(run, gigabytes: float):
    held = torch.empty(int(gigabytes * 2**30), dtype=torch.uint8, device=run.device)
    run.report(loss=0, card=int(os.environ["CUDA_VISIBLE_DEVICES"]))
"""


class Workstation(Lab):
    def plug_in(self, *cards, **env):
        self.cards = self.folder / "cards"
        self.card_env = nocard.environment(self.cards, *cards) | env
        self.save_plugin("mine.py", PLUGIN)
        self.serve()

    def work(self, *options, joins=1):
        worker = self.start("worker", *options, env=self.card_env)
        until(lambda: len(self.client.workers()) >= joins)
        return worker

    def holders(self, index=0):
        return [pid for pid, each in nocard.usage(self.cards, index).items() if each.memory]

    def training(self, *sweeps):
        runs = (run for sweep in sweeps for run in sweep.records())
        return all(run.state == "running" and run.progress for run in runs)


# A compiler that takes for ever, and one that is missing.
SLOW = """
import builtins, os, sys, time
def importing(name, *rest, real=builtins.__import__, **options):
    module = real(name, *rest, **options)
    if name == "tsgd_workers" and "torch" in sys.modules:
        sys.modules["torch"].compile = compile_slowly
    return module
def compile_slowly(*_, **__):
    open("compiling", "w").close()
    while not os.path.exists("released"):
        time.sleep(0.05)
    raise RuntimeError("No compiler")
builtins.__import__ = importing
exec(open({next!r}).read())
"""


@pytest.fixture
def site(tmp_path):
    with Workstation(tmp_path, checkpoint_seconds=3600) as site:
        yield site


def with_slow_compiler(site):
    """It fails once the file `released` exists."""
    next_one = str(nocard.HERE / "startup/sitecustomize.py")
    folder = site.save("slow/sitecustomize.py", SLOW.format(next=next_one)).parent
    site.card_env["PYTHONPATH"] = f"{folder}:{site.card_env['PYTHONPATH']}"


def test_stopping_one_run_leaves_the_runs_beside_it_alone_even_during_a_compilation(site):
    site.plug_in(Card(replay_seconds=0.04))
    with_slow_compiler(site)
    worker = site.work("--slots=3")
    cancelled, paused, beside = sweeps = [site.queue("image", ENDLESS, seeds=[n]) for n in range(3)]
    until(lambda: site.training(*sweeps) and (site.folder / "compiling").exists())
    (trainer,) = site.holders()

    cancelled.cancel()
    paused.pause()
    until(lambda: "run 1: dropped" in site.log and "run 2: released" in site.log)
    assert len(list(site.home.glob("checkpoints/*/2/*.pt"))) == 1
    paused.resume()
    until(lambda: "resumed" in paused.records()[0].details)
    assert (site.holders(), beside.records()[0].attempts) == ([trainer], 1)
    assert "run 3:" not in site.log

    worker.terminate()  # As `docker compose stop` does.
    assert worker.wait(15) == 0
    assert len(list(site.home.glob("checkpoints/*/3/*.pt"))) == 1
    assert nocard.usage(site.cards)[trainer].broken_rules == 0


def test_the_worker_keeps_to_the_number_of_slots_that_it_measured_as_best_and_says_so(site):
    """Which number that is depends on how busy this machine is. test_tuning.py has fixed times."""
    site.plug_in(Card(replay_seconds=0.02, streams=2))
    with_slow_compiler(site)
    site.release()
    site.work()
    sweep = site.queue("image", ENDLESS, seeds=8)
    settled = re.compile(r": (\d) at a time\. Steps a second")
    said = until(lambda: settled.search(site.client.workers()[0].choices), 240)
    (rates,) = json.loads((site.home / "slots.json").read_text()).values()
    gains = [more for fewer, more in pairwise(rates) if rates[more] >= 1.05 * rates[fewer]]
    assert (list(rates)[:2], said[1]) == (["1", "2"], ["1", *gains][-1])
    until(lambda: sweep.refresh().runs["running"] == int(said[1]))
    assert max(run.attempts for run in sweep.records()) == 1
    page = site.http.get("/").text
    for text in (said[0], "Not compiled"):
        assert (text in page, text in site.log) == (True, True)
    assert site.log.count("the last try failed") <= 2 * len(sweep.records())


def test_an_old_card_and_a_full_one_are_left_out_and_the_others_train(site):
    site.plug_in(Card(capability=6.1), Card(full=True), Card())
    site.work(f"--plugin={site.folder}/code/mine.py")
    assert [worker.device[-8:] for worker in site.client.workers()] == ["(cuda:2)"]
    assert "It has compute capability 6.1" in site.log
    assert "hold all of its memory" in site.log
    (run,) = site.sweep("image", SMALL).records()
    assert (run.state, run.details["path"]) == ("complete", "graph")

    nocard.card(site.cards, 1).full = False
    until(lambda: len(site.client.workers()) == 2)
    runs = site.sweep("holding", {"gigabytes": 1}, seeds=8).records()
    assert {(run.details["device"][-2], site.history(run.id)[0]["card"]) for run in runs} == {
        ("1", 1),
        ("2", 2),
    }


def test_a_worker_that_has_only_an_old_card_stops_with_the_cause_or_takes_the_cpu(site):
    site.plug_in(Card(capability=6.1))
    assert site.work("--device=cuda", joins=0).wait(60) == 1
    assert "Install a build of torch that supports it" in site.log
    site.work()
    (worker,) = site.client.workers()
    assert (worker.device[:3], "compute capability 6.1" in worker.note) == ("CPU", True)


def test_a_worker_whose_card_is_lost_hands_its_run_back_and_exits(site):
    site.plug_in(Card(replay_seconds=0.01))
    with_slow_compiler(site)
    worker = site.work()
    sweep = site.queue("image", ENDLESS)
    until(lambda: site.training(sweep))
    nocard.card(site.cards).lost = True
    assert worker.wait(60) == 1
    assert "no longer works" in site.log
    assert [(run.state, run.attempts) for run in sweep.records()] == [("queued", 0)]


def test_idle_trainers_leave_their_memory_to_a_plugin_and_a_run_that_lacks_it_fails_alone(site):
    site.plug_in(Card(memory=8 * GB))
    site.work(f"--plugin={site.folder}/code/mine.py", "--slots=2")
    site.values(site.queue("image", SMALL, seeds=2))
    assert site.holders()
    # Each fits only on an empty card, and the last not at all.
    runs = site.sweep("holding", {"gigabytes": [7.6, 7.61, 7.62, 9]}).records()
    assert [(run.state, run.attempts) for run in runs] == [("complete", 1)] * 3 + [("failed", 3)]
    assert runs[-1].cause.startswith("OutOfMemoryError")
    site.values(site.queue("image", SMALL, seeds=[3]))
    until(lambda: not site.holders())


def test_doctor_names_each_card_and_times_those_that_work(site):
    site.plug_in(Card(capability=6.1), Card())
    done = site.run("doctor", env=site.card_env)
    assert done.returncode == 0, done.stdout + done.stderr
    for text in ("(cuda:0): It has compute capability 6.1", "graph path agrees", "would take"):
        assert text in done.stdout
    assert site.run("doctor", "--device=cuda:0", env=site.card_env).returncode == 1
