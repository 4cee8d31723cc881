name: lr
paper: lr
description: Five lower rates, with the upper rate at 0.1 (Figure 13)
seeds: 3
parameters:
  dataset: cifar10
  lr: [0.0005, 0.001, 0.005, 0.01, 0.05] # The paper's text does not list its values.
