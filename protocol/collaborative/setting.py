"""What the center and every collaborator know without being told."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pacwire.learning import Vectors, sizes
from pacwire.learning.models.trainable import Trainable
from pacwire.protocol.collaborative.supply import Finite, Supply
from pacwire.protocol.setting import LearningSetting


@dataclass(frozen=True, kw_only=True)
class Setting(LearningSetting):
    """What the center and every collaborator know.

    That is `epsilon`, `delta`, the `space`, the `hypotheses`, the `options`, each player's `noise`
    rate, a bound on the number of `adversaries` and, for a table, each one's learning `rows`.
    """

    noise: tuple[float, ...]
    rows: tuple[int, ...] | None = None
    adversaries: int = 0
    names: tuple[str, ...] = ()

    @property
    def parties(self) -> int:
        """How many answer the center."""
        return self.k

    @cached_property
    def supply(self) -> Supply:
        """How many different examples each player has to learn from."""
        return Finite(self.rows) if self.rows else Supply()

    @property
    def k(self) -> int:
        """The number of players."""
        return len(self.noise)

    def name_of(self, player: int) -> str:
        """The player's name in the user's table, or else its number."""
        return self.names[player] if self.names else str(player)

    @cached_property
    def worst_noise(self) -> float:
        """The largest noise rate."""
        return max(self.noise)

    @cached_property
    def complexity(self) -> float:
        """Λ in the sample sizes: ln|H| if they are proved, else a multiple of the dimension."""
        if self.options.sizes == "proved" and self.hypotheses.log_size is not None:
            return self.hypotheses.log_size
        return self.options.multiplier * self.hypotheses.dimension

    @property
    def single_size(self) -> int:
        """m(ε, δ, η_max), what one player alone would need: the unit of overhead."""
        return sizes.union_bound_size(self.complexity, self.epsilon, self.delta, self.worst_noise)

    def sample_size(self, epsilon: float, delta: float, eta: float = 0.0) -> int:
        """m(ε, δ, η) under the scenario's sizes. For `doubling` it is the first size to try."""
        complexity = 0 if self.options.sizes == "doubling" else self.complexity
        return sizes.union_bound_size(complexity, epsilon, delta, eta)

    def statement(self) -> dict[str, Any]:
        """This knowledge as plain data."""
        players = {"noise": list(self.noise), "rows": list(self.rows or ())}
        return super().statement() | players | {"adversaries": self.adversaries}


@dataclass(frozen=True, kw_only=True)
class SitesSetting(Setting):
    """For a table across sites. Who holds how many of the `total_rows` is not known, nor is noise.

    `schema` is the compressed names of the columns and their levels, which the center holds.
    `bounds` has the lowest and highest value of each column of numbers, if the user declared them.
    Under a privacy budget `total_rows` is secret, and is given as 0.
    `model` is the user's own model, if there is one.
    """

    space: Vectors
    total_rows: int
    schema: bytes
    bounds: tuple[tuple[float, float] | None, ...] | None = None
    model: Trainable | None = None

    @property
    def single_size(self) -> int:
        """The bits in all the rows: the unit of overhead."""
        return self.total_rows * self.example_bits

    def statement(self) -> dict[str, Any]:
        """This knowledge as plain data."""
        known = {"players": self.k, "total_rows": self.total_rows, "classes": self.classes}
        return known | {"columns": len(self.space.columns), "example_bits": self.example_bits}
