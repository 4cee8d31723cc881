import json
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.needs import real_data
from tsgd_sweep.contract.datasets import Dataset
from tsgd_sweep.data.arrays import Raw
from tsgd_sweep.data.formats.reading import read
from tsgd_sweep.data.genuine import CHANNEL_MEANS, FINGERPRINTS, fingerprint
from tsgd_sweep.data.loading import load
from tsgd_sweep.data.names import STANDARD_DATASETS, find_dataset
from tsgd_sweep.data.splits import stratified_test
from tsgd_sweep.data.store import Datasets
from tsgd_sweep.data.tidying import tidy
from tsgd_sweep.errors import Conflict, InvalidInput, NotFound
from tsgd_sweep.service.data_supply import remove_dataset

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
    return Datasets(tmp_path).add(name, read(tmp_path / "given.npz"))


@pytest.mark.parametrize(
    "arrays",
    [
        CLEAN,
        changed(images=lambda x: x.transpose(0, 3, 1, 2)),
        changed(images=lambda x: x.astype(np.float32) / 255),
        changed(images=lambda x: (x / 255).astype(np.float16)),
        changed(images=lambda x: np.asfortranarray(x.astype(np.int64))),
        changed(labels=lambda y: y[:, None].astype(np.uint8)),
        changed(labels=lambda y: y.astype(np.float32)),
        {f"{name[2:]}_{'images' if name[0] == 'x' else 'labels'}": a for name, a in CLEAN.items()},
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
        ({"images": CLEAN["x_train"]}, "lacks y_train. It has .*images"),
        ({"x_train": CLEAN["x_train"]}, "lacks y_train"),
        (changed(images=lambda x: x.ravel()), r"x_train: .*shape \(1728,\)"),
        (changed(images=lambda x: (x - 120.3) / 64), "x_train: .*before normalising"),
        (changed(images=lambda x: x * np.nan), "x_train: expected 8-bit pixels"),
        (changed(labels=lambda y: np.eye(3)[y]), "y_train: .*one-hot"),
        (changed(labels=lambda y: y * 0), "y_train: it has 1 classes"),
        (changed(labels=lambda y: y.astype(object)), "y_test.npy: it holds Python objects"),
        (CLEAN | {"y_test": np.array([0, 1, 2, 7])}, r"y_test: the labels \[7\]"),
        (CLEAN | {"x_test": CLEAN["x_test"][:, :6]}, "x_test: its images are"),
    ],
)
def test_a_bad_file_is_named_and_leaves_the_earlier_data_set(tmp_path, arrays, message):
    earlier = add(tmp_path, CLEAN)
    with pytest.raises(InvalidInput, match=message):
        add(tmp_path, arrays)
    assert Datasets(tmp_path).all()["mine"].digest == earlier.digest
    assert len(list(tmp_path.glob("datasets/*"))) == 2


def test_a_file_cut_short_is_refused(tmp_path):
    add(tmp_path, CLEAN)
    given = tmp_path / "given.npz"
    given.write_bytes(given.read_bytes()[:-100])
    with pytest.raises(InvalidInput, match="damaged"):
        Datasets(tmp_path).add("cut", read(given))


@pytest.mark.parametrize("name", ["../x", "<b>x</b>", "=1+1", "", "a\n"])
def test_a_name_never_becomes_a_path(tmp_path, name):
    with pytest.raises(InvalidInput, match="cannot name a data set"):
        add(tmp_path, CLEAN, name)


def test_replacing_a_data_set_leaves_a_queued_sweep_its_data(desk, tmp_path):
    first = add(tmp_path, CLEAN, "CIFAR-10")
    desk.submit({"dataset": "cifar10"}, "image")
    add(tmp_path, changed(images=lambda x: 255 - x), "cifar10")
    claim = desk.claim()
    assert (claim.dataset.digest, claim.params["train_size"]) == (first.digest, 9)
    assert desk.service.datasets.file(first.digest).exists()


def test_an_upload_that_a_killed_service_left_is_removed_at_the_next_start(desk):
    desk.service.uploads.folder.mkdir()
    old, recent = desk.service.uploads.folder / "a.part", desk.service.uploads.folder / "b.part"
    for path in (old, recent):
        path.touch()
    os.utime(old, (0, 0))
    desk.restart()
    assert (old.exists(), recent.exists()) == (False, True)


