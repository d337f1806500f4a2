"""A baseline in money: buy every answer of the cheap sources, such as LLM judges, and no other."""

import numpy as np
from pydantic import Field

from pacwire.center.forecast import Forecast
from pacwire.center.labelling.steps.recorded_answers import RecordedAnswers
from pacwire.center.registry import register
from pacwire.learning.sample import Indices
from pacwire.protocol import ProtocolOptions, RecordedNetwork, RecordedSetting
from pacwire.protocol.crowds.prices import to_millionths


class CheapSourcesOptions(ProtocolOptions):
    max_price: float | None = Field(
        default=None, ge=0, allow_inf_nan=False, description="the highest price that is cheap"
    )


def _cheap_offers(setting: RecordedSetting) -> Indices:
    """By default, those that cost less than the crowd's. Failing that, all but the expert's."""
    if setting.prices is None:
        return np.arange(len(setting.offers))
    price = setting.prices.price_of_worker[setting.offers.worker]
    if (max_price := CheapSourcesOptions.of(setting).max_price) is not None:
        return np.flatnonzero(price <= to_millionths(max_price))
    is_untrusted = ~setting.prices.is_trusted_worker[setting.offers.worker]
    crowd_price = min((a.price for a in setting.prices.annotators if a.is_crowd), default=0)
    is_cheaper = is_untrusted & (price < crowd_price)
    return np.flatnonzero(is_cheaper if is_cheaper.any() else is_untrusted)


def forecast(setting: RecordedSetting) -> Forecast:
    labels = len(_cheap_offers(setting))
    return Forecast(labels=labels, labels_held=labels)


@register("cheap-sources", options=CheapSourcesOptions, forecast=forecast)
def cheap_sources(net: RecordedNetwork) -> Indices:
    """Buy every answer of the sources that cost less than the crowd."""
    recorded = RecordedAnswers(net)
    with net.phase("label"):
        recorded.buy(_cheap_offers(net.setting), net.setting.workers)
    return recorded.aggregate()
