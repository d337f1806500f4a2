"""The models that the protocols for a table across sites train, and their preprocessing."""
