name: convnet
method: one_at_a_time
seeds: 3
parameters:
  dataset: digits
  model: convnet
  epochs: 8
  depth: [1, 2]
  dropout: [0.1, 0.8]
