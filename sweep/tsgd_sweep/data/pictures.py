"""Reads images that lie in a folder for each class."""

import io
import itertools
import os
import statistics
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from tsgd_sweep.data.arrays import Array, Progress, Raw
from tsgd_sweep.data.members import FILE, Member, Room
from tsgd_sweep.data.splits import SPLITS, assign
from tsgd_sweep.errors import InvalidInput, quoted

# Pillow knows more, but some of its readers start other programs.
FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")
READABLE = (
    "png",
    "jpg",
    "jpeg",
    "jpe",
    "jfif",
    "bmp",
    "gif",
    "tif",
    "tiff",
    "webp",
    "avif",
    "ppm",
    "pgm",
    "pbm",
    "pnm",
)
# Images too, so it would lose data to pass over them as stray files.
UNREADABLE = ("heic", "heif", "jp2", "jxl", "dcm", "cr2", "nef", "dng", "tga", "psd", "svg")
LONGEST_SIDE = 128  # Unless a size is asked for.
SIZE_SAMPLE = 500
AT_A_TIME = 256
WORTH_A_THREAD_BYTES = 8_000  # For a smaller file, threads only contend for the interpreter.

Size = tuple[int, int]  # Width and height, as Pillow has them.


def is_picture(member: Member) -> bool:
    return member.name.rpartition(".")[2] in READABLE + UNREADABLE


def read_pictures(
    members: Sequence[Member], side: int | None, room: Room, progress: Progress
) -> Raw:
    raw = Raw({})
    found = _sorted_into_classes([member for member in members if is_picture(member)])
    splits = {
        split: sorted(
            (item for source in sources for item in found[source]),
            key=lambda item: (item[0], item[1].parts),
        )
        for split, sources in assign(found, raw.notes).items()
    }
    slots = {member: slot for slot, (_, member) in enumerate(itertools.chain(*splits.values()))}
    if strays := [str(member) for member in members if member not in slots]:
        raw.notes.append(
            f"Left out, as no image in a class folder ({len(strays):,}): {quoted(strays)}."
        )
    wanted = [member for member in members if member in slots]
    pixels = _decode_all(wanted, slots, side, room, progress, raw.notes)
    labels = np.array([label for items in splits.values() for label, _ in items])
    names = np.unique(labels).tolist()
    if all(name.isdecimal() and len(name) < 10 for name in names):  # So that 10 comes after 9.
        labels = labels.astype(np.int64) if len({*map(int, names)}) == len(names) else labels
    start = 0
    for split, items in splits.items():
        rows, start = slice(start, start + len(items)), start + len(items)
        raw.arrays |= {f"x_{split}": pixels[rows], f"y_{split}": labels[rows]}
    return raw


def _sorted_into_classes(pictures: Sequence[Member]) -> dict[str, list[tuple[str, Member]]]:
    """By split. The classes are the first level of folders at which the paths part."""
    depth, inside = 0, list(pictures)
    while True:
        inside = [member for member in inside if len(member.parts) > depth + 1]
        folders = {member.parts[depth] for member in inside}
        if len(folders) != 1:
            break
        depth += 1
    if not folders:
        raise InvalidInput(
            FILE, "its images are not in two or more class folders, as in cat/1.png and dog/2.png."
        )
    split_of = {folder: SPLITS.get(folder.lower()) for folder in folders}
    if "train" not in split_of.values():
        return {"train": [(member.parts[depth], member) for member in inside]}
    found: dict[str, list[tuple[str, Member]]] = {}
    for split in sorted(set(filter(None, split_of.values()))):
        mine = [member for member in inside if split_of[member.parts[depth]] == split]
        if labelled := [member for member in mine if len(member.parts) > depth + 2]:
            found[split] = [(member.parts[depth + 1], member) for member in labelled]
    # A folder of images by that name is the class of railway trains.
    return found if "train" in found else {"train": [(m.parts[depth], m) for m in inside]}


def _decode_all(
    members: Sequence[Member],
    slots: dict[Member, int],
    side: int | None,
    room: Room,
    progress: Progress,
    notes: list[str],
) -> Array:
    size = (side, side) if side else _usual_size(members, slots)
    mend = "Make the images smaller, as with --size 64."
    room.take(len(members) * size[0] * size[1], mend)
    pixels = np.empty((len(members), size[1], size[0], 1), dtype=np.uint8)
    changes: Counter[str] = Counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for start in range(0, len(members), AT_A_TIME):
            progress("Reading images", start, len(members))
            batch, for_files = members[start : start + AT_A_TIME], Room()
            contents = [member.read(for_files) for member in batch]
            large = sum(map(len, contents)) > WORTH_A_THREAD_BYTES * len(batch)
            decoded = (pool.map if large else map)(_decode, batch, contents, itertools.repeat(size))
            for member, (image, changed) in zip(batch, decoded, strict=True):
                if image.shape[2] > pixels.shape[3]:
                    room.take(2 * pixels.size, mend)
                    pixels = pixels.repeat(3, axis=3)
                pixels[slots[member]] = image
                changes.update(changed)
    words = {
        "size": f"Scaled and cropped to {size[1]}×{size[0]}",
        "alpha": "Laid on white, for their transparency",
        "depth": "Reduced from 16 bits to 8",
    }
    notes += [f"{words[kind]}: {changes[kind]:,} of the images." for kind in words if changes[kind]]
    return pixels


def _usual_size(members: Sequence[Member], slots: dict[Member, int]) -> Size:
    """The median width and height, within `LONGEST_SIDE`."""
    every, sizes, room = max(1, len(members) // SIZE_SAMPLE), [], Room()
    for member in members:
        if slots[member] % every == 0:
            image = _open(member, member.read(room))
            turned = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            sizes.append(image.size[::-1] if turned else image.size)
    width, height = map(statistics.median_low, zip(*sizes, strict=True))
    scale = min(1, LONGEST_SIDE / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


def _open(member: Member, content: bytes, at_least: int | None = None) -> Image.Image:
    try:
        image = Image.open(io.BytesIO(content), formats=FORMATS)
        image.draft(None, (at_least or 1,) * 2 if at_least else None)  # A JPEG decodes scaled down.
        image.getexif()
        if at_least:
            ImageOps.exif_transpose(image, in_place=True)
    except UnidentifiedImageError:
        kinds = ", ".join(FORMATS)
        raise InvalidInput(
            str(member), f"it is none of {kinds}. Convert it, or remove it."
        ) from None
    except Exception as error:  # A damaged image can raise nearly anything.
        raise InvalidInput(str(member), f"it cannot be read ({error}). Remove it.") from None
    return image


def _decode(member: Member, content: bytes, size: Size) -> tuple[Array, list[str]]:
    """With one channel or three; and what had to be changed."""
    image, changed = _open(member, content, 2 * max(size)), []
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion would clip them.
        values = np.asarray(image)
        if image.mode == "F" or values.min() < 0 or values.max() >= 2**16:
            raise InvalidInput(str(member), "its pixels have 32 bits. Save it with 8 or 16.")
        image, changed = Image.fromarray((values >> 8).astype(np.uint8)), ["depth"]
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        image = image.convert("RGBA")
        changed += ["alpha"] * (image.getchannel("A").getextrema() != (255, 255))
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    if image.mode != mode:
        image = image.convert(mode)
    if image.size != size:
        image = ImageOps.fit(image, size, Image.Resampling.BICUBIC)
        changed.append("size")
    return np.asarray(image).reshape(size[1], size[0], -1), changed
