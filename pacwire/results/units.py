"""The costs by which results can be ranked and drawn: those of `Cost`, and each direction."""

from collections.abc import Mapping
from typing import Any

from pacwire.errors import InputError, suggest
from pacwire.protocol.ledger import UNITS
from pacwire.results.result import Result

UPLINK = "uplink_bits"
# The bits that the players received, so that uplink and downlink add up to the link bits.
DOWNLINK = "downlink_link_bits"
DOWNLINK_ONCE = "downlink_bits"
_SHORT_NAMES = {"uplink": UPLINK, "downlink": DOWNLINK, "link": "link_bits"}
_TITLES = {DOWNLINK: "downlink bits", DOWNLINK_ONCE: "downlink bits, a broadcast counted once"}
CURVE_UNITS = ("total_bits", "link_bits", UPLINK, DOWNLINK, DOWNLINK_ONCE, "labels", "rounds")


def check_unit(unit: str | None) -> str | None:
    """The unit's full name. The user may have written `uplink`, or `link-bits`."""
    if unit is None:
        return None
    name = str(unit).replace("-", "_").replace(" ", "_")
    if name not in (*_SHORT_NAMES, *UNITS, *CURVE_UNITS):
        raise InputError(f"Unknown unit {unit!r}. {suggest(name, ['uplink', 'downlink', *UNITS])}")
    return _SHORT_NAMES.get(name, name)


def unit_title(unit: str) -> str:
    return _TITLES.get(unit, unit.replace("_", " "))


def cost_of(result: Result, unit: str) -> float | None:
    """What a trial spent, or None if it was stored without that figure."""
    return cost_among(vars(result.cost) | {UPLINK: result.uplink_bits}, unit)


def cost_among(costs: Mapping[str, Any], unit: str) -> float | None:
    """One unit of the costs of a trial, a phase or a checkpoint."""
    if unit not in (DOWNLINK, DOWNLINK_ONCE):
        return costs.get(unit)
    both_ways = costs["link_bits" if unit == DOWNLINK else "total_bits"]
    return None if both_ways is None or costs[UPLINK] is None else int(both_ways - costs[UPLINK])
