"""Common practice: buy `options.redundancy` random workers' answers to each task, and aggregate."""

import numpy as np
from pydantic import Field

from pacwire.center.forecast import Forecast
from pacwire.center.labelling.steps.recorded_answers import RecordedAnswers
from pacwire.center.registry import register
from pacwire.learning.sample import Indices
from pacwire.protocol import ProtocolOptions, RecordedNetwork, RecordedSetting
from pacwire.protocol.options import PositiveCount


class Redundancy(ProtocolOptions):
    redundancy: PositiveCount = Field(default=3, description="answers bought for each task")


def forecast(setting: RecordedSetting) -> Forecast:
    labels = int(
        np.minimum(np.bincount(setting.offers.task), Redundancy.of(setting).redundancy).sum()
    )
    return Forecast(labels=labels, labels_held=labels)


@register("fixed-redundancy", options=Redundancy, forecast=forecast)
def fixed_redundancy(net: RecordedNetwork) -> Indices:
    """A few random answers for each task."""
    recorded = RecordedAnswers(net)
    with net.phase("label"):
        recorded.buy(recorded.unbought_offers, Redundancy.of(net.setting).redundancy)
    return recorded.aggregate()
