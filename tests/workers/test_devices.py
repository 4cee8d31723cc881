from types import SimpleNamespace

import pytest

from tsgd_sweep import SweepError
from tsgd_sweep.protocol import Claim
from tsgd_workers import devices
from tsgd_workers.devices import Share, choose_devices
from tsgd_workers.host import slots_of
from tsgd_workers.messages import Gpu, Survey

GB = 2**30
TWO_GPUS = Survey([], [], [Gpu("large", 79 * GB), Gpu("small", 7 * GB)], "")
NO_GPU = Survey([], [], [], "The NVIDIA driver on your system is too old.")


def test_each_gpu_gets_a_worker_with_slots_for_its_free_memory(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    chosen = choose_devices("auto", TWO_GPUS, Share(), None, None)
    assert [(d.slots, d.env["CUDA_VISIBLE_DEVICES"]) for d in chosen] == [(4, "3"), (2, "5")]


def test_local_workers_divide_the_gpus_between_them():
    chosen = [choose_devices("auto", TWO_GPUS, Share(i, 4), None, None) for i in range(4)]
    assert [(d.label[:5], d.slots) for (d,) in chosen] == [("large", 2), ("small", 1)] * 2


def test_a_worker_told_to_use_a_gpu_stops_with_the_cause():
    with pytest.raises(SweepError, match="driver on your system is too old"):
        choose_devices("cuda", NO_GPU, Share(), None, None)


@pytest.mark.parametrize(
    ("cores", "memory", "share", "expected"),
    [(2, 24, 1, (2, "1")), (32, 128, 1, (8, "4")), (8, 7, 1, (2, "4")), (8, 64, 2, (4, "1"))],
)
def test_a_cpu_is_divided_by_its_cores_and_memory(monkeypatch, cores, memory, share, expected):
    monkeypatch.setattr(devices, "_cores", lambda: cores)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=memory * GB))
    (cpu,) = choose_devices("auto", NO_GPU, Share(0, share), None, None)
    assert (cpu.slots, cpu.env["OMP_NUM_THREADS"]) == expected


def test_on_a_gpu_image_runs_share_a_process_and_a_plugin_has_its_own():
    (gpu,) = choose_devices("cuda:0", TWO_GPUS, Share(), None, None)
    slots = slots_of(gpu, [])
    assert len({slot.paper.host for slot in slots}) == 1
    assert [slot.paper.index for slot in slots] == [0, 1, 2, 3]
    assert [slot.other is not None for slot in slots] == [True, False, False, False]
    calls = [("image", "fcnn"), ("image", "torchvision.vgg11"), ("image", "mine"), ("own", "fcnn")]
    claims = [
        Claim.model_construct(workload=name, params={"model": model}) for name, model in calls
    ]
    assert [slots[0].seat_for(claim).shared for claim in claims] == [True, False, False, False]


def test_a_slurm_job_keeps_to_the_cores_and_memory_that_it_was_granted(monkeypatch):
    monkeypatch.setattr("psutil.cpu_count", lambda logical=True: 64)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=500 * GB))
    monkeypatch.setattr("pathlib.Path.exists", lambda _: False)  # No container's limit.
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "6")
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "7000")
    (cpu,) = choose_devices("cpu", NO_GPU, Share(), None, None)
    assert (cpu.slots, cpu.env["OMP_NUM_THREADS"]) == (2, "3")
