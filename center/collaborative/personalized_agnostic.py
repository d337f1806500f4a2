"""Algorithm 8 of Heinecke (2020): the `personalized` loop, with the agnostic booster as learner.

Its guarantee and cost are those of `personalized-boosting`, under noise of at most ε.
"""

from functools import partial

from pacwire.center.collaborative.agnostic_boosting import (
    LIGHT_NOISE,
    Agnostic,
    boost_smoothly,
    forecast_boost,
)
from pacwire.center.collaborative.personalized import check, forecast_passes, personalize
from pacwire.center.collaborative.steps.mixture import HONEST, ONE_TARGET, TWO_CLASSES
from pacwire.center.collaborative.steps.testing import SOUND_TEST, Retrying
from pacwire.center.registry import register
from pacwire.protocol import Network


class PersonalizedAgnostic(Agnostic, Retrying):
    pass


@register(
    "personalized-agnostic",
    options=PersonalizedAgnostic,
    forecast=partial(forecast_passes, learner=forecast_boost),
    assumes=[TWO_CLASSES, HONEST, ONE_TARGET, *LIGHT_NOISE, SOUND_TEST],
)
def personalized_agnostic(net: Network) -> None:
    """Personalized, sending few examples under light noise (Algorithm 8)."""
    personalize(net, boost_smoothly, check)
