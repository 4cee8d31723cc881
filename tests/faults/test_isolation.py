"""Each run has its own result, whatever the runs before it did."""

import psutil
import pytest

from tests.support.deployment import until
from tests.support.lab import Lab
from tsgd_sweep import SweepError

PLUGINS = {}
PLUGINS["rough.py"] = """
import atexit, ctypes, multiprocessing, subprocess, threading
import pydantic, torch
from concurrent.futures import ProcessPoolExecutor
with open("imports", "a") as journal:
    journal.write("rough\\n")
seen = []

@loss
def forking(run, x: int):
    if x == 1 and not (pid := os.fork()):
        run.report(loss=-1)
        sys.exit(5)
    run.report(loss=x, status=os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) if x == 1 else 0)

@loss
def late(run, x: int):
    def keep_reporting():
        returned.wait()
        while True:
            run.report(loss=-1)
            reported.set()
    returned, reported = threading.Event(), threading.Event()
    threading.Thread(target=keep_reporting).start()
    atexit.register(lambda: (returned.set(), reported.wait(), print("at exit")))
    run.report(loss=x)

@loss
def leaky(run, double: bool):
    if double:
        torch.set_default_dtype(torch.float64)
    torch.set_grad_enabled(False)
    seen.append(os.environ.get("LEAKED"))
    os.environ["LEAKED"] = "yes"
    run.report(loss=torch.finfo(torch.ones(1).dtype).bits, before=len(seen), env=len(seen[0] or ""))

@loss
def littering(run):
    plain = subprocess.Popen(["sleep", "600"])
    daemon = subprocess.check_output("setsid sleep 600 >/dev/null 2>&1 & echo $!", shell=True)
    run.report(loss=os.getpid(), plain=plain.pid, daemon=int(daemon))

@loss
def exiting(run, status: int):
    run.report(loss=1)
    sys.exit(status)

@loss
def describing(run, count: int, length: int = 1):
    run.describe(**{f"text{number}": "𝄞" * length for number in range(count)})
    run.report(loss=1)

@loss
def invalid(run):
    pydantic.TypeAdapter(int).validate_python("many")

def square(x):
    return x * x

@loss
def pooled(run, start: str):
    with ProcessPoolExecutor(1, multiprocessing.get_context(start)) as pool:
        run.report(loss=pool.submit(square, 3).result())
"""
PLUGINS["script.py"] = """
import argparse, random
import bottle, rich
from torch import nn
parser = argparse.ArgumentParser()
parser.add_argument("--rate", type=float, default=0.25)
arguments = parser.parse_args()

@loss
def ordinary(run):
    beside = float(Path(__file__).with_name("beside.txt").read_text())
    run.report(loss=arguments.rate, beside=beside, local=bottle.LOCAL + rich.LOCAL)

@loss
def seeded(run, x: float = 0, seed=0):
    run.report(loss=x + random.Random(seed).random(), seed_given=seed)

@loss
def unseeded(run, x: float = 0):
    run.report(loss=x + random.Random(0).random())

@model
def printing(shape, classes, seed=0):
    print("built with seed", seed)
    return nn.Sequential(nn.Flatten(), nn.Linear(64, classes))

@loss
def named(run, T: int = 1, t: int = 2, gamma: float = 0.9, transition: float = 1):
    run.report(loss=0, T=T, t=t, gamma=gamma, transition=transition)

@loss
def chatty(run, x: float, order: str, transition: float = 5, epochs: int = 9):
    for epoch in range(1, epochs + 1):
        steps = [{"train_loss": 1.0}] * (10 if order != "alone" else 0)
        judged = [{"loss": x + 1 / epoch}] * (3 if order == "thrice" else 1)
        for record in judged + steps if order == "first" else steps + judged:
            run.report(**record)
"""
PLUGINS["threaded.py"] = """
import threading
answered, asked = threading.Event(), threading.Event()
threading.Thread(target=lambda: (asked.wait(), answered.set()), daemon=True).start()

@loss
def needs_its_thread(run):
    before = asked.is_set()
    asked.set()
    run.report(loss=answered.wait(60) + before)
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """With one slot, so that each run follows the last."""
    with Lab(tmp_path_factory.mktemp("isolation")) as lab:
        for name, text in PLUGINS.items():
            lab.save_plugin(name, text)
        for name, text in {"bottle.py": "LOCAL = 1", "rich.py": "LOCAL = 2"}.items():
            lab.save(name, text)
        lab.save("beside.txt", "7")
        lab.serve()
        lab.worker_process = lab.join(*PLUGINS)
        yield lab


def histories(lab, sweep):
    lab.values(sweep)
    return [lab.history(run.id) for run in sweep.records()]


def test_a_forked_child_neither_reports_nor_trains(lab):
    sweep = lab.queue("forking", {"x": [1, 2, 3, 4, 5, 6]})
    assert histories(lab, sweep) == [[{"loss": x, "status": 5 * (x == 1)}] for x in range(1, 7)]
    assert "child process" in lab.client.log(sweep.records()[0].id)


def test_what_a_thread_reports_after_its_run_has_returned_is_dropped(lab):
    sweep = lab.queue("late", {"x": [1, 2, 3]})
    assert histories(lab, sweep) == [[{"loss": x}] for x in (1, 2, 3)]
    assert [lab.client.log(run.id) for run in sweep.records()] == ["at exit\n"] * 3


def test_no_setting_or_global_outlives_a_run_and_the_plugin_is_imported_once(lab):
    assert histories(lab, lab.queue("leaky", {"double": [True, False]}, seeds=2)) == 2 * [
        [{"loss": bits, "before": 1, "env": 0}] for bits in (64, 32)
    ]
    image = lab.queue("image", {"dataset": "digits", "model": "fcnn", "width": 4, "epochs": 9})
    assert lab.values(image)[0] > 0.5
    assert (lab.folder / "imports").read_text() == "rough\n"


def test_no_process_outlives_its_run_not_even_a_daemon(lab):
    ((record,),) = histories(lab, lab.queue("littering"))
    assert until(lambda: not any(map(psutil.pid_exists, record.values())), 20)


def test_exiting_with_0_completes_a_run_and_any_other_status_fails_it(lab):
    runs = lab.sweep("exiting", {"status": [0, 3]}).records()
    assert [(run.state, run.attempts, run.cause) for run in runs] == [
        ("complete", 1, None),
        ("failed", 3, "SystemExit: 3"),
    ]


def test_many_texts_are_kept_and_too_many_fail_only_their_run(lab):
    fine, many = lab.sweep("describing", {"count": [99, 201]}).records()
    assert (fine.state, fine.details["text98"]) == ("complete", "𝄞")
    assert (many.state, "at most 200 texts" in many.cause) == ("failed", True)


def test_a_report_that_the_service_refuses_fails_the_run(lab):
    (run,) = lab.sweep("describing", {"count": 200, "length": 20_000}).records()
    assert (run.state, run.attempts) == ("failed", 3), run.cause
    assert "The worker could not carry the run out" in run.cause
    assert lab.worker_process.poll() is None


def test_an_error_of_several_lines_is_named_by_its_type_and_message(lab):
    (run,) = (sweep := lab.sweep("invalid")).records()
    assert run.cause.startswith("ValidationError: 1 validation error for int Input should be")
    assert sweep.error.endswith(run.cause)
    assert run.error.startswith("Traceback")
    assert "ValidationError: 1 valid" in lab.http.get(f"/sweeps/{sweep.id}/parts/runs").text


def test_process_pools_find_the_plugins_functions(lab):
    assert lab.values(lab.queue("pooled", {"start": ["fork", "spawn", "forkserver"]})) == [9] * 3


def test_a_plugin_that_starts_a_thread_is_imported_again_for_each_run(lab):
    assert lab.values(sweep := lab.queue("needs_its_thread", seeds=2)) == [1, 1]
    assert sweep.records()[0].details["plugin"].endswith("starts a thread")


def test_a_plugin_loads_as_a_script_would(lab):
    assert histories(lab, lab.queue("ordinary")) == [[{"loss": 0.25, "beside": 7, "local": 3}]]


def test_an_argument_named_seed_receives_the_runs_seed(lab):
    sweep = lab.queue("seeded", {"x": [0, 1]}, seeds=3)
    assert [history[0]["seed_given"] for history in histories(lab, sweep)] == [1, 1, 2, 2, 3, 3]
    assert len(set(lab.values(sweep))) == 6
    model = lab.queue("image", {"dataset": "digits", "model": "printing", "epochs": 1}, seeds=[7])
    lab.values(model)
    assert set(lab.client.log(model.records()[0].id).splitlines()) == {"built with seed 7"}


def test_a_list_under_seed_is_the_sweeps_seeds(lab):
    sweep = lab.sweep("seeded", {"x": [0, 1], "seed": [4, 5, 6]})
    assert (sweep.seeds, sweep.swept, sweep.sensitivity().seeds) == ([4, 5, 6], ["x"], 3)
    assert sweep.extend(parameters={"seed": [9]}).seeds == [4, 5, 6, 9]
    assert lab.queue("seeded", {}, "seed=8", seeds=3).seeds == [8]
    with pytest.raises(SweepError, match="so does 'seeds'"):
        lab.queue("seeded", {"seed": [1]}, seeds=3)


def test_seeds_that_give_identical_curves_count_as_one(lab):
    found = (sweep := lab.sweep("unseeded", {"x": [0, 1]}, seeds=3)).sensitivity()
    effect = found.parameters["x"]
    assert (found.identical_seeds, effect.verdict, effect.effect_ci) == (True, "inconclusive", None)
    assert [level.ci for level in effect.levels] == [None, None]
    page = lab.http.get(f"/sweeps/{sweep.id}/parts/answer").text
    table = lab.http.get(f"/api/sweeps/{sweep.id}/export/tables.md").text
    for text in (lab.run("show", sweep.id).stdout, page, table):
        assert "All 3 seeds gave identical curves" in text
        assert "± 0" not in text


@pytest.mark.parametrize(
    ("parameters", "overrides", "changed"),
    [
        ({"T": 50}, [], {"T": 50}),
        ({"T": 50, "t": 60}, ["T=70"], {"T": 70, "t": 60}),
        ({"GAMMA": 0.5}, ["transition=3"], {"gamma": 0.5, "transition": 3}),
        ({"GAMMA": 0.5}, ["Gamma=0.25"], {"gamma": 0.25}),
    ],
)
def test_a_plugins_names_mean_what_the_plugin_means(lab, parameters, overrides, changed):
    defaults = {"loss": 0, "T": 1, "t": 2, "gamma": 0.9, "transition": 1}
    assert histories(lab, lab.queue("named", parameters, *overrides)) == [[defaults | changed]]


def test_pruning_is_the_same_however_often_and_in_whatever_order_a_workload_reports(lab):
    search = {"method": "random", "trials": 14, "pruner": "median", "sampler_seed": 1}
    pruned = [
        [run.trial for run in lab.finish(sweep.id).records(state="pruned")]
        for order in ("alone", "first", "last", "thrice")
        if (sweep := lab.queue("chatty", {"x": {"min": 0, "max": 1}, "order": order}, **search))
    ]
    assert len(pruned[0]) >= 3
    assert pruned == pruned[:1] * 4
