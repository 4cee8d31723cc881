name: sequences
workload: sequences
method: tpe
trials: 12
pruner: median
sampler_seed: 1
parameters:
  ur: { min: 0.01, max: 0.3, log: true }
  transition: { min: 1/8, max: 3/4 }
