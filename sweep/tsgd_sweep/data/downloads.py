"""Fetches a standard data set from its own site, or from the mirror in the settings."""

import hashlib
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import httpx
from filelock import FileLock

from tsgd_sweep.contract.datasets import Dataset
from tsgd_sweep.data.formats.reading import read
from tsgd_sweep.data.store import Datasets
from tsgd_sweep.errors import SweepError
from tsgd_sweep.settings import PREFIX, Settings

TRIES = 4  # In a row, without getting any further.
RETRY_SECONDS = 1.0
Progress = Callable[[str], None]


@dataclass(frozen=True)
class Publisher:
    site: str
    md5_by_file: dict[str, str]


def _idx_files(*md5s: str) -> dict[str, str]:
    kinds = ("images-idx3", "labels-idx1")
    names = [f"{split}-{kind}-ubyte.gz" for split in ("train", "t10k") for kind in kinds]
    return dict(zip(names, md5s, strict=True))


SOURCES = {
    "cifar10": Publisher(
        "https://www.cs.toronto.edu/~kriz/",
        {"cifar-10-python.tar.gz": "c58f30108f718f92721af3b95e74349a"},
    ),
    "cifar100": Publisher(
        "https://www.cs.toronto.edu/~kriz/",
        {"cifar-100-python.tar.gz": "eb9058c3a382ffc7106e4002c42a8d85"},
    ),
    "mnist": Publisher(
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        _idx_files(
            "f68b3c2dcbeaaa9fbdd348bbdeb94873",
            "d53e105ee54ea40749a09fcbcd1e9432",
            "9fb629c4189551a2d022fa330f9573f3",
            "ec29112dd5afa0611ce80d1b7f02629c",
        ),
    ),
    "fashion_mnist": Publisher(
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
        _idx_files(
            "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
            "25c81989df183df01b3e8a0aad5dffbe",
            "bef4ecab320f06d8554ea6380940ec79",
            "bb300cfdad3c16e7a12a480ee83cd310",
        ),
    ),
}


def download(name: str, settings: Settings, progress: Progress = lambda _: None) -> Dataset:
    """Add the data set, unless it is there. A download that broke off goes on where it was."""
    datasets, source = Datasets(settings.home), SOURCES[name]
    site = (
        f"{settings.mirror.get_secret_value().rstrip('/')}/{name}/"
        if settings.mirror
        else source.site
    )
    folder = settings.home / "downloads" / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if (present := datasets.all()[name]).digest:
            return present
        folder.mkdir(exist_ok=True)
        for file, md5 in source.md5_by_file.items():
            if cause := _fetch(site + file, folder / file, md5, progress):
                raise SweepError(
                    f"{name} could not be downloaded ({file}: {cause}). Set {PREFIX}MIRROR, or add "
                    f"a copy with 'tsgd-sweep data add {name} FILE'. Then retry the sweep."
                )
        progress("checking the files")
        # A copy that a user added meanwhile is theirs to keep.
        if not (dataset := datasets.all()[name]).digest:
            dataset = datasets.add(name, read(next(folder.iterdir())))
        shutil.rmtree(folder)
        return dataset


def _fetch(url: str, path: Path, md5: str, progress: Progress) -> str | None:
    """Downloads one file. Returns why that failed, or None once the file is whole."""
    path.touch()
    tries, furthest, cause = 0, path.stat().st_size, ""
    while tries < TRIES:
        time.sleep(tries * RETRY_SECONDS)
        try:
            _append(url, path, progress)
        except httpx.HTTPStatusError as error:
            # Its own message would quote the address, and with it a mirror's password.
            cause = f"the server answered {error.response.status_code}"
        except httpx.InvalidURL:
            return "the mirror's address is not a valid URL"
        except httpx.HTTPError as error:
            cause = str(error) or type(error).__name__
        else:
            with path.open("rb") as file:
                found = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
            if found.hexdigest() == md5:
                return None
            cause = "it differs from the published checksum"
            path.write_bytes(b"")
        size = path.stat().st_size
        tries, furthest = (0, size) if size > furthest else (tries + 1, furthest)
    return cause


def _append(url: str, path: Path, progress: Progress) -> None:
    headers = {"Range": f"bytes={path.stat().st_size}-", "Accept-Encoding": "identity"}
    with httpx.stream("GET", url, headers=headers, follow_redirects=True, timeout=30) as reply:
        if reply.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
            return
        resumed = reply.raise_for_status().status_code == httpx.codes.PARTIAL_CONTENT
        with path.open("ab" if resumed else "wb") as file:
            length = reply.headers.get("content-length")
            total = f" of {(file.tell() + int(length)) / 1e6:.1f}" if length else ""
            for chunk in reply.iter_raw():
                file.write(chunk)
                progress(f"{path.name}, {file.tell() / 1e6:.1f}{total} MB")
