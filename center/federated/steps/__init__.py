"""Steps that the protocols for a table across sites share."""
