"""Reads the database into views and plain results."""