@pytest.mark.parametrize("labels", [[1.0, 6.0, 11.0], ["ant", "bee", "cat"], [b"a", b"b", b"c"]])
def test_labels_of_any_kind_become_numbers_and_keep_their_names(tmp_path, labels):
    dataset = add(tmp_path, changed(labels=lambda y: np.array(labels)[y]))
    data = load("mine", Datasets(tmp_path).file(dataset.digest))
    np.testing.assert_equal((data.y_train, data.y_test), (CLEAN["y_train"], CLEAN["y_test"]))
    names = [label.decode() if isinstance(label, bytes) else label for label in labels]
    assert data.classes.tolist() == names


def test_without_a_test_split_a_fixed_one_is_made_and_the_files_order_is_kept(tmp_path):
    x, y = RANDOM.normal(size=(150, 2)), RANDOM.permutation([0] * 100 + [1] * 50)
    dataset = add(tmp_path, {"X": x, "y": y})
    assert [(c.train, c.test) for c in dataset.counts] == [(80, 20), (40, 10)]
    np.savez(tmp_path / "unnamed.npz", x, y)
    assert Datasets(tmp_path).add("again", read(tmp_path / "unnamed.npz")).digest == dataset.digest
    np.testing.assert_equal(load("", Datasets(tmp_path).file(dataset.digest)).as_given(), (x, y))


@given(st.lists(st.integers(0, 6), min_size=1, max_size=200).map(np.array))
def test_each_class_gives_a_fifth_and_keeps_a_row(y):
    test = stratified_test(y, has_classes=True)
    for label, size in zip(*np.unique(y, return_counts=True), strict=True):
        held = test[y == label].sum()
        assert abs(held - size / 5) < 1
        assert (size > 1) <= held < size


