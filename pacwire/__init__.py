"""Measure what it costs to learn from many noisy parties.

The public names are those in `__all__` here, and in `pacwire.protocol`, `pacwire.learning` and
`pacwire.resilience`.
"""

from typing import TYPE_CHECKING

from pacwire.errors import InputError, PacwireError, ProtocolError
from pacwire.lazy import exports

if TYPE_CHECKING:
    from pacwire.experiments.aggregation import Aggregation, aggregate
    from pacwire.experiments.api import collaborate, replay, run
    from pacwire.experiments.calibration import Calibration, calibrate
    from pacwire.experiments.catalog import protocols
    from pacwire.experiments.claims.evidence import Check
    from pacwire.experiments.classifiers import TableClassifier
    from pacwire.experiments.grid import Sweep, load
    from pacwire.experiments.report.sweep import report
    from pacwire.experiments.reproduction import Claim, reproduce
    from pacwire.experiments.results import Comparison, PlayerResult, Result
    from pacwire.experiments.samples import write_samples
    from pacwire.experiments.scenario import scenarios, show
    from pacwire.experiments.sweeps import sweep
    from pacwire.experiments.topology import NetworkCost
    from pacwire.runtime.nodes import local_cluster

__all__ = [
    "Aggregation",
    "Calibration",
    "Check",
    "Claim",
    "Comparison",
    "InputError",
    "NetworkCost",
    "PacwireError",
    "PlayerResult",
    "ProtocolError",
    "Result",
    "Sweep",
    "TableClassifier",
    "aggregate",
    "calibrate",
    "collaborate",
    "load",
    "local_cluster",
    "protocols",
    "replay",
    "report",
    "reproduce",
    "run",
    "scenarios",
    "show",
    "sweep",
    "write_samples",
]

if not TYPE_CHECKING:
    __getattr__, __dir__ = exports(
        __name__,
        {
            "experiments.aggregation": "Aggregation aggregate",
            "experiments.api": "collaborate replay run",
            "experiments.calibration": "Calibration calibrate",
            "experiments.catalog": "protocols",
            "experiments.claims.evidence": "Check",
            "experiments.classifiers": "TableClassifier",
            "experiments.grid": "Sweep load",
            "experiments.report.sweep": "report",
            "experiments.reproduction": "Claim reproduce",
            "experiments.results": "Comparison PlayerResult Result",
            "experiments.samples": "write_samples",
            "experiments.scenario": "scenarios show",
            "experiments.sweeps": "sweep",
            "experiments.topology": "NetworkCost",
            "runtime.nodes": "local_cluster",
        },
        subpackages=("learning", "protocol", "resilience"),
    )
