"""The message layer between a center and crowd workers."""
