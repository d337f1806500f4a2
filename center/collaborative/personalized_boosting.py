"""Algorithm 7 of Heinecke (2020): the loop of `personalized`, with `boosting` as its learner.

Guarantee: that of `personalized`, because the tests certify whatever is learned. The classifiers
are votes, and so are usually outside the hypothesis class.
Cost: the examples sent grow with ln(1/ε) instead of 1/ε, at the price of many more rounds.

The thesis does not say how accurate the booster must be. We use ε/4, as in Algorithm 2.
"""

from pacwire.center.collaborative.boosting import (
    NO_NOISE,
    BoostingOptions,
    boost,
    forecast_boost,
)
from pacwire.center.collaborative.personalized import (
    LOOP_ASSUMPTIONS,
    PersonalizedOptions,
    forecast_passes,
    personalize,
)
from pacwire.center.collaborative.steps.assumptions import TWO_CLASSES
from pacwire.center.collaborative.steps.cn_test import CNTest, mistakes_allowed, printed_size
from pacwire.center.forecast import Forecast
from pacwire.center.printed import is_printed
from pacwire.center.registry import register
from pacwire.learning import Hypothesis
from pacwire.protocol import Network, Player, Setting, message


class PersonalizedBoostingOptions(BoostingOptions, PersonalizedOptions):
    pass


@message
class PrintedTest(CNTest):
    """TEST as Algorithm 7 prints it: 32 ln(|N|/(εδ′))/ε examples, and no allowance for noise.

    The ε inside the logarithm is not needed, and only makes the test larger.
    """

    def accepts(self, me: Player, h: Hypothesis, epsilon: float, alpha: float) -> bool:
        exam = me.examine(h)
        exam.draw(printed_size(epsilon, 0, epsilon * alpha))
        return bool(exam.mistakes <= mistakes_allowed(exam.draws, epsilon, 0))


def forecast(setting: Setting) -> Forecast:
    return forecast_passes(setting, forecast_boost, setting.epsilon if is_printed(setting) else 1)


@register(
    "personalized-boosting",
    options=PersonalizedBoostingOptions,
    forecast=forecast,
    assumes=[TWO_CLASSES, NO_NOISE, *LOOP_ASSUMPTIONS],
)
def personalized_boosting(net: Network) -> None:
    """Personalized learning by boosting, which sends few examples (Algorithm 7)."""
    personalize(net, learn=boost, test=PrintedTest if is_printed(net.setting) else CNTest)
