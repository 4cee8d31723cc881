"""Workers: they pull runs from the service over HTTP, and train them."""
