name: table3
paper: table3
description: Five optimizers on CIFAR-10 with falling rates (Table 3, Figure 7)
seeds: 3
parameters:
  dataset: cifar10
variants:
  NSGD: {optimizer: nsgd, step_lr: 3/4}
  Adam: {optimizer: adam, step_lr: 3/4}
  AMSGrad: {optimizer: amsgrad, step_lr: 3/4}
  AdaBound: {optimizer: adabound, step_lr: 3/4}
  TSGD: {transition: 3/8}
