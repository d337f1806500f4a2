"""The three-step idea on a recorded crowd: a pilot, then one answer a task from its best worker.

Cost: one label for each task, and a tenth as many again for the pilot.
"""

import numpy as np

from pacwire.center.forecast import Forecast
from pacwire.center.labelling.steps.basket import Basket, Pilot
from pacwire.center.registry import register
from pacwire.learning.crowds.dawid_skene import POOLED_ITERATIONS
from pacwire.learning.sample import Indices
from pacwire.protocol import RecordedNetwork, RecordedSetting

PILOT_SHARE = 1 / 20
PILOT_DEPTH = 3
FEWEST_PILOT_TASKS = 30


def _pilot(setting: RecordedSetting) -> tuple[int, int]:
    tasks = max(int(setting.tasks * PILOT_SHARE), FEWEST_PILOT_TASKS)
    options = Pilot.of(setting)
    return min(options.pilot_tasks or tasks, setting.tasks), options.pilot_depth or PILOT_DEPTH


def forecast(setting: RecordedSetting) -> Forecast:
    tasks, depth = _pilot(setting)
    offered = np.bincount(setting.offers.task, None, setting.tasks)
    labels = (
        tasks * np.minimum(offered, depth).mean() + (setting.tasks - tasks) * (offered > 0).mean()
    )
    return Forecast(labels=labels, labels_held=labels)


@register("best-workers", options=Pilot, forecast=forecast)
def best_workers(net: RecordedNetwork) -> Indices:
    """A pilot, then one answer each from the best."""
    basket = Basket(net)
    basket.pilot(*_pilot(net.setting))
    accuracy = basket.fit(POOLED_ITERATIONS).accuracy
    rows = basket.unbought
    rows = rows[~np.isin(basket.offers.task[rows], basket.answers.task)]
    with net.phase("label"):
        basket.buy(rows, 1, accuracy[basket.offers.worker[rows]])
    return basket.decide()
