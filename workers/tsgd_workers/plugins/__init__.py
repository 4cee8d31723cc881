"""Users' code: loading it, and keeping each version for the sweeps that started on it."""
