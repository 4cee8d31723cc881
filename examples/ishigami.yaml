name: ishigami
workload: ishigami
method: saltelli
trials: 1024 # 5,120 runs
sampler_seed: 1
parameters:
  x1: &circle { min: -3.141592653589793, max: 3.141592653589793 }
  x2: *circle
  x3: *circle
