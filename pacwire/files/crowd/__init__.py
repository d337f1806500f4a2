"""Files of crowd labels, in the shapes that people bring them."""
