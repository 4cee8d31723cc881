name: table2
paper: table2
description: Five optimizers on CIFAR-10 at constant rates (Table 2, Figures 4–6)
seeds: 3
parameters:
  dataset: cifar10
variants:
  NSGD: {optimizer: nsgd}
  Adam: {optimizer: adam}
  AMSGrad: {optimizer: amsgrad}
  AdaBound: {optimizer: adabound}
  TSGD: {ur: 0.05, lr: 0.05, transition: 3/8}
