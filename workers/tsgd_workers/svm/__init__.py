"""The `liblinear` and `libsvm` workloads, on the public contract that any plugin has."""