def test_a_data_set_is_removed_only_once_no_sweep_is_to_train_on_it(desk, tmp_path):
    def remove(name):
        remove_dataset(desk.service.database, desk.service.datasets, name)

    replaced = add(tmp_path, changed(images=lambda x: x // 2))
    mine, twin = add(tmp_path, CLEAN), add(tmp_path, CLEAN, "twin")
    sweep_id = desk.submit({"dataset": "MINE"}, "image")
    with pytest.raises(Conflict, match=f"Sweep {sweep_id} uses mine"):
        remove("mine")
    desk.train(lambda _: [{"test_accuracy": 0.5}])
    remove("mine")
    assert [path.stem for path in tmp_path.glob("datasets/*.npz")] == [twin.digest]
    assert replaced.digest != twin.digest == mine.digest
    remove("twin")
    assert desk.sweep(sweep_id).best.value == 0.5
    with pytest.raises(NotFound, match="mine is not there as it was"):
        desk.extend(sweep_id, b"seeds: 1")
    add(tmp_path, CLEAN)
    desk.extend(sweep_id, b"seeds: 1")
    assert desk.claim().dataset.digest == mine.digest
    with pytest.raises(NotFound, match="No data set 'digits' was added"):
        remove("digits")


def test_other_data_under_a_name_is_replaced_only_on_request(tmp_path):
    datasets, other = Datasets(tmp_path), Raw(changed(images=lambda x: 255 - x))
    first = datasets.admit("mine", Raw(CLEAN))
    assert datasets.admit("mine", Raw(CLEAN)).digest == first.digest
    with pytest.raises(Conflict, match=r"already a different data set called mine.*--replace"):
        datasets.admit("MINE", other)
    assert [path.stem for path in tmp_path.glob("datasets/*.npz")] == [first.digest]
    assert datasets.all()["mine"].digest == first.digest
    assert datasets.admit("mine", other, replace=True).digest != first.digest


@pytest.mark.parametrize("name", ["digits", "MNIST", "Fashion-MNIST", "cifar10", "cifar100"])
def test_a_standard_name_takes_no_other_data_even_on_request(tmp_path, name):
    with pytest.raises(InvalidInput, match=r"is a standard data set.*such as my_"):
        Datasets(tmp_path).admit(name, Raw(CLEAN), replace=True)
    assert Datasets(tmp_path).all() == STANDARD_DATASETS


def test_mnist_is_known_by_its_contents_in_any_order(tmp_path):
    arrays = dict(np.load(real_data("mnist.npz")))
    with pytest.raises(InvalidInput, match="fashion_mnist is a standard data set, and these"):
        Datasets(tmp_path).admit("fashion_mnist", Raw(arrays))
    backwards = {name: array[::-1] for name, array in arrays.items()}
    assert Datasets(tmp_path).admit("mnist", Raw(backwards)).train == 60_000
    with pytest.raises(InvalidInput, match="these images or their labels differ"):
        Datasets(tmp_path).admit("mnist", Raw(backwards | {"y_test": arrays["y_test"]}))


def as_in_release_0_1_0(home, name, raw):
    """That release stored no features' names, and its index had fewer keys."""
    view = Datasets(home).add(name, Raw(raw.arrays, raw.notes))
    newer = {"from_columns", "is_misnamed", "majority", "test_majority", "columns", "bare_digest"}
    (home / f"datasets/{name}.json").write_text(json.dumps(view.model_dump(exclude=newer)))
    return view


def test_other_data_that_took_a_standard_name_in_0_1_0_gets_a_name_of_its_own(desk, tmp_path):
    add(tmp_path, CLEAN, "mnist")
    stored = desk.submit({"dataset": "mnist"}, "image")
    desk.train(lambda _: [{"test_accuracy": 0.5}])
    taken = add(tmp_path, changed(images=lambda x: x // 2), "my_mnist")
    old = as_in_release_0_1_0(tmp_path, "mnist", Raw(CLEAN))
    with pytest.raises(InvalidInput, match="added as mnist is not that standard data set"):
        desk.submit({"dataset": "MNIST"}, "image")
    remove_dataset(desk.service.database, datasets := desk.service.datasets, "mnist")
    digests = [datasets.all()[name].digest for name in ("mnist", "my_mnist", "my_my_mnist")]
    assert digests == [None, taken.digest, old.digest]
    desk.extend(stored, b"seeds: 1")
    assert desk.claim().dataset.digest == old.digest


@pytest.mark.parametrize("is_real", [True, False])
def test_a_standard_data_set_from_0_1_0_is_known_by_its_contents(tmp_path, monkeypatch, is_real):
    sizes = as_in_release_0_1_0(tmp_path, "mnist", Raw(CLEAN))
    monkeypatch.setitem(STANDARD_DATASETS, "mnist", sizes)
    real = tidy(Raw(CLEAN if is_real else changed(images=lambda x: x // 2)), None)
    monkeypatch.setitem(FINGERPRINTS, "mnist", fingerprint(real))
    known = Datasets(tmp_path).all()
    assert known["mnist"].is_misnamed == ("my_mnist" in known) == (not is_real)
    assert find_dataset("mnist" if is_real else "my_mnist", known).digest == sizes.digest


@pytest.mark.parametrize("is_removed", [False, True])
def test_a_csv_from_0_1_0_can_be_added_again_and_still_serves_its_sweeps(tmp_path, is_removed):
    (file := tmp_path / "t.csv").write_text("a,b,label\n" + "1.5,red,x\n2,blue,y\n7,red,y\n" * 2)
    old, datasets = as_in_release_0_1_0(tmp_path, "t", read(file)), Datasets(tmp_path)
    content = datasets.file(old.digest).read_bytes()
    assert (datasets.all()["t"].from_columns, datasets.all()["t"].majority) == (True, 2 / 3)
    if is_removed:
        datasets.remove("t", [])
    assert datasets.admit("t", read(file)).columns
    assert datasets.file(old.digest).read_bytes() == content


def test_the_digits_majority_class_is_that_of_their_labels():
    data, known = load("digits", None), STANDARD_DATASETS["digits"]
    largest = np.bincount(data.y_train).argmax()
    assert [known.majority, known.test_majority] == [
        (y == largest).mean() for y in (data.y_train, data.y_test)
    ]


def test_cifar100_is_known_by_its_channels_means_and_its_even_classes(tmp_path, monkeypatch):
    arrays = CLEAN | {"x_test": CLEAN["x_test"][:3], "y_test": np.arange(3)}
    small = Dataset(name="cifar100", train=9, test=3, shape=(8, 8, 3), classes=3)
    monkeypatch.setitem(STANDARD_DATASETS, "cifar100", small)
    monkeypatch.setitem(CHANNEL_MEANS, "cifar100", (CLEAN["x_train"] / 255).mean((0, 1, 2)))
    for change in ({"x_train": CLEAN["x_train"] ^ 1}, {"y_train": np.arange(9) // 4}):
        with pytest.raises(InvalidInput, match="these images or their labels differ"):
            Datasets(tmp_path).admit("cifar100", Raw(arrays | change))
    assert Datasets(tmp_path).admit("cifar100", Raw(arrays)).digest
