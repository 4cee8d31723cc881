"""From a sweep file to a checked spec and its trials."""
