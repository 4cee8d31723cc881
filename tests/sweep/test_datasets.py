import os

import numpy as np
import pytest

from tsgd_sweep.datasets import Datasets
from tsgd_sweep.errors import InvalidInput

RANDOM = np.random.default_rng(0)
CLEAN = {
    "x_train": RANDOM.integers(256, size=(9, 8, 8, 3), dtype=np.uint8),
    "y_train": np.arange(9) % 3,
    "x_test": RANDOM.integers(256, size=(4, 8, 8, 3), dtype=np.uint8),
    "y_test": np.array([2, 0, 1, 1]),
}


def changed(images=lambda x: x, labels=lambda y: y):
    return {name: (images if name[0] == "x" else labels)(array) for name, array in CLEAN.items()}


def add(tmp_path, arrays, name="mine"):
    np.savez_compressed(tmp_path / "given.npz", **arrays)
    return Datasets(tmp_path).add(name, tmp_path / "given.npz")


@pytest.mark.parametrize(
    "arrays",
    [
        CLEAN,
        changed(images=lambda x: x.transpose(0, 3, 1, 2)),
        changed(images=lambda x: x.astype(np.float32) / 255),
        changed(images=lambda x: (x / 255).astype(np.float16)),
        changed(images=lambda x: np.asfortranarray(x.astype(np.int64))),
        changed(labels=lambda y: y[:, None].astype(np.uint8)),
        changed(labels=lambda y: y * 5.0 + 1),
        changed(labels=lambda y: np.array(["ant", "bee", "cat"])[y]),
        {name.replace("x_", "X_"): array for name, array in CLEAN.items()},
    ],
)
def test_arrays_as_people_save_them_give_the_clean_data_set(tmp_path, arrays):
    dataset = add(tmp_path, arrays)
    assert (dataset.train, dataset.test, dataset.shape, dataset.classes) == (9, 4, (8, 8, 3), 3)
    assert dataset.digest == add(tmp_path, CLEAN).digest
    with np.load(Datasets(tmp_path).file(dataset.digest)) as stored:
        np.testing.assert_equal(dict(stored), CLEAN)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"images": CLEAN["x_train"]}, "no data set, only .*images.*x_train"),
        ({"x_train": CLEAN["x_train"]}, "lacks y_train, x_test, y_test"),
        (changed(images=lambda x: x.reshape(len(x), -1)), r"x_train: .*shape \(9, 192\)"),
        (changed(images=lambda x: (x - 120.3) / 64), "x_train: .*before normalising"),
        (changed(images=lambda x: x * np.nan), "x_train: expected 8-bit pixels"),
        (changed(labels=lambda y: np.eye(3)[y]), "y_train: .*one-hot"),
        (changed(labels=lambda y: y * 0), "y_train: it has 1 classes"),
        (changed(labels=lambda y: y.astype(object)), "damaged, or of another kind"),
        (CLEAN | {"y_test": np.array([0, 1, 2, 7])}, r"y_test: the labels \[7\]"),
        (CLEAN | {"x_test": CLEAN["x_test"][:, :6]}, "x_test: its images are"),
    ],
)
def test_a_bad_file_is_named_and_leaves_the_earlier_data_set(tmp_path, arrays, message):
    earlier = add(tmp_path, CLEAN)
    with pytest.raises(InvalidInput, match=message):
        add(tmp_path, arrays)
    assert Datasets(tmp_path).all()["mine"] == earlier
    assert len(list(tmp_path.glob("datasets/*"))) == 2


def test_a_file_cut_short_is_refused(tmp_path):
    add(tmp_path, CLEAN)
    given = tmp_path / "given.npz"
    given.write_bytes(given.read_bytes()[:-100])
    with pytest.raises(InvalidInput, match="damaged"):
        Datasets(tmp_path).add("cut", given)


@pytest.mark.parametrize("name", ["../x", "<b>x</b>", "=1+1", "", "a\n"])
def test_a_name_never_becomes_a_path(tmp_path, name):
    with pytest.raises(InvalidInput, match="cannot name a data set"):
        add(tmp_path, CLEAN, name)


def test_replacing_a_data_set_leaves_a_queued_sweep_its_data(desk, tmp_path):
    first = add(tmp_path, CLEAN, "CIFAR-10")
    desk.submit({"dataset": "cifar10"}, "image")
    add(tmp_path, changed(images=lambda x: 255 - x), "cifar10")
    claim = desk.claim()
    assert (claim.dataset, claim.params["train_size"]) == (first, 9)
    assert desk.service.datasets.file(first.digest).exists()


def test_an_upload_that_a_killed_service_left_is_removed_at_the_next_start(desk):
    desk.service.uploads.mkdir()
    old, recent = desk.service.uploads / "a.part", desk.service.uploads / "b.part"
    for path in (old, recent):
        path.touch()
    os.utime(old, (0, 0))
    desk.restart()
    assert (old.exists(), recent.exists()) == (False, True)
