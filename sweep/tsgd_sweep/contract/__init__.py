"""The types that the service, its workers and its users exchange."""
