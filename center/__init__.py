"""The algorithms, one to a file. Each sees only a network."""
