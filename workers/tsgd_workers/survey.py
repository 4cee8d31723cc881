"""What only torch can say of the hardware. Each function runs in a process of its own."""

from collections.abc import Callable, Sequence

import torch

from tsgd_sweep.errors import SweepError, cause_of
from tsgd_workers.image.precision import choose_precision
from tsgd_workers.image.selfcheck import check_fast_path, seconds_per_epoch
from tsgd_workers.memory import is_out_of_memory
from tsgd_workers.messages import Gpu, Machine


def machine(with_gpus: bool) -> Machine:
    precisions = _precisions("cpu")
    if not with_gpus:
        return Machine(precisions)
    try:
        torch.cuda.init()
    except (RuntimeError, AssertionError) as error:  # A build without CUDA asserts.
        return Machine(precisions, 0, " ".join(str(error).split()))
    return Machine(precisions, torch.cuda.device_count())


def gpu() -> Gpu:
    """It launches a kernel: torch also lists cards that its build has no code for."""
    name = "A GPU"
    try:
        name = torch.cuda.get_device_name()
        torch.ones(8, device="cuda").add_(1)
        torch.cuda.synchronize()
        return Gpu(name, torch.cuda.mem_get_info()[0], _precisions("cuda"))
    except RuntimeError as error:
        if is_out_of_memory(error):
            return Gpu(name, problem="Other processes hold all of its memory.", is_full=True)
        return Gpu(name, problem=_explained(error))


def compiler(device: str) -> None:
    torch.compile(lambda numbers: numbers.sin() + 1)(torch.ones(8, device=device))


QUESTIONS: dict[str, Callable[..., object]] = {
    "machine": machine,
    "gpu": gpu,
    "compiler": compiler,
    "fast_path": lambda device, batch: check_fast_path(device, batch_size=batch),
    "seconds_per_epoch": seconds_per_epoch,
}


def answer(question: str, arguments: Sequence[object]) -> object:
    try:
        return QUESTIONS[question](*arguments)
    except SweepError as error:
        return error
    except Exception as error:
        return SweepError(cause_of(error))


def _precisions(device: str) -> tuple[str, ...]:
    fastest = choose_precision("auto", device)
    slower = ["fp16"] if device == "cuda" and fastest == "bf16" else []
    return tuple(dict.fromkeys([fastest, *slower, "fp32"]))


def _explained(error: RuntimeError) -> str:
    if "no kernel image" not in str(error):
        return (
            f"{cause_of(error)} Check that nvidia-smi lists the card. In a container that has "
            "lost its GPU, restart the container."
        )
    major, minor = torch.cuda.get_device_capability()
    return (
        f"It has compute capability {major}.{minor}, and torch {torch.__version__} is built for "
        f"{', '.join(torch.cuda.get_arch_list())}. Install a build of torch that supports it: "
        "see pytorch.org/get-started."
    )
