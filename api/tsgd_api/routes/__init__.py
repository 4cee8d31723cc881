"""Routes. Each translates a request, and delegates."""
