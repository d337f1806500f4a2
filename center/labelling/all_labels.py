"""The baseline: buy every recorded answer, and aggregate them."""

from pacwire.center.forecast import Forecast
from pacwire.center.labelling.steps.recorded_answers import RecordedAnswers
from pacwire.center.registry import register
from pacwire.learning.sample import Indices
from pacwire.protocol import RecordedNetwork, RecordedSetting


def forecast(setting: RecordedSetting) -> Forecast:
    return Forecast(labels=len(setting.offers), labels_held=len(setting.offers))


@register("all-labels", forecast=forecast, baseline=True)
def all_labels(net: RecordedNetwork) -> Indices:
    """Buy every recorded answer."""
    recorded = RecordedAnswers(net)
    with net.phase("label"):
        recorded.buy(recorded.unbought_offers, net.setting.workers)
    return recorded.aggregate()
