"""How much infection a network lets through, and how to wire it to let less.

After Heinecke (2020, chapter 2). Functions take and return networkx graphs.
"""

from typing import TYPE_CHECKING

from pacwire.lazy import exports

if TYPE_CHECKING:
    from pacwire.files.networks.graphs import read_graph
    from pacwire.resilience.closed_forms import (
        bicliques,
        cutoff,
        hubs,
        infinite_path,
        infinite_star,
        star,
        stars,
        threshold_star,
    )
    from pacwire.resilience.curves import Curve, curve
    from pacwire.resilience.maps import Map, Region, best_map, limit_map, tree_map
    from pacwire.resilience.methods import Method
    from pacwire.resilience.scoring import Score, Value, risks, score, susceptibility
    from pacwire.resilience.search import Best, best, best_tree
    from pacwire.resilience.subnetworks import Subnetwork, optimize
    from pacwire.resilience.thresholds import score_thresholds

__all__ = [
    "Best",
    "Curve",
    "Map",
    "Method",
    "Region",
    "Score",
    "Subnetwork",
    "Value",
    "best",
    "best_map",
    "best_tree",
    "bicliques",
    "curve",
    "cutoff",
    "hubs",
    "infinite_path",
    "infinite_star",
    "limit_map",
    "optimize",
    "read_graph",
    "risks",
    "score",
    "score_thresholds",
    "star",
    "stars",
    "susceptibility",
    "threshold_star",
    "tree_map",
]

if not TYPE_CHECKING:
    __getattr__, __dir__ = exports(
        __name__,
        {
            "files.networks.graphs": "read_graph",
            "resilience.closed_forms": "bicliques cutoff hubs infinite_path infinite_star star "
            "stars threshold_star",
            "resilience.curves": "Curve curve",
            "resilience.maps": "Map Region best_map limit_map tree_map",
            "resilience.methods": "Method",
            "resilience.scoring": "Score Value risks score susceptibility",
            "resilience.search": "Best best best_tree",
            "resilience.subnetworks": "Subnetwork optimize",
            "resilience.thresholds": "score_thresholds",
        },
    )
