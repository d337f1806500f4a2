"""Fitted models as plain arrays and a few fixed operations, which can be saved without pickle."""
