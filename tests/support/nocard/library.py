"""Builds the stand-in's shared library, once for each version of its source."""

import functools
import hashlib
import importlib.metadata
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import filelock
import platformdirs

from tests.support.needs import need

HERE = Path(__file__).parent
PACKAGES = Path(sysconfig.get_path("platlib"))
HEADERS = PACKAGES / "nvidia/cu13/include"
# The runtime's headers include a folder, crt, that only Triton's wheel has.
MORE_HEADERS = PACKAGES / "triton/backends/nvidia/include"
DECLARING = ("cuda.h", "cuda_runtime_api.h", "cublas_api.h", "cublasLt.h")
LEFT_TO_CUDA = {"cudaGetErrorName", "cudaGetErrorString"}


@functools.cache
def library() -> Path:
    need(shutil.which("g++"), "g++ on the PATH")
    need(HEADERS.exists() and MORE_HEADERS.exists(), "a build of torch for CUDA 13")
    sources = sorted(HERE.glob("*.cpp"))
    digest = hashlib.sha256(importlib.metadata.version("torch").encode())
    for path in [*sources, HERE / "machine.h", Path(__file__)]:
        digest.update(path.read_bytes())
    folder = platformdirs.user_cache_path("tsgd-sweep-nocard") / digest.hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    built = folder / "libcuda.so.1"
    with filelock.FileLock(folder / "lock"):
        if not built.exists():
            (folder / "defaults.cpp").write_text(_defaults())
            command = ["g++", "-std=c++17", "-shared", "-fPIC", f"-Wl,-soname,{built.name}"]
            command += ["-isystem", HEADERS, "-isystem", MORE_HEADERS, *sources, "defaults.cpp"]
            subprocess.run([*command, "-ldl", "-o", "draft"], cwd=folder, check=True)
            (folder / "draft").rename(built)
    return built


def _defaults():
    """Every function that the headers declare succeeds and does nothing, unless the stand-in's
    source defines it."""
    text = "".join((HEADERS / name).read_text() for name in DECLARING)
    names = set(re.findall(r"\b(cu(?:da|blas)?[A-Z]\w+)(?=\(|$)", text, re.MULTILINE))
    return "".join(
        f'extern "C" __attribute__((weak)) int {name}() {{ return 0; }}\n'
        for name in sorted(names - LEFT_TO_CUDA)
    )
