"""Algorithm 7 of Heinecke (2020): the `personalized` loop, with `boosting` as its learner.

The guarantee is that loop's, since its tests certify whatever is learned. Examples sent grow with
ln(1/ε) and not with 1/ε; the price is many more rounds. The output is a vote, usually outside H.
"""

from functools import partial

from pacwire.center.collaborative.boosting import NO_NOISE, Boosting, boost, forecast_boost
from pacwire.center.collaborative.personalized import check, forecast_passes, personalize
from pacwire.center.collaborative.steps.mixture import HONEST, ONE_TARGET, TWO_CLASSES
from pacwire.center.collaborative.steps.testing import SOUND_TEST, Retrying
from pacwire.center.registry import register
from pacwire.protocol import Network


class PersonalizedBoosting(Boosting, Retrying):
    pass


@register(
    "personalized-boosting",
    options=PersonalizedBoosting,
    forecast=partial(forecast_passes, learner=forecast_boost),
    assumes=[TWO_CLASSES, HONEST, ONE_TARGET, NO_NOISE, SOUND_TEST],
)
def personalized_boosting(net: Network) -> None:
    """Personalized, sending few examples (Algorithm 7)."""
    personalize(net, boost, check)
