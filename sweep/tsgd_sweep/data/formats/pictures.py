"""Reads images that lie in a folder for each class."""

import functools
import io
import itertools
import os
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from tsgd_sweep.data.arrays import Array, Progress, Raw
from tsgd_sweep.data.formats.folders import classes_by_split
from tsgd_sweep.data.formats.members import Member, MemoryBudget
from tsgd_sweep.data.splits import assign
from tsgd_sweep.errors import InvalidInput, quoted

# Pillow knows more, but some of its readers start other programs.
FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")
JPEG = ("jpg", "jpeg", "jpe", "jfif")
READABLE = ("png", *JPEG, "bmp", "gif", "tif", "tiff", "webp", "avif", "ppm", "pgm", "pbm", "pnm")
# Images too, so it would lose data to pass over them as stray files.
UNREADABLE = ("heic", "heif", "jp2", "jxl", "dcm", "cr2", "nef", "dng", "tga", "psd", "svg")
LONGEST_SIDE = 128  # Unless a size is asked for.
SIZE_SAMPLE = 500
AT_A_TIME = 256
WORTH_A_THREAD_BYTES = 8_000  # For a smaller file, threads only contend for the interpreter.

Size = tuple[int, int]  # Width and height, as Pillow has them.


class Decoded(NamedTuple):
    pixels: Array  # With one channel or three.
    changes: list[str]
    bits: int  # Of its brightest value.


def is_picture(member: Member) -> bool:
    return member.name.rpartition(".")[2] in READABLE + UNREADABLE


def read_pictures(
    members: Sequence[Member], side: int | None, room: MemoryBudget, progress: Progress
) -> Raw:
    raw = Raw({})
    found = classes_by_split([member for member in members if is_picture(member)])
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


def _decode_all(
    members: Sequence[Member],
    slots: dict[Member, int],
    side: int | None,
    room: MemoryBudget,
    progress: Progress,
    notes: list[str],
) -> Array:
    size = (side, side) if side else _usual_size(members, slots)
    fix = "Make the images smaller, as with --size 64."
    room.take(len(members) * size[0] * size[1], fix)
    pixels = np.empty((len(members), size[1], size[0], 1), dtype=np.uint8)
    bits, needed = 0, 8
    while bits < needed:  # Only all of them show how many of 16 bits a camera used.
        bits, changes = needed, Counter[str]()
        for member, image in _decoded(members, size, bits, progress):
            if image.pixels.shape[2] > pixels.shape[3]:
                room.take(2 * pixels.size, fix)
                pixels = pixels.repeat(3, axis=3)
            pixels[slots[member]], needed = image.pixels, max(needed, image.bits)
            changes.update(image.changes)
    words = {
        "size": f"Scaled and cropped to {size[1]}×{size[0]}",
        "alpha": "Laid on white, for their transparency",
        "depth": f"Reduced from {bits} bits to 8",
    }
    notes += [f"{words[kind]}: {changes[kind]:,} of the images." for kind in words if changes[kind]]
    return pixels


def _decoded(
    members: Sequence[Member], size: Size, bits: int, progress: Progress
) -> Iterator[tuple[Member, Decoded]]:
    decode = functools.partial(_decode, size=size, bits=bits)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for start in range(0, len(members), AT_A_TIME):
            progress("Reading images", start, len(members))
            batch, room = members[start : start + AT_A_TIME], MemoryBudget()
            contents = [member.read(room) for member in batch]
            large = sum(map(len, contents)) > WORTH_A_THREAD_BYTES * len(batch)
            yield from zip(
                batch, (pool.map if large else map)(decode, batch, contents), strict=True
            )


def _usual_size(members: Sequence[Member], slots: dict[Member, int]) -> Size:
    """The median width and height, within `LONGEST_SIDE`."""
    every, sizes, room = max(1, len(members) // SIZE_SAMPLE), [], MemoryBudget()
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


def _decode(member: Member, content: bytes, size: Size, bits: int) -> Decoded:
    image, changed, used = _open(member, content, 2 * max(size)), [], 8
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion would clip them.
        values = np.asarray(image)
        if image.mode == "F" or values.min() < 0 or values.max() >= 2**16:
            raise InvalidInput(str(member), "its pixels have 32 bits. Save it with 8 or 16.")
        image, changed = Image.fromarray((values >> (bits - 8)).astype(np.uint8)), ["depth"]
        used = int(values.max()).bit_length()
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
    return Decoded(np.asarray(image).reshape(size[1], size[0], -1), changed, used)
