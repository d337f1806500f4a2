"""Ask the most informative worker, and stop when sure.

A pilot buys many answers to a few tasks, to rate the workers. After that, each round buys one more
answer for every open task and refits the model. A task closes when its label reaches
`options.confidence`, or when its remaining workers could not overturn the label. It reopens if
new estimates of its workers change that. With prices, it asks whoever gives the most information
for the money.

The default confidence is very high because real workers make the same mistakes, while the model
assumes that they are independent.
"""

import math

import numpy as np
from pydantic import Field

from pacwire.center.forecast import Forecast
from pacwire.center.labelling.steps.recorded_answers import PilotOptions, RecordedAnswers
from pacwire.center.registry import register
from pacwire.learning.answers import NO_LABEL
from pacwire.learning.crowds.beliefs import information, vote_weights
from pacwire.learning.crowds.dawid_skene import DawidSkeneFit
from pacwire.learning.sample import Indices, Mask
from pacwire.protocol import RecordedNetwork, RecordedSetting
from pacwire.protocol.options import Fraction

PILOT_TASKS = 30
PILOT_DEPTH = 15
MIN_ANSWERS = 2  # a lone answer would only confirm the model's opinion of its worker
MAX_NET_DISSENT = 0.8  # at most this share of the unbought votes' weight will go against a label
ACCURACY_MARGIN = 1e-3  # keeps every vote's weight positive and finite
EM_ITERATIONS = 3  # run to convergence on so few answers, EM is overconfident


class AdaptiveOptions(PilotOptions):
    confidence: Fraction = Field(
        default=0.9999, description="a task gets no more answers at this confidence"
    )


def _find_open_tasks(
    setting: RecordedSetting, recorded: RecordedAnswers, fit: DawidSkeneFit
) -> Mask:
    """Mark the tasks whose label is uncertain, and could still be changed by unbought answers."""
    second, first = np.log(np.sort(fit.beliefs)[:, -2:].clip(np.finfo(float).tiny)).T
    log_odds = first - second
    accuracy = fit.accuracy.clip(1 / setting.classes + ACCURACY_MARGIN, 1 - ACCURACY_MARGIN)
    unbought = recorded.unbought_offers
    weights = vote_weights(accuracy, setting.classes)[setting.offers.worker[unbought]]
    unbought_weight = np.bincount(setting.offers.task[unbought], weights, setting.tasks)
    confidence = AdaptiveOptions.of(setting).confidence
    is_uncertain = log_odds < math.log(confidence / (1 - confidence))
    could_change = log_odds < MAX_NET_DISSENT * unbought_weight
    has_too_few = recorded.answers.each < MIN_ANSWERS
    is_unknown = recorded.known_labels == NO_LABEL
    is_open: Mask = ((is_uncertain & could_change) | has_too_few) & is_unknown
    return is_open


def forecast(setting: RecordedSetting) -> Forecast:
    """The most that it can buy: how soon it is sure depends on the answers."""
    return Forecast(labels=len(setting.offers), labels_held=len(setting.offers))


@register("adaptive", options=AdaptiveOptions, forecast=forecast)
def adaptive(net: RecordedNetwork) -> Indices:
    """Ask the most informative worker, and stop when sure."""
    recorded = RecordedAnswers(net)
    offers = net.setting.offers
    options = AdaptiveOptions.of(net.setting)
    recorded.buy_pilot(options.pilot_tasks or PILOT_TASKS, options.pilot_depth or PILOT_DEPTH)
    with net.phase("label"):
        while True:
            fit = recorded.fit(EM_ITERATIONS)
            is_open = _find_open_tasks(net.setting, recorded, fit)
            candidates = recorded.unbought_offers
            candidates = candidates[is_open[offers.task[candidates]]]
            if not len(candidates):
                return recorded.aggregate()
            tasks, workers = offers.task[candidates], offers.worker[candidates]
            value = information(fit.beliefs[tasks], fit.recall[workers])
            if net.setting.prices:
                value = value / net.setting.prices.price_of_worker[workers].clip(1)
            recorded.buy(candidates, 1, value)
