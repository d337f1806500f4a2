"""Common practice: buy `options.redundancy` random workers' answers to each task, and aggregate."""

import numpy as np

from pacwire.center.forecast import Forecast
from pacwire.center.recorded.basket import Basket
from pacwire.learning.sample import Indices
from pacwire.protocol import RecordedNetwork, RecordedSetting


def fixed_redundancy(net: RecordedNetwork) -> Indices:
    basket = Basket(net)
    with net.phase("label"):
        basket.buy(basket.unbought, net.setting.options.redundancy)
    return basket.decide()


def forecast(setting: RecordedSetting) -> Forecast:
    labels = int(np.minimum(np.bincount(setting.offers.task), setting.options.redundancy).sum())
    return Forecast(labels=labels, labels_held=labels)
