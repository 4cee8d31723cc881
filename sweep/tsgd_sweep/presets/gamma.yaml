name: gamma
description: The six transitions of Table 6 (Figures 14–16; with dataset cifar100, Figure 17)
seeds: 3
parameters:
  dataset: cifar10
  transition: [1/8, 1/4, 3/8, 1/2, 5/8, 3/4]
