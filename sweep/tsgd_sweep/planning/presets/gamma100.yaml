name: gamma100
paper: gamma100
description: The six transitions of Table 6 on CIFAR-100 (Figure 17)
seeds: 3
parameters:
  dataset: cifar100
  transition: [1/8, 1/4, 3/8, 1/2, 5/8, 3/4]
