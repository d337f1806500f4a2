"""Workers' noise rates: one for all, a list, a distribution, or a fit to a label file."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import Discriminator, Field, Tag, model_validator

from pacwire.errors import InputError
from pacwire.learning.sample import Weights
from pacwire.protocol.options import ConfigModel
from pacwire.worlds.keys import FileKey
from pacwire.worlds.world import Rate

MAX_FITTED_RATE = 0.49  # the protocols assume that every rate is below ½
Positive = Annotated[float, Field(gt=0)]


class RateDistribution(ConfigModel):
    """`uniform` is between two rates, `beta` is half a Beta(a, b), and `fit` names a label file."""

    uniform: Annotated[list[Rate], Field(min_length=2, max_length=2)] | None = None
    beta: Annotated[list[Positive], Field(min_length=2, max_length=2)] | None = None
    fit: FileKey = None

    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            raise InputError("A table of noise rates needs exactly one of uniform, beta and fit.")
        return self

    def quantiles(self, levels: Weights) -> Weights:
        from scipy.special import betaincinv

        if self.uniform:
            return np.interp(levels, [0, 1], sorted(self.uniform))
        if self.beta:
            return np.asarray(betaincinv(*self.beta, levels) / 2).clip(0, np.nextafter(0.5, 0))
        from pacwire.labels.aggregation import aggregate

        errors = 1 - aggregate(self.fit).workers["accuracy"].dropna().to_numpy()
        return np.asarray(np.quantile(errors.clip(0, MAX_FITTED_RATE), levels))


def _kind_of_value(value: Any) -> str:
    if isinstance(value, dict | RateDistribution):
        return "table"
    return "many" if isinstance(value, list) else "one"


Rates = Annotated[
    Annotated[Rate, Tag("one")]
    | Annotated[list[Rate], Field(min_length=1), Tag("many")]
    | Annotated[RateDistribution, Tag("table")],
    Discriminator(_kind_of_value),
]


def rates_of(rates: float | list[float] | RateDistribution, workers: int) -> Weights:
    """Return a rate for each worker. A list is repeated as often as needed.

    A distribution gives its quantiles and not a sample, so that every seed has the same rates.
    """
    if isinstance(rates, RateDistribution):
        return rates.quantiles((np.arange(workers) + 0.5) / workers)
    return np.resize(np.asarray(rates, np.float64), workers)
