"""All use of Optuna: samplers, pruners and the stored studies."""
