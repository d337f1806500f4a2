"""Steps that this family's protocols share."""
