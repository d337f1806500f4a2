"""Protocols that buy labels for real data: for a table's rows, or from a recorded crowd.

Only `certified` has a guarantee. The others are heuristics.
"""
