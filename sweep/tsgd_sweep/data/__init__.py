"""Data sets: reading users’ files, keeping them, and handing them to workloads."""
