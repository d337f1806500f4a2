"""The `[privacy]` table of a scenario. Every site knows it, and enforces it for itself."""

from typing import Literal

from pydantic import Field

from pacwire.protocol.options import ConfigModel
from pacwire.protocol.privacy import accountant


class Privacy(ConfigModel):
    """Limits on what a site may send. By default there are none.

    Attributes:
        no_rows: No site sends a row.
        epsilon: Each site's budget of (ε, δ) differential privacy for one trial. It has nothing
            to do with the scenario's own `epsilon`, which is an error.
        delta: The δ of that budget.
        also_non_private: Protocols that are not registered as private run without the budget,
            so that a simulation can compare them with those that are.
        noise: `seeded` noise repeats, and only simulates privacy. `secure` noise is real.
        record: The folder in which each site records what it has spent. Secure noise needs it.
        total_epsilon: The most that a site may spend over all the trials in its record. The
            default is `epsilon`, which allows one.
    """

    no_rows: bool = False
    epsilon: float | None = Field(default=None, ge=1e-3, le=100)
    delta: float = Field(default=1e-5, ge=1e-15, lt=0.1)
    also_non_private: bool = False
    noise: Literal["seeded", "secure"] = "seeded"
    record: str | None = None
    total_epsilon: float | None = Field(default=None, ge=1e-3, le=1000)

    @property
    def is_restricted(self) -> bool:
        """Whether any limit applies."""
        return self.no_rows or self.epsilon is not None

    @property
    def noise_multiplier(self) -> float:
        """The noise at which a single release uses the whole budget.

        A release that should use a share s of the budget needs this divided by √s.
        """
        if self.epsilon is None:
            raise ValueError("there is no privacy budget: give --privacy")
        return accountant.noise_multiplier(self.epsilon, self.delta)
