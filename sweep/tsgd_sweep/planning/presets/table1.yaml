name: table1
paper: table1
description: Five optimizers on MNIST (Table 1, Figures 2 and 3)
seeds: 3
parameters:
  dataset: mnist
  model: fcnn
  epochs: 20
  batch_size: 100
  record_every: 100
variants:
  NSGD: {optimizer: nsgd}
  Adam: {optimizer: adam}
  AMSGrad: {optimizer: amsgrad}
  AdaBound: {optimizer: adabound}
  TSGD: {transition: 1/2}
