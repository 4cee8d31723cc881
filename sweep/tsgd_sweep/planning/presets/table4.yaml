name: table4
paper: table4
description: Five optimizers on CIFAR-100 at constant rates (Table 4, Figures 8–10)
seeds: 3
parameters:
  dataset: cifar100
variants:
  NSGD: {optimizer: nsgd}
  Adam: {optimizer: adam}
  AMSGrad: {optimizer: amsgrad}
  AdaBound: {optimizer: adabound}
  TSGD: {ur: 0.05, lr: 0.05, transition: 3/8}
