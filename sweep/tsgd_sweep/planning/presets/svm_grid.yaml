name: svm_grid
description: C × kernel γ for an RBF SVM, as a heat map
workload: libsvm
seeds: 3
keep_weights: true
parameters:
  dataset: digits # Or your own.
  c: [2^-3, 2^-1, 2^1, 2^3, 2^5, 2^7, 2^9]
  kernel_gamma: [2^-11, 2^-9, 2^-7, 2^-5, 2^-3, 2^-1, 2^1]
