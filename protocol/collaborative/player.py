"""What a request's handler can do at a collaborator."""

from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from pacwire.learning.sample import Hypothesis, Sample
from pacwire.protocol.collaborative.board import Shared
from pacwire.protocol.collaborative.setting import Setting
from pacwire.protocol.privacy.mechanisms import GaussianSum, Released

T = TypeVar("T")


class Exam(Protocol):
    """A running count of one classifier's mistakes on fresh, private test examples."""

    @property
    def draws(self) -> int:
        """The examples drawn so far."""

    @property
    def mistakes(self) -> int:
        """How many of their labels, noise included, the classifier missed."""

    def draw(self, count: int, stop_after: int | None = None) -> None:
        """Draw `count` more examples, or fewer if `stop_after` more mistakes come first."""


class Player(Protocol):
    """The `me` of `answer(self, me)`: one player's oracle and private state."""

    @property
    def id(self) -> int:
        """This player's number, from 0."""

    @property
    def setting(self) -> Setting:
        """What everybody knows."""

    @property
    def eta(self) -> float:
        """This player's noise rate."""

    @property
    def memory(self) -> dict[str, Any]:
        """Private state that lasts for the trial."""

    @property
    def rng(self) -> np.random.Generator:
        """Private randomness."""

    def draw(self, count: int) -> Sample:
        """Fresh examples with noisy labels. A table's player gives at most its learning rows."""

    def own_rows(self) -> Sample:
        """All of a table's player's rows for learning. The first call counts them as drawn."""

    def examine(self, h: Hypothesis) -> Exam:
        """Start testing `h`. A table's player uses its test rows."""

    def read(self, handle: Shared[T]) -> T:
        """A shared value. Players on one host get the same object, so do not change it."""

    def release(
        self, mechanism: GaussianSum, vectors: ArrayLike, groups: ArrayLike | None = None
    ) -> Released:
        """Noisy sums of one vector for each row, charged to this site's privacy budget.

        `groups` gives the number of the sum that each row goes to. Under `--privacy`, these are
        the only values that a site may send once it has read its rows.
        """

    def keep(self, h: Hypothesis, *, accepted: bool = True) -> None:
        """End with `h`. If it is not `accepted` it is scored, but the player is unassigned."""
