"""Algorithms 7 and 8 of Heinecke (2020): the `personalized` loop, with a booster as its learner.

The guarantee is that loop's, since its tests certify whatever is learned. Examples sent grow with
ln(1/ε) and not with 1/ε; the price is many more rounds. The output is a vote, usually outside H.
"""

from pacwire.center.collaborative import agnostic_boosting, boosting
from pacwire.center.collaborative.personalized import check, forecast_passes, personalize
from pacwire.center.forecast import Forecast
from pacwire.protocol import Network, Setting


def personalized_boosting(net: Network) -> None:
    personalize(net, boosting.boost, check)


def personalized_agnostic(net: Network) -> None:
    personalize(net, agnostic_boosting.boost_smoothly, check)


def forecast_boosting(setting: Setting) -> Forecast:
    return forecast_passes(setting, boosting.forecast_boost)


def forecast_agnostic(setting: Setting) -> Forecast:
    return forecast_passes(setting, agnostic_boosting.forecast_boost)
