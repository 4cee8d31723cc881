name: figure1
paper: figure1
description: SGDM, switched to plain SGD after epoch 75 of 200 (Figure 1)
seeds: 3
parameters:
  dataset: cifar10
  optimizer: sgdm
  switch: 3/8
