"""A real crowd's answers, and what can be made of them."""
