"""Codecs for what sites send: rows without loss, binned rows, and model updates."""
