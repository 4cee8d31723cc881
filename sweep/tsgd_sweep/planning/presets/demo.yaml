name: demo
description: γ, UR and LR, one at a time, on 8×8 digits. It needs no download and no GPU
method: one_at_a_time
seeds: auto
tolerance: 0.01 # One point of accuracy, which is 5 of the 517 test images.
parameters:
  dataset: digits
  width: 16
  epochs: 12
  transition: [1/8, 1/4, 3/8, 1/2, 5/8, 3/4]
  ur: [0.02, 0.05, 0.1, 0.2, 0.5]
  lr: [0.0005, 0.001, 0.005, 0.01, 0.05]
