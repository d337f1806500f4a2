"""One model from a table across sites, for few bits. No PAC guarantee applies."""
