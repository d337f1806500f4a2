"""Measure how far an infection spreads in a network, and find networks in which it spreads less.

The model is that of Heinecke (2020, chapter 2). Functions take and return networkx graphs.
"""

import lazy_loader

# __init__.pyi lists the public names. Each is imported on first use, so that commands and Ray
# workers start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
