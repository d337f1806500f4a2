"""Order answers in five batches, as on a platform where one picks tasks but not workers.

The first batch gives every task two answers. Each later one refits the model, leaves out the poor
workers, and spends its share of the budget on the least sure tasks (Sheng, Provost and Ipeirotis
2008). It is the rule of `aggregate --buy`.
"""

import numpy as np
from pydantic import Field

from pacwire.center.forecast import Forecast
from pacwire.center.labelling.steps.recorded_answers import RecordedAnswers
from pacwire.center.registry import register
from pacwire.learning.answers import NO_LABEL
from pacwire.learning.sample import Indices
from pacwire.protocol import ProtocolOptions, RecordedNetwork, RecordedSetting
from pacwire.protocol.options import PositiveCount

DEFAULT_BUDGET_SHARE = 0.6  # of the recorded answers, if there is no budget
BUDGET_FOR_TWO_ANSWERS = 2.5  # answers a task: with less, the first batch buys one each


class BatchesOptions(ProtocolOptions):
    batches: PositiveCount = Field(default=5, description="how many orders to place")
    exclude: bool = Field(default=True, description="leave poor workers out of later batches")


def _budget(setting: RecordedSetting) -> int:
    default = round(DEFAULT_BUDGET_SHARE * len(setting.offers))
    return min(setting.options.budget or default, len(setting.offers))


def forecast(setting: RecordedSetting) -> Forecast:
    return Forecast(labels=_budget(setting), labels_held=_budget(setting))


@register("batches", options=BatchesOptions, forecast=forecast)
def batches(net: RecordedNetwork) -> Indices:
    """Order five batches of answers to the least certain tasks, from random workers."""
    from pacwire.learning.crowds.buying import order, rank_tasks

    setting = net.setting
    options = BatchesOptions.of(setting)
    recorded = RecordedAnswers(net)
    offers = setting.offers
    budget = _budget(setting)
    with net.phase("label"):
        first_answers = 2 if budget >= BUDGET_FOR_TWO_ANSWERS * setting.tasks else 1
        recorded.buy(recorded.unbought_offers, first_answers, at_most=budget)
        for batches_left in range(options.batches - 1, 0, -1):
            known = recorded.known_labels
            priority, poor = rank_tasks(recorded.answers, known)
            candidates = recorded.unbought_offers
            candidates = candidates[known[offers.task[candidates]] == NO_LABEL]
            if options.exclude:
                candidates = candidates[~poor[offers.worker[candidates]]]
            on_offer = np.bincount(offers.task[candidates], minlength=setting.tasks)
            share = (budget - len(recorded.answers)) // batches_left
            recorded.buy(candidates, order(priority, on_offer, share))
    return recorded.aggregate()
