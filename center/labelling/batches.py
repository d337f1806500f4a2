"""Order answers in five batches, as on a platform where one picks tasks but not workers.

The first batch gives every task two answers. Each later one refits the model, leaves out the poor
workers, and spends its share of the budget on the least sure tasks (Sheng, Provost and Ipeirotis
2008). It is the rule of `aggregate --buy`.
"""

import numpy as np
from pydantic import Field

from pacwire.center.forecast import Forecast
from pacwire.center.labelling.steps.basket import Basket
from pacwire.center.registry import register
from pacwire.learning.answers import NO_LABEL
from pacwire.learning.sample import Indices, Mask, Weights
from pacwire.protocol import ProtocolOptions, RecordedNetwork, RecordedSetting
from pacwire.protocol.options import PositiveCount

USUAL_SHARE = 0.6  # of the recorded answers, if there is no budget
ENOUGH_FOR_TWO = 2.5  # answers a task


class Batches(ProtocolOptions):
    batches: PositiveCount = Field(default=5, description="orders, each placed after a refit")
    exclude: bool = Field(default=True, description="leave poor workers out of later batches")


def _budget(setting: RecordedSetting) -> int:
    usual = round(USUAL_SHARE * len(setting.offers))
    return min(setting.options.budget or usual, len(setting.offers))


def forecast(setting: RecordedSetting) -> Forecast:
    return Forecast(labels=_budget(setting), labels_held=_budget(setting))


def _refit(basket: Basket, gold: Indices) -> tuple[Weights, Mask]:
    """Each task's priority, and the poor workers."""
    from pacwire.learning.crowds.buying import poor_workers, priorities
    from pacwire.learning.crowds.confidence import Scale, Tempered, Track
    from pacwire.learning.crowds.pooled import pooled, screen

    answers = basket.answers
    counted = screen(answers).counted
    beliefs = pooled(counted, gold).beliefs
    log_odds = Tempered(counted, beliefs).log_odds(answers.decide(beliefs, gold))
    poor = poor_workers(Track(answers, beliefs, answers.each >= 2))
    return priorities(Scale.usual()(log_odds), answers.each), poor


@register("batches", options=Batches, forecast=forecast)
def batches(net: RecordedNetwork) -> Indices:
    """Five orders for the least sure tasks, answered by whoever comes."""
    from pacwire.learning.crowds.buying import order

    setting = net.setting
    options = Batches.of(setting)
    basket = Basket(net)
    offers = setting.offers
    budget = _budget(setting)
    with net.phase("label"):
        basket.buy(
            basket.unbought, 2 if budget >= ENOUGH_FOR_TWO * setting.tasks else 1, most=budget
        )
        for batches_left in range(options.batches - 1, 0, -1):
            priority, poor = _refit(basket, setting.gold)
            rows = basket.unbought
            rows = rows[setting.gold[offers.task[rows]] == NO_LABEL]
            if options.exclude:
                rows = rows[~poor[offers.worker[rows]]]
            room = np.bincount(offers.task[rows], minlength=setting.tasks)
            share = (budget - len(basket.answers)) // batches_left
            basket.buy(rows, order(priority, room, share))
    return basket.decide()
