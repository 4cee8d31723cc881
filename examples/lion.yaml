name: lion-and-tsgd
seeds: 3
metric: val_accuracy
parameters:
  dataset: digits
  model: fcnn
  width: 16
  epochs: 20
variants:
  TSGD 0.1: {ur: 0.1}
  TSGD 0.3: {ur: 0.3}
  Lion 0.001: {optimizer: lion, learning_rate: 0.001, schedule: cosine, warmup: 0.05}
  Lion 0.003: {optimizer: lion, learning_rate: 0.003, schedule: cosine, warmup: 0.05}
