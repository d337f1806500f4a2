"""Algorithm 8 of Heinecke (2020): the loop of `personalized`, learning by `agnostic-boosting`.

It is meant for noise rates of at most ε.

Guarantee: that of `personalized`, because the tests certify whatever is learned.
Cost: as for `personalized-boosting`, the examples sent grow with ln(1/ε) instead of 1/ε.
"""

from functools import partial

from pacwire.center.collaborative.agnostic_boosting import (
    LIGHT_NOISE,
    AgnosticOptions,
    forecast_boost,
    smooth_boost,
)
from pacwire.center.collaborative.personalized import (
    LOOP_ASSUMPTIONS,
    PersonalizedOptions,
    forecast_passes,
    personalize,
)
from pacwire.center.collaborative.steps.assumptions import TWO_CLASSES
from pacwire.center.registry import register
from pacwire.protocol import Network


class PersonalizedAgnosticOptions(AgnosticOptions, PersonalizedOptions):
    pass


@register(
    "personalized-agnostic",
    options=PersonalizedAgnosticOptions,
    forecast=partial(forecast_passes, forecast_learner=forecast_boost),
    assumes=[TWO_CLASSES, *LIGHT_NOISE, *LOOP_ASSUMPTIONS],
)
def personalized_agnostic(net: Network) -> None:
    """Personalized learning by agnostic boosting, for light noise (Algorithm 8)."""
    personalize(net, learn=smooth_boost)
