"""The message layer between a center and collaborators."""
