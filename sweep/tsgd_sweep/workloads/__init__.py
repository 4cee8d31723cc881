"""What the service knows of each built-in workload. Their training code is in tsgd_workers."""
