"""Measure what it costs to learn from many noisy parties.

The public names are those in `__all__` here, in `pacwire.protocol` and in `pacwire.learning`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from pacwire.errors import InputError, PacwireError, ProtocolError

if TYPE_CHECKING:
    from pacwire.experiments.aggregation import Aggregation, aggregate
    from pacwire.experiments.api import collaborate, replay, run
    from pacwire.experiments.catalog import protocols
    from pacwire.experiments.classifiers import TableClassifier
    from pacwire.experiments.results import Comparison, PlayerResult, Result
    from pacwire.experiments.samples import write_samples
    from pacwire.experiments.scenario import scenarios, show
    from pacwire.experiments.store import load
    from pacwire.experiments.topology import NetworkCost

__all__ = [
    "Aggregation",
    "Comparison",
    "InputError",
    "NetworkCost",
    "PacwireError",
    "PlayerResult",
    "ProtocolError",
    "Result",
    "TableClassifier",
    "aggregate",
    "collaborate",
    "load",
    "protocols",
    "replay",
    "run",
    "scenarios",
    "show",
    "write_samples",
]

# Imported on first use, so that `--help` and each Ray worker start quickly.
_HOMES = {
    "aggregation": ["Aggregation", "aggregate"],
    "api": ["collaborate", "replay", "run"],
    "samples": ["write_samples"],
    "catalog": ["protocols"],
    "classifiers": ["TableClassifier"],
    "results": ["Comparison", "PlayerResult", "Result"],
    "scenario": ["scenarios", "show"],
    "store": ["load"],
    "topology": ["NetworkCost"],
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"pacwire.experiments.{module}"), name)
        raise AttributeError(f"module 'pacwire' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
