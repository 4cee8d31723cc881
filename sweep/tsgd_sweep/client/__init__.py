"""The service, from Python."""
