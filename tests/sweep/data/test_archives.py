import gzip
import hashlib
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torchvision

from tests.support.archives import cifar_files, idx_files, mirror, python2_pickle, tarball
from tests.support.needs import need
from tsgd_sweep import SweepError
from tsgd_sweep.data import downloads
from tsgd_sweep.data.downloads import SOURCES, Publisher, download
from tsgd_sweep.data.formats.reading import read
from tsgd_sweep.data.names import STANDARD_DATASETS
from tsgd_sweep.data.store import Datasets
from tsgd_sweep.settings import Settings

RANDOM = np.random.default_rng(0)
LABELS = {"y_train": np.arange(10), "y_test": np.array([9, 0, 3])}
COLOUR, GREY = (
    LABELS
    | {
        f"x_{n[2:]}": RANDOM.integers(256, size=(len(y), *shape), dtype=np.uint8)
        for n, y in LABELS.items()
    }
    for shape in ((32, 32, 3), (28, 28))
)


def read_arrays(source):
    return read(source).arrays


def written(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_bytes(content)
    return folder


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_tests_own_pickles_are_what_numpy_reads():
    pixels = COLOUR["x_test"].reshape(3, -1)
    batch = pickle.loads(python2_pickle(pixels, LABELS["y_test"], b"labels"), encoding="latin1")
    np.testing.assert_equal(batch, {"data": pixels, "labels": [9, 0, 3]})


@pytest.mark.parametrize("hundred", [False, True])
@pytest.mark.parametrize("binary", [False, True])
def test_cifars_tarballs_are_read_packed_or_unpacked(tmp_path, hundred, binary):
    files = cifar_files(COLOUR, hundred, binary)
    (tmp_path / "cifar.tar.gz").write_bytes(tarball(files))
    np.testing.assert_equal(read_arrays(tmp_path / "cifar.tar.gz"), COLOUR)
    written(tmp_path / "data/batches", files)
    np.testing.assert_equal(read_arrays(tmp_path / "data"), COLOUR)


def test_idx_files_are_read_as_people_keep_them(tmp_path):
    packed = idx_files(GREY)
    plain = {name[:-3]: gzip.decompress(content) for name, content in packed.items()}
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name, content in plain.items():
            archive.writestr(f"mnist/{name.replace('-idx', '.idx')}", content)
            archive.writestr(f"__MACOSX/mnist/._{name}", b"junk")
    for source in (
        written(tmp_path / "packed", packed),
        tmp_path / "packed/t10k-labels-idx1-ubyte.gz",
        written(tmp_path / "torchvision/MNIST/raw", packed | plain).parents[1],
        tmp_path / "all.zip",
    ):
        np.testing.assert_equal(read_arrays(source), GREY)


def test_the_real_fashion_mnist_files_give_the_standard_data_set(tmp_path):
    folder = Path("/usr/share/datasets/fashion-mnist")
    need(folder.exists(), "Debian's dataset-fashion-mnist")
    added = Datasets(tmp_path).admit("Fashion-MNIST", read(folder))
    assert added.is_sized_like(STANDARD_DATASETS["fashion_mnist"])
    assert read_arrays(folder)["y_train"][:5].tolist() == [9, 0, 0, 3, 0]


def test_a_pickle_never_runs_code(tmp_path):
    class Eager:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    files = cifar_files(COLOUR) | {"test_batch": pickle.dumps(Eager(), 2)}
    with pytest.raises(SweepError, match=r"test_batch is not a CIFAR batch: it names the code"):
        read_arrays(written(tmp_path / "data", files))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.tar.gz": tarball(cifar_files(COLOUR))[:-2000]}, "damaged"),
        ({"a.tar.gz": tarball(cifar_files(COLOUR))[:-8] + bytes(8)}, "damaged"),
        ({"a.tar.gz": tarball({"data_batch_1": b"x"})}, "lacks data_batch_2"),
        ({"a.tar.gz": b"<html>Not found</html>"}, "neither a CSV"),
        (dict(list(idx_files(GREY).items())[:3]), "lacks t10k-labels"),
        (
            idx_files(GREY) | {"t10k-labels-idx1-ubyte.gz": gzip.compress(b"\0\0\x08\1\0\0\0\3\1")},
            "declares",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_archive_is_named(tmp_path, files, message):
    with pytest.raises(SweepError, match=message):
        read_arrays(written(tmp_path, files) / next(iter(files)))


def test_the_addresses_and_checksums_are_those_that_torchvision_knows():
    sets = torchvision.datasets
    for name, theirs in {"cifar10": sets.CIFAR10, "cifar100": sets.CIFAR100}.items():
        assert SOURCES[name].md5_by_file == {theirs.filename: theirs.tgz_md5}
        assert SOURCES[name].site + theirs.filename == theirs.url
    for name, theirs in {"mnist": sets.MNIST, "fashion_mnist": sets.FashionMNIST}.items():
        assert (SOURCES[name].site, SOURCES[name].md5_by_file) == (
            theirs.mirrors[0],
            dict(theirs.resources),
        )


@pytest.fixture
def served(monkeypatch):
    content = tarball(cifar_files(COLOUR))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(downloads, "RETRY_SECONDS", 0)
    monkeypatch.setitem(
        SOURCES, "cifar10", Publisher("", {"c.tar.gz": hashlib.md5(content).hexdigest()})
    )
    return {"/cifar10/c.tar.gz": content}


def test_a_download_that_keeps_breaking_goes_on_where_it_was(tmp_path, served):
    with mirror(served, cut_after=5000) as (url, requests):
        settings = Settings(home=tmp_path, mirror=url)
        assert download("cifar10", settings).digest == download("cifar10", settings).digest
    assert [start for _, start in requests] == list(
        range(0, len(served["/cifar10/c.tar.gz"]), 5000)
    )
    stored = read_arrays(Datasets(tmp_path).file(Datasets(tmp_path).all()["cifar10"].digest))
    np.testing.assert_equal(stored, COLOUR)


@pytest.mark.parametrize(
    ("content", "cause"), [(b"other", "published checksum"), (None, "answered 404")]
)
def test_a_failed_download_names_its_cause_and_no_secret(tmp_path, served, content, cause):
    with mirror({"/cifar10/c.tar.gz": content} if content else {}) as (url, _):
        settings = Settings(home=tmp_path, mirror=url.replace("//", "//me:hunter2@"))
        with pytest.raises(SweepError, match=f"{cause}.*data add cifar10") as failure:
            download("cifar10", settings)
    assert "hunter2" not in str(failure.value)
    with mirror(served) as (url, _):
        assert download("cifar10", Settings(home=tmp_path, mirror=url)).train == 10
