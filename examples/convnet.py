"""A model of your own. It trains on the same fast path as ResNet18.

tsgd-sweep run examples/convnet.yaml --plugin examples/convnet.py
"""

from torch import nn

from tsgd_sweep import model


@model
def convnet(shape, classes, depth: int = 2, width: int = 16, dropout: float = 0.1):
    layers, channels = [], shape[0]
    for _ in range(depth):
        layers += [nn.Conv2d(channels, width, 3, padding=1), nn.BatchNorm2d(width), nn.ReLU()]
        channels = width
    head = [nn.AdaptiveAvgPool2d(4), nn.Flatten(), nn.Dropout(dropout)]
    return nn.Sequential(*layers, *head, nn.Linear(16 * width, classes))
