"""The loops that people write themselves. Each trains one run at a time on the whole device."""

import os
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from tsgd_sweep.workloads.image.parameters import ImageRun
from tsgd_sweep.workloads.image.transition import Schedule
from tsgd_workers.image.data import load_images
from tsgd_workers.image.networks import FACTORIES
from tsgd_workers.image.precision import DTYPES, choose_precision
from tsgd_workers.optim.updates import Momentum, momentum_update


class PilImages(torch.utils.data.Dataset):
    """As torchvision's CIFAR10 and MNIST serve theirs."""

    def __init__(self, pixels, labels, transform):
        from PIL import Image

        self.pixels = pixels[..., 0] if pixels.shape[3] == 1 else pixels
        self.labels, self.transform, self.to_image = labels, transform, Image.fromarray

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, index):
        return self.transform(self.to_image(self.pixels[index])), self.labels[index]


class Usual:
    """Optuna, a DataLoader with torchvision's transforms, fp32 and the authors' `tsgd` package."""

    def __init__(self, file: Path, device: str):
        self.arrays, self.device = dict(np.load(file)), device
        sample = self.arrays["x_train"][:5000] / 255
        self.mean, self.std = sample.mean((0, 1, 2)), sample.std((0, 1, 2))
        torch.backends.cudnn.benchmark = True

    def sweep(self, params: ImageRun, seeds: list[int]) -> list[float]:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        study = optuna.create_study(direction="maximize")
        for seed in seeds:
            study.enqueue_trial({"seed": seed})
        loaders = self.loader("train", params), self.loader("test", params)
        study.optimize(lambda trial: self.objective(trial, params, *loaders), len(seeds))
        return [trial.value for trial in study.trials]

    def loader(self, split, params):
        from torchvision import transforms

        training = split == "train"
        steps = [transforms.ToTensor(), transforms.Normalize(self.mean, self.std)]
        if training and params.augment == "crop_flip":
            steps[:0] = [transforms.RandomCrop(32, padding=4), transforms.RandomHorizontalFlip()]
        count = params.train_size if training else None
        arrays = self.arrays[f"x_{split}"][:count], self.arrays[f"y_{split}"][:count]
        return torch.utils.data.DataLoader(
            PilImages(*arrays, transforms.Compose(steps)),
            params.batch_size,
            shuffle=training,
            num_workers=min(8, os.cpu_count()),
            persistent_workers=True,
            pin_memory=self.device == "cuda",
        )

    def objective(self, trial, params, train, test):
        import tsgd

        torch.manual_seed(trial.suggest_int("seed", 0, 1000))
        shape, classes = self.arrays["x_train"].shape[1:], int(self.arrays["y_train"].max()) + 1
        model = FACTORIES[params.model](shape[::-1], classes, params.width).to(self.device)
        optimizer = tsgd.TSGD(
            model.parameters(),
            lr=params.ur,
            iters=params.steps,
            weight_decay=params.weight_decay,
            moment=params.transition,
            up_lr=params.ur,
            low_lr=params.lr,
        )
        for epoch in range(params.epochs):
            self.one_pass(model.train(), train, optimizer)
            with torch.no_grad():
                _, accuracy = self.one_pass(model.eval(), test, None)
            trial.report(accuracy, epoch)
        return accuracy

    def one_pass(self, model, loader, optimizer):
        total = correct = 0
        for inputs, labels in loader:
            inputs, labels = (x.to(self.device, non_blocking=True) for x in (inputs, labels))
            logits = model(inputs)
            loss = cross_entropy(logits, labels)
            if optimizer:
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
            total += loss.item() * len(labels)
            correct += (logits.argmax(1) == labels).sum().item()
        return total / len(loader.dataset), correct / len(loader.dataset)


class HandTuned:
    """Data and augmentation on the device, mixed precision, channels_last, a foreach update,
    `cudnn.benchmark`, and no host sync within an epoch."""

    def __init__(self, file: Path, device: str, compiled: bool = False):
        self.images, self.device = load_images("", file).to(device), device
        self.compiled, self.model = compiled, None
        torch.backends.cudnn.benchmark = True

    def sweep(self, params: ImageRun, seeds: list[int]) -> list[float]:
        return [self.train(params, seed) for seed in seeds]

    def train(self, params, seed):
        self.dtype = DTYPES[choose_precision(params.precision, self.device)]
        torch.manual_seed(seed)
        fresh = FACTORIES[params.model](self.images.shape[::-1], self.images.classes, params.width)
        if self.model is None:  # One model for all runs, so that it is compiled once.
            self.model = fresh.to(self.device, memory_format=torch.channels_last)
            if self.compiled:
                self.model.compile(mode="reduce-overhead", dynamic=False)
        self.model.load_state_dict(fresh.state_dict())
        weights = list(self.model.parameters())
        momenta = [torch.zeros_like(weight) for weight in weights]
        schedule, step = Schedule(params.gamma, params.ur, params.lr, params.steps), 0
        test = torch.arange(self.images.train, len(self.images.labels), device=self.device)
        for _ in range(params.epochs):
            self.model.train()
            totals = torch.zeros(2, device=self.device)
            for rows in self.shuffled(params).split(params.batch_size):
                grads = list(torch.autograd.grad(self.loss(rows, totals), weights))
                step += 1
                rest = params.momentum, params.dampening, params.weight_decay
                with torch.no_grad():
                    numbers = Momentum(schedule.rate(step), schedule.weight(step), *rest)
                    momentum_update(weights, grads, [momenta], numbers)
            totals.tolist()
            self.model.eval()
            totals.zero_()
            with torch.no_grad():
                for rows in test[:, None].split(1000 if self.device == "cuda" else 128):
                    self.loss(rows, totals)
            accuracy = totals.tolist()[1] / len(test)
        return accuracy

    def shuffled(self, params):
        order = torch.randperm(params.train_size, device=self.device)[:, None]
        if params.augment == "none":
            return order
        shifts = torch.randint(-4, 5, (len(order), 2), device=self.device)
        return torch.cat([order, shifts, torch.randint_like(order, 2)], dim=1)

    def loss(self, rows, totals):
        if self.compiled:
            torch.compiler.cudagraph_mark_step_begin()
        inputs, labels = self.images.batch(rows)
        with torch.autocast(self.device, self.dtype, enabled=self.dtype != torch.float32):
            logits = self.model(inputs)
            loss = cross_entropy(logits, labels)
        totals += torch.stack([loss.detach() * len(labels), (logits.argmax(1) == labels).sum()])
        return loss
