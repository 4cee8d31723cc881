name: ur
paper: ur
description: Five upper rates, with the lower rate at 0.005 (Figure 12)
seeds: 3
parameters:
  dataset: cifar10
  ur: [0.02, 0.05, 0.1, 0.2, 0.5] # The paper's text does not list its values.
