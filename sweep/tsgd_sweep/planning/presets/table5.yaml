name: table5
paper: table5
description: Five optimizers on CIFAR-100 with falling rates (Table 5, Figure 11)
seeds: 3
parameters:
  dataset: cifar100
variants:
  NSGD: {optimizer: nsgd, step_lr: 3/4}
  Adam: {optimizer: adam, step_lr: 3/4}
  AMSGrad: {optimizer: amsgrad, step_lr: 3/4}
  AdaBound: {optimizer: adabound, step_lr: 3/4}
  TSGD: {transition: 3/8}
