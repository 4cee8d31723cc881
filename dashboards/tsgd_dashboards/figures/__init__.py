"""Figures, as pure functions from analysis records to Plotly JSON."""
