name: forest
workload: forest
seeds: 3
parameters:
  depth: [2, 4, none]
