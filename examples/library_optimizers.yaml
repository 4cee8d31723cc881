name: library-optimizers
seeds: 3
parameters:
  dataset: digits
  model: fcnn
  width: 16
  epochs: 20
  learning_rate: [0.003, 0.01]
  warmup: 0.05
variants:
  AdamW: {optimizer: adamw, schedule: cosine}
  Muon: {optimizer: muon, schedule: linear}
  Schedule-free: {optimizer: schedule_free}
