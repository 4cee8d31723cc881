"""The `image` workload: ResNet18 or the paper's FCNN, trained with TSGD."""
