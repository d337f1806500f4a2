"""The baseline: buy every recorded answer, as the crowd's first customer did, and aggregate."""

from pacwire.center.forecast import Forecast
from pacwire.center.labelling.steps.basket import Basket
from pacwire.center.registry import register
from pacwire.learning.sample import Indices
from pacwire.protocol import RecordedNetwork, RecordedSetting


def forecast(setting: RecordedSetting) -> Forecast:
    return Forecast(labels=len(setting.offers), labels_held=len(setting.offers))


@register("all-labels", forecast=forecast, baseline=True)
def all_labels(net: RecordedNetwork) -> Indices:
    """Buy every recorded answer."""
    basket = Basket(net)
    with net.phase("label"):
        basket.buy(basket.unbought, net.setting.workers)
    return basket.decide()
