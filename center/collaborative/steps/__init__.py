"""Steps that several collaborative protocols share. `pacwire.center.steps` has the public ones."""
