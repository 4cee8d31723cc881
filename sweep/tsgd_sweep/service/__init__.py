"""All that needs the database."""
