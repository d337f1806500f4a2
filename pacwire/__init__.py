"""Measure what it costs to learn from many noisy parties.

The public names are those in `__all__` here, and in `pacwire.protocol`, `pacwire.center.steps`,
`pacwire.learning` and `pacwire.resilience`.
"""

import lazy_loader

# __init__.pyi lists the public names. Each is imported on first use, so that commands and Ray
# workers start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
