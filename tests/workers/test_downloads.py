"""torchvision's own loaders, pointed at a local server with small files of the real layouts."""

import functools
import gzip
import hashlib
import http.server
import io
import pickle
import struct
import tarfile
import threading

import numpy as np
import pytest
from torchvision import datasets

from tsgd_sweep import SweepError
from tsgd_workers.image.sources import TORCHVISION, load_arrays

RANDOM = np.random.default_rng(0)


def md5(content):
    return hashlib.md5(content).hexdigest()


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    monkeypatch.setenv("TSGD_SWEEP_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "*")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def serve_cifar(name, folder, mirror, monkeypatch):
    source = getattr(datasets, TORCHVISION[name])
    pixels = RANDOM.integers(256, size=(3, 32, 32, 3), dtype=np.uint8)
    key = "labels" if name == "cifar10" else "fine_labels"
    batch = pickle.dumps({"data": pixels.transpose(0, 3, 1, 2).reshape(3, -1), key: [2, 0, 1]})
    meta = pickle.dumps({source.meta["key"]: ["a", "b", "c"]})
    with tarfile.open(folder / source.filename, "w:gz") as archive:
        for member, content in {"batch": batch, "meta": meta}.items():
            info = tarfile.TarInfo(f"{source.base_folder}/{member}")
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    for attribute, value in {
        "url": mirror + source.filename,
        "tgz_md5": md5((folder / source.filename).read_bytes()),
        "train_list": [["batch", md5(batch)]],
        "test_list": [["batch", md5(batch)]],
        "meta": source.meta | {"filename": "meta", "md5": md5(meta)},
    }.items():
        monkeypatch.setattr(source, attribute, value)
    return pixels


def serve_mnist(name, folder, mirror, monkeypatch):
    source = getattr(datasets, TORCHVISION[name])
    pixels = RANDOM.integers(256, size=(3, 28, 28, 1), dtype=np.uint8)
    images = gzip.compress(struct.pack(">4i", 2051, 3, 28, 28) + pixels.tobytes())
    labels = gzip.compress(struct.pack(">2i", 2049, 3) + bytes([2, 0, 1]))
    files = {file: images if "images" in file else labels for file, _ in source.resources}
    for file, content in files.items():
        (folder / file).write_bytes(content)
    monkeypatch.setattr(source, "mirrors", [mirror])
    monkeypatch.setattr(source, "resources", [(file, md5(files[file])) for file in files])
    return pixels


@pytest.mark.parametrize("name", TORCHVISION)
def test_a_data_set_is_downloaded_on_first_use_only(name, tmp_path, mirror, monkeypatch):
    pixels = (serve_cifar if "cifar" in name else serve_mnist)(name, tmp_path, mirror, monkeypatch)
    expected = {"x_train": pixels, "y_train": [2, 0, 1], "x_test": pixels, "y_test": [2, 0, 1]}
    np.testing.assert_equal(load_arrays(name, None), expected)
    for served in tmp_path.glob("*.gz"):
        served.unlink()
    np.testing.assert_equal(load_arrays(name, None), expected)


def test_a_broken_download_names_the_mend_and_does_not_spoil_the_next(
    tmp_path, mirror, monkeypatch
):
    pixels = serve_cifar("cifar10", tmp_path, mirror, monkeypatch)
    (served,) = tmp_path.glob("*.gz")
    whole = served.read_bytes()
    served.write_bytes(whole[:500])
    with pytest.raises(SweepError, match=r"could not be downloaded.*corrupted.*data add cifar10"):
        load_arrays("cifar10", None)
    served.write_bytes(whole)
    np.testing.assert_equal(load_arrays("cifar10", None)["x_test"], pixels)
