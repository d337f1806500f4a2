"""How many different examples the players have."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Supply:
    """Without end, as from a distribution."""

    @property
    def total(self) -> float:
        """What all the players have."""
        return math.inf

    def held(self, player: int) -> float:
        """What one player has."""
        return math.inf

    def at_most(self, player: int, wanted: float) -> int:
        """As many of the wanted examples as the player has."""
        return int(min(wanted, self.held(player)))


@dataclass(frozen=True)
class Finite(Supply):
    rows: tuple[int, ...]

    @property
    def total(self) -> float:
        return sum(self.rows)

    def held(self, player: int) -> float:
        return self.rows[player]
