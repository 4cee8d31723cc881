"""How a machine is divided. tests/nocard/ has what needs a card."""

from types import SimpleNamespace

import pytest

from tsgd_sweep import SweepError
from tsgd_workers import allowance, devices
from tsgd_workers.devices import MachinePart, Wanted, find_devices
from tsgd_workers.messages import Gpu, Machine

GB = 2**30


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """64 cores and 500 GB, whose answers to surveys a test can change."""
    monkeypatch.setattr("psutil.cpu_count", lambda logical=True: 64)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=500 * GB))
    monkeypatch.setattr(allowance, "CGROUPS", tmp_path)
    monkeypatch.setattr(allowance, "OWN_CGROUP", tmp_path / "own")
    (tmp_path / "own").write_text("0::/job/step\n")
    (tmp_path / "job/step").mkdir(parents=True)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    gpus = {}

    class Root(SimpleNamespace):
        def __init__(self, env):
            super().__init__(env=env, close=lambda: None)

        def ask(self, task, env):
            if task.question == "gpu":
                return gpus[env["CUDA_VISIBLE_DEVICES"]]
            return Machine(gpus=len(gpus), why_no_gpu="The driver is too old.")

    monkeypatch.setattr(devices, "Root", Root)
    return gpus


TWO_GPUS = {"3": Gpu("large", 79 * GB), "5": Gpu("small", 7 * GB)}


def on_cpu(**options):
    found = find_devices(Wanted(**options))
    return found.devices[0].slots, int(found.root.env["OMP_NUM_THREADS"])


def test_each_gpu_gets_a_worker_with_slots_for_its_free_memory(machine):
    machine |= TWO_GPUS
    found = find_devices(Wanted())
    assert [(d.slots, d.env["CUDA_VISIBLE_DEVICES"]) for d in found.devices] == [(8, "3"), (2, "5")]
    assert found.root.env == {}


def test_local_workers_divide_the_gpus_between_them(machine):
    machine |= TWO_GPUS
    chosen = [find_devices(Wanted(share=MachinePart(index, 4))).devices for index in range(4)]
    assert [(d.card, d.slots) for (d,) in chosen] == [("large", 4), ("small", 1)] * 2


def test_more_slots_than_a_gpu_has_streams_are_refused(machine):
    machine |= TWO_GPUS
    with pytest.raises(SweepError, match="--slots: a GPU takes at most"):
        find_devices(Wanted(slots=33))


def test_a_worker_told_to_use_a_gpu_stops_with_the_cause(machine):
    with pytest.raises(SweepError, match="driver is too old"):
        find_devices(Wanted("cuda"))


@pytest.mark.parametrize(
    ("cores", "memory", "share", "expected"),
    [(2, 24, 1, (2, 1)), (32, 128, 1, (8, 4)), (8, 7, 1, (2, 4)), (8, 64, 2, (4, 1))],
)
def test_a_cpu_is_divided_by_its_cores_and_memory(
    machine, monkeypatch, cores, memory, share, expected
):
    monkeypatch.setattr("psutil.cpu_count", lambda logical=True: cores)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=memory * GB))
    assert on_cpu(share=MachinePart(0, share)) == expected


@pytest.mark.parametrize("memory", [("SLURM_MEM_PER_NODE", "7000"), ("SLURM_MEM_PER_CPU", "1200")])
def test_a_slurm_job_keeps_to_the_cores_and_memory_that_it_was_granted(
    machine, monkeypatch, memory
):
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "6")
    monkeypatch.setenv(*memory)
    assert on_cpu() == (2, 3)


@pytest.mark.parametrize("group", [".", "job", "job/step"])
def test_a_container_keeps_to_the_limits_of_its_cgroup_and_those_above(machine, tmp_path, group):
    (tmp_path / "job/step/memory.max").write_text("max\n")
    (tmp_path / "job/step/cpu.max").write_text("max 100000\n")
    (tmp_path / group / "memory.max").write_text(f"{7 * GB}\n")
    (tmp_path / group / "cpu.max").write_text("600000 100000\n")
    assert on_cpu() == (2, 3)
