name: primal_dual
description: LIBLINEAR's primal against its dual solver, in time and score by C
workload: liblinear
seeds: 3
keep_weights: true
parameters:
  dataset: digits # Or your own.
  c: [2^-6, 2^-4, 2^-2, 1, 2^2, 2^4, 2^6]
  solver: [svc_primal, svc_dual]
  eps: 1e-4 # Tight enough that both reach the same model.
