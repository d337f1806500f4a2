"""Labelling jobs: real items and real annotators, with the whole state kept in a folder."""
