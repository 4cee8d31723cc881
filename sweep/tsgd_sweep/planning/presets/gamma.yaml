name: gamma
paper: gamma
description: The six transitions of Table 6 on CIFAR-10 (Figures 14–16)
seeds: 3
parameters:
  dataset: cifar10
  transition: [1/8, 1/4, 3/8, 1/2, 5/8, 3/4]
