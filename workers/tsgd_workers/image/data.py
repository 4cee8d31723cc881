"""A data set that lives on the device as uint8, and is augmented there a batch at a time.
One that is too large for the device passes through it in parts."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tsgd_sweep.data.loading import load
from tsgd_sweep.workloads.image.parameters import ImageRun

WINDOW_BYTES = 2**28


@dataclass(frozen=True, eq=False)
class Images:
    """Training images first, then test images. A split is a set of their indices."""

    pixels: Tensor  # NHWC
    labels: Tensor
    train: int
    classes: int
    mean: Tensor
    std: Tensor
    # Set if these are only a window on images that stay in the host's memory. The window's first
    # half takes training images and its second those to score, so neither disturbs the other.
    source: "Images | None" = None

    @property
    def shape(self) -> tuple[int, int, int]:
        _, height, width, channels = self.pixels.shape
        return height, width, channels

    def to(self, device: str) -> "Images":
        tensors = {name: value for name, value in vars(self).items() if isinstance(value, Tensor)}
        moved: dict[str, Any] = {name: tensor.to(device) for name, tensor in tensors.items()}
        return replace(self, **moved)

    def window(self, device: str, largest_batch: int) -> "Images":
        half = max(largest_batch, min(self.train, WINDOW_BYTES // self.pixels[0].nbytes))
        first = torch.arange(2 * half) % self.train
        part = replace(self, pixels=self.pixels[first], labels=self.labels[first], train=half)
        return replace(part.to(device), source=self)

    def batches(self, rows: Tensor, size: int, scoring: bool = False) -> Iterator[Tensor]:
        """Rows from the host, on the device. Use each batch before asking for the next."""
        if self.source is None:
            yield from rows.to(self.pixels.device).split(size)
            return
        start = self.train * scoring
        for part in rows.split(self.train // size * size):
            index, end = part[:, 0], start + len(part)
            # The host gathers these while the device still works through the steps before them.
            self.pixels[start:end].copy_(self.source.pixels.index_select(0, index))
            self.labels[start:end].copy_(self.source.labels.index_select(0, index))
            moved = torch.column_stack([torch.arange(start, end), part[:, 1:]])
            yield from moved.to(self.pixels.device).split(size)

    def batch(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Inputs in channels_last, and labels. Each row is an image's index, followed, if it is
        augmented, by its shift down, its shift right, and whether it is flipped."""
        index = rows[:, 0]
        pixels = self._moved(rows) if rows.shape[1] > 1 else self.pixels.index_select(0, index)
        inputs = (pixels.float() - self.mean) / self.std
        return inputs.permute(0, 3, 1, 2), self.labels.index_select(0, index)

    def _moved(self, rows: Tensor) -> Tensor:
        """Zero-pad, crop and flip, as one gather."""
        height, width, channels = self.shape
        index, down, right, flip = rows[:, :, None, None].unbind(1)
        y = torch.arange(height, device=rows.device)[:, None] + down
        x = torch.arange(width, device=rows.device)
        x = torch.where(flip == 1, width - 1 - x, x) + right
        inside = ((y >= 0) & (y < height)) & ((x >= 0) & (x < width))
        source = (index * height + y.clamp(0, height - 1)) * width + x.clamp(0, width - 1)
        gathered = self.pixels.view(-1, channels).index_select(0, source.flatten())
        return gathered.view(-1, height, width, channels) * inside[..., None]


@functools.lru_cache(maxsize=2)
def load_images(name: str, added: Path | None) -> Images:
    return images_of(vars(load(name, added)))


def images_of(arrays: dict[str, Any]) -> Images:
    train = torch.from_numpy(arrays["x_train"])
    # Moments from each channel's histogram: exact, and with no float copy of the data.
    counts = torch.stack([channel.flatten().bincount(minlength=256) for channel in train.unbind(3)])
    shares = counts.double() / counts.sum(1, keepdim=True)
    levels = torch.arange(256, dtype=torch.float64)
    mean = shares @ levels
    std = (shares * (levels - mean[:, None]) ** 2).sum(1).sqrt()
    labels = torch.from_numpy(np.concatenate([arrays["y_train"], arrays["y_test"]])).long()
    pixels, classes = torch.cat([train, torch.from_numpy(arrays["x_test"])]), int(labels.max()) + 1
    spread = torch.where(std > 0, std, 1)
    return Images(pixels, labels, len(train), classes, mean.float(), spread.float())


def splits(images: Images, params: ImageRun) -> dict[str, Tensor]:
    """Indices on the host. They are the same for every seed, and `val` for every `train_size`."""
    # RandomState's stream is frozen, so no NumPy release moves an image to another split.
    order = torch.from_numpy(np.random.RandomState(0).permutation(images.train))
    chosen = {
        "train": order[: params.train_size],
        "test": torch.arange(images.train, len(images.labels)),
        "val": order[images.train - params.val_size :],
    }
    return {name: indices for name, indices in chosen.items() if len(indices)}


def epoch_rows(images: Images, train: Tensor, augment: str, seed: int, epoch: int) -> Tensor:
    """An epoch's order and augmentation, as `Images.batch` takes them.

    They are drawn on the host from the seed and the epoch alone. So they are the same on any
    device and after a resume, and a captured step holds no random numbers.
    """
    random = np.random.RandomState([seed, epoch])
    columns = [random.permutation(train.numpy())]
    if augment != "none":
        for side in images.shape[:2]:
            pad = max(1, side // 8)  # 4 for CIFAR.
            columns.append(random.randint(-pad, pad + 1, len(train)))
        columns.append(random.randint(2 if augment == "crop_flip" else 1, size=len(train)))
    return torch.from_numpy(np.stack(columns, axis=1))
