import shutil
import tarfile
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tsgd_sweep import SweepError, limits
from tsgd_sweep.contract.datasets import ReadOptions
from tsgd_sweep.data.formats.reading import read
from tsgd_sweep.data.store import Datasets

PIXELS = np.random.default_rng(0).integers(256, size=(10, 6, 8, 3), dtype=np.uint8)
LABELS = ["bär"] * 5 + ["cat"] * 5


def put(path, pixels=PIXELS[0], **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (Image.fromarray(pixels) if isinstance(pixels, np.ndarray) else pixels).save(path, **options)


@pytest.fixture
def folder(tmp_path):
    for number, (label, pixels) in enumerate(zip(LABELS, PIXELS, strict=True)):
        put(tmp_path / f"pets/{label}/{number}.{('png', 'BMP', 'tiff')[number % 3]}", pixels)
    return tmp_path / "pets"


def test_a_folder_a_zip_and_a_tarball_with_clutter_give_the_same_pixels(folder, tmp_path):
    files = [path for path in folder.rglob("*") if path.is_file()]
    with (
        zipfile.ZipFile(tmp_path / "mac.zip", "w") as mac,
        zipfile.ZipFile(tmp_path / "win.zip", "w") as win,
    ):
        for path in reversed(files):
            name = str(path.relative_to(tmp_path))
            mac.write(path, unicodedata.normalize("NFD", f"outer/{name}"))
            mac.writestr(f"__MACOSX/{name}", b"junk")
            win.writestr(name.replace("/", "\\"), path.read_bytes())
    for stray in (".DS_Store", "cat/Thumbs.db", "cat/._5.png", "cat/notes.txt", "README"):
        (folder / stray).write_bytes(b"junk")
    put(folder / "cat/.ipynb_checkpoints/5.png")
    put(folder / "preview.png")
    (folder / "cat/loop").symlink_to(folder)
    with tarfile.open(tmp_path / "pets.tgz", "w:gz") as tar:
        tar.add(folder, "./pets")
    for source in ("pets", ".", "mac.zip", "win.zip", "pets.tgz"):
        raw = read(tmp_path / source)
        np.testing.assert_equal(raw.arrays, {"x_train": PIXELS, "y_train": LABELS})
    assert "preview.png" in raw.notes[0]


def test_each_kind_of_pixel_is_read_as_it_looks(tmp_path):
    full = np.ones((4, 4), np.uint8)
    palette = Image.new("RGB", (4, 4), (255, 0, 0)).convert("P")
    kinds = {
        "a_grey.png": (full * 7, (7, 7, 7)),
        "b_clear.png": (np.dstack([full * 0] * 4), (255, 255, 255)),
        "c_opaque.png": (np.dstack([full, 2 * full, 3 * full, 255 * full]), (1, 2, 3)),
        "d_deep.png": (full.astype(np.uint16) * 0x8040, (128, 128, 128)),
        "e_palette.gif": (palette, (255, 0, 0)),
        "f_ink.tif": (Image.new("CMYK", (4, 4), (255, 0, 0, 0)), (0, 255, 255)),
        "g_large.png": (np.full((40, 90), 9, np.uint8), (9, 9, 9)),
    }
    for name, (pixels, _) in kinds.items():
        put(tmp_path / name[0] / name, pixels)
    raw = read(tmp_path)
    expected = np.array([colour for _, colour in kinds.values()])[:, None, None]
    np.testing.assert_equal(raw.arrays["x_train"], np.broadcast_to(expected, (7, 4, 4, 3)))
    assert [note.rpartition(": ")[2] for note in raw.notes] == ["1 of the images."] * 3


def test_a_photo_is_turned_as_its_camera_says(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # Turn it clockwise.
    for label in "ab":
        put(tmp_path / label / "1.png", PIXELS[0, :, :, 0], exif=exif)
    np.testing.assert_equal(read(tmp_path).arrays["x_train"][0], np.rot90(PIXELS[0, :, :, :1], -1))


def test_large_photos_are_scaled_down_unless_a_size_is_asked_for(tmp_path):
    for label in "ab":
        put(tmp_path / label / "1.jpg", Image.new("RGB", (1200, 900), "white"))
    assert read(tmp_path).arrays["x_train"].shape == (2, 96, 128, 3)
    assert read(tmp_path, ReadOptions(size=224)).arrays["x_train"].shape == (2, 224, 224, 3)


@pytest.mark.parametrize(
    ("splits", "sizes"),
    [
        (["Train", "Test"], (10, 10, False)),
        (["training", "val"], (10, 10, False)),
        (["train", "valid", "test"], (20, 10, False)),
        (["train"], (8, 2, True)),
    ],
)
def test_folders_named_for_splits_are_the_splits(folder, tmp_path, splits, sizes):
    for split in splits:
        shutil.copytree(folder, tmp_path / "all" / split)
    added = Datasets(tmp_path).add("pets", read(tmp_path / "all"))
    assert (added.train, added.test, added.split_made) == sizes
    assert [count.label for count in added.counts] == ["bär", "cat"]


def test_a_test_folder_without_labels_is_left_out_and_one_elsewhere_is_used(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "all/train")
    put(tmp_path / "all/test/1.png")
    assert list(read(tmp_path / "all").arrays) == ["x_train", "y_train"]
    assert len(read(tmp_path / "all/train", test=folder).arrays["x_test"]) == 10


@pytest.mark.parametrize("labels", [["car", "train"], [2, 10]])
def test_a_class_may_be_called_train_or_have_a_number(tmp_path, labels):
    for label in labels:
        put(tmp_path / f"{label}/1.png")
    assert np.unique(read(tmp_path).arrays["y_train"]).tolist() == labels


@pytest.mark.parametrize(
    ("name", "cut", "message"),
    [("x.png", 0, "none of PNG"), ("x.png", 100, "cannot be read"), ("x.heic", 3, "Convert it")],
)
def test_a_bad_image_is_named(folder, name, cut, message):
    (folder / "cat" / name).write_bytes((folder / "bär/0.png").read_bytes()[:cut])
    with pytest.raises(SweepError, match=f"cat/{name}: .*{message}"):
        read(folder)


def test_images_without_classes_or_beyond_the_limits_are_refused(folder, monkeypatch):
    with pytest.raises(SweepError, match="two or more class folders"):
        read(folder / "cat")
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 2**20)
    with pytest.raises(SweepError, match=r"room for. Make the images smaller"):
        read(folder, ReadOptions(size=1000))
    monkeypatch.setattr(limits, "FILES", 9)
    with pytest.raises(SweepError, match="more than 9 files"):
        read(folder)


@pytest.mark.parametrize(
    ("train", "others", "tested"),
    [
        ("training_set/{}", ["test_set/{}"], 2),
        ("seg_train/seg_train/{}", ["seg_test/seg_test/{}", "seg_pred/seg_pred"], 2),
        ("train/{}/images", ["val/images", "test/images"], 0),
        ("train/{}", ["test/cat"], 1),
    ],
)
def test_the_layouts_of_public_data_sets_give_their_classes(tmp_path, train, others, tested):
    for folder in (train, *others):
        for label in ("cat", "dog"):
            put(tmp_path / folder.format(label) / "1.png")
    arrays = read(tmp_path).arrays
    assert arrays["y_train"].tolist() == ["cat", "dog"]
    assert [*arrays.get("y_test", ())] == ["cat", "dog"][:tested]


@pytest.mark.parametrize(
    ("folders", "message"),
    [
        ("train test", "not in two or more class folders"),
        ("a b cell/a cell/b", r"could be \['a', 'b', 'cell'\], or \['a', 'b'\] in 'cell'"),
        ("cat/train cat/test dog/train dog/test", "the classes could be"),
        ("train/cat train/dog extra", "the classes could be"),
    ],
)
def test_folders_that_may_not_be_classes_are_refused(tmp_path, folders, message):
    for folder in folders.split():
        put(tmp_path / folder / "1.png")
    with pytest.raises(SweepError, match=message):
        read(tmp_path)


def test_a_cameras_10_bits_in_a_16_bit_file_fill_the_8(tmp_path):
    for label, value in (("a", 40), ("b", 1023)):
        put(tmp_path / label / "1.png", np.full((2, 2), value, np.uint16))
    assert read(tmp_path).arrays["x_train"][:, 0, 0, 0].tolist() == [10, 255]


def test_links_in_a_tarball_are_followed_within_it_and_never_out_of_it(folder, tmp_path):
    (tmp_path / "linked/pets/bär").mkdir(parents=True)
    shutil.copytree(folder, tmp_path / "linked/.store")
    for image in (folder / "bär").iterdir():
        (tmp_path / "linked/pets/bär" / image.name).symlink_to(f"../../.store/bär/{image.name}")
    (tmp_path / "linked/pets/cat").symlink_to("../.store/cat")
    (tmp_path / "linked/pets/bär/outside.png").symlink_to(folder / "bär/0.png")
    (tmp_path / "linked/pets/bär/itself.png").symlink_to("itself.png")
    with tarfile.open(tmp_path / "pets.tar", "w") as tar:
        tar.add(tmp_path / "linked", ".")
    raw = read(tmp_path / "pets.tar")
    np.testing.assert_equal(raw.arrays, {"x_train": PIXELS, "y_train": LABELS})
    assert raw.notes == [
        "Left out, as links to no file in the archive (2): "
        "['pets/bär/itself.png', 'pets/bär/outside.png']."
    ]


@pytest.mark.parametrize("packing", ["", "zip", "tar"])
def test_an_empty_class_folder_is_named(folder, tmp_path, packing):
    (folder / "dog").mkdir()
    (folder / "dog/.DS_Store").touch()
    source = Path(shutil.make_archive(tmp_path / "a", packing, folder)) if packing else folder
    assert read(source).notes == ["Left out, as empty folders (1): ['dog']."]
