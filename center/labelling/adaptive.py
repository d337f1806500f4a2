"""Ask the most informative worker, and stop when sure.

After a short, deep pilot, each round buys one more answer for every open task and refits the
model. A task closes when its label reaches `options.confidence`, or when its remaining workers
could not overturn it. It reopens if later estimates of its workers say otherwise.

The default confidence is extreme because workers err together, which the model does not know.
"""

import math

import numpy as np
from pydantic import Field

from pacwire.center.forecast import Forecast
from pacwire.center.labelling.steps.basket import Basket, Pilot
from pacwire.center.registry import register
from pacwire.learning.answers import NO_LABEL
from pacwire.learning.crowds.beliefs import information, vote_weights
from pacwire.learning.crowds.dawid_skene import Fit
from pacwire.learning.sample import Indices, Labels
from pacwire.protocol import RecordedNetwork, RecordedSetting
from pacwire.protocol.options import Fraction

PILOT_TASKS = 30
PILOT_DEPTH = 15
FEWEST_ANSWERS = 2  # a lone answer would only confirm the model's opinion of its worker
DISSENT = 0.8  # the most, net, of the remaining workers' weight that is expected to go one way
QUICK_FIT = 3  # iterations: EM run to its end on so few answers is too sure of itself


class Adaptive(Pilot):
    confidence: Fraction = Field(default=0.9999, description="at which a task is closed")


def _open_tasks(setting: RecordedSetting, basket: Basket, fit: Fit) -> Labels:
    second, first = np.log(np.sort(fit.beliefs)[:, -2:].clip(1e-300)).T
    sway = vote_weights(fit.accuracy.clip(1 / setting.classes + 1e-3, 0.999), setting.classes)
    rows = basket.unbought
    confidence = Adaptive.of(setting).confidence
    to_come = np.bincount(basket.offers.task[rows], sway[basket.offers.worker[rows]], setting.tasks)
    unsure = first - second < np.minimum(math.log(confidence / (1 - confidence)), DISSENT * to_come)
    too_few = basket.answers.votes.sum(axis=1) < FEWEST_ANSWERS
    still_open: Labels = (unsure | too_few) & (setting.gold == NO_LABEL)
    return still_open


def forecast(setting: RecordedSetting) -> Forecast:
    """The most that it can buy: how soon it is sure depends on the answers."""
    return Forecast(labels=len(setting.offers), labels_held=len(setting.offers))


@register("adaptive", options=Adaptive, forecast=forecast)
def adaptive(net: RecordedNetwork) -> Indices:
    """Ask the most informative worker, and stop when sure."""
    basket = Basket(net)
    offers = net.setting.offers
    options = Adaptive.of(net.setting)
    basket.pilot(options.pilot_tasks or PILOT_TASKS, options.pilot_depth or PILOT_DEPTH)
    with net.phase("label"):
        while True:
            fit = basket.fit(QUICK_FIT)
            rows = basket.unbought
            rows = rows[_open_tasks(net.setting, basket, fit)[offers.task[rows]]]
            if not len(rows):
                return basket.decide()
            merit = information(fit.beliefs[offers.task[rows]], fit.recall[offers.worker[rows]])
            basket.buy(rows, 1, merit)
