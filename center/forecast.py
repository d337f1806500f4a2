"""What theory says a protocol will cost. It is never reported as a measurement."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Forecast:
    """What theory says one trial will cost, and the most that it will hold in memory at once."""

    examples_drawn: float = 0
    examples_sent: float = 0
    labels: float = 0
    other_bits: float = 0
    total_bits: float = 0  # only where that is the unit of comparison
    examples_rejected: float = 0  # the part of those drawn that falls outside a window
    examples_held: float = 0
    labels_held: float = 0
    other_bytes_held: float = 0
    partial: bool = False  # a unit left at 0 is unknown

    def costs(self) -> dict[str, int]:
        """The units that a result shows as `predicted`."""
        units = "examples_drawn", "examples_sent", "labels", "other_bits", "total_bits"
        costs = {unit: round(getattr(self, unit)) for unit in units}
        stated = () if self.partial else units[:-1]
        return {unit: cost for unit, cost in costs.items() if cost or unit in stated}
