"""Crowdsourced PAC learning: points are free, and labels are bought from noisy workers."""
