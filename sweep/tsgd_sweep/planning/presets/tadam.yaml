name: tadam
description: TSGD against TAdam at the six transitions, which the paper never ran
seeds: 3
parameters:
  dataset: cifar10
  optimizer: [tsgd, tadam]
  transition: [1/8, 1/4, 3/8, 1/2, 5/8, 3/4]
