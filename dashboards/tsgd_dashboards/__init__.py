"""Figures, tables and pages: pure functions of what the analyses computed."""
