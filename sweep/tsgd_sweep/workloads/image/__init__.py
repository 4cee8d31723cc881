"""The `image` workload: its parameters, models and optimizers, and the paper’s experiments."""
