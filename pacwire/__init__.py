"""Measure what it costs to learn from many noisy parties.

The public names are those in `__all__` here, and in `pacwire.protocol`, `pacwire.learning` and
`pacwire.resilience`.
"""

from typing import TYPE_CHECKING

from pacwire.errors import InputError, PacwireError, ProtocolError
from pacwire.lazy import exports

if TYPE_CHECKING:
    from pacwire.center.assumptions import Assumption
    from pacwire.center.forecast import Forecast
    from pacwire.center.registry import register
    from pacwire.claims.evidence import Check
    from pacwire.claims.reproduction import Claim, reproduce
    from pacwire.labels.aggregation import aggregate
    from pacwire.labels.found import Aggregation
    from pacwire.reporting.build import figures, report
    from pacwire.results.classifiers import TableClassifier
    from pacwire.results.comparison import Comparison
    from pacwire.results.result import PlayerResult, Result
    from pacwire.results.topology import NetworkCost
    from pacwire.runtime.nodes import local_cluster
    from pacwire.studies.calibration import Calibration, calibrate
    from pacwire.studies.compare import collaborate, crowdsource, replay, run, tradeoff
    from pacwire.studies.grid import Sweep, load
    from pacwire.studies.sweep import sweep
    from pacwire.trials.catalog import protocols, show
    from pacwire.trials.scenario import scenarios
    from pacwire.worlds.samples import write_samples

__all__ = [
    "Aggregation",
    "Assumption",
    "Calibration",
    "Check",
    "Claim",
    "Comparison",
    "Forecast",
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
    "crowdsource",
    "figures",
    "load",
    "local_cluster",
    "protocols",
    "register",
    "replay",
    "report",
    "reproduce",
    "run",
    "scenarios",
    "show",
    "sweep",
    "tradeoff",
    "write_samples",
]

if not TYPE_CHECKING:
    __getattr__, __dir__ = exports(
        __name__,
        {
            "center.assumptions": "Assumption",
            "center.forecast": "Forecast",
            "center.registry": "register",
            "claims.evidence": "Check",
            "claims.reproduction": "Claim reproduce",
            "labels.aggregation": "aggregate",
            "labels.found": "Aggregation",
            "reporting.build": "figures report",
            "results.classifiers": "TableClassifier",
            "results.comparison": "Comparison",
            "results.result": "PlayerResult Result",
            "results.topology": "NetworkCost",
            "studies.calibration": "Calibration calibrate",
            "studies.compare": "collaborate crowdsource replay run tradeoff",
            "studies.grid": "Sweep load",
            "studies.sweep": "sweep",
            "trials.catalog": "protocols show",
            "trials.scenario": "scenarios",
            "worlds.samples": "write_samples",
            "runtime.nodes": "local_cluster",
        },
        subpackages=("learning", "protocol", "resilience"),
    )
