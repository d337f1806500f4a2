"""The model file, which docs/saved-models.md describes."""
