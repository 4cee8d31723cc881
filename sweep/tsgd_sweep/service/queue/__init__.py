"""The exchange with workers: who gets which run, and what comes back."""
