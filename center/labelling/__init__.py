"""Training a model on a table that a crowd labels. No PAC guarantee applies."""
