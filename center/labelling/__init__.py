"""Protocols that buy labels for real data: for a table's rows, or from a recorded crowd.

They are heuristics, and no PAC guarantee applies to them.
"""
