"""Collaborative PAC learning: every player has its own distribution and noise rate."""
