"""The three-step idea on a recorded crowd: a pilot, then one answer a task from its best worker.

Cost: one label for each task, and about 10% more for the pilot.
"""

import numpy as np

from pacwire.center.forecast import Forecast
from pacwire.center.labelling.steps.recorded_answers import PilotOptions, RecordedAnswers
from pacwire.center.registry import register
from pacwire.learning.crowds.dawid_skene import POOLED_ITERATIONS
from pacwire.learning.sample import Indices
from pacwire.protocol import RecordedNetwork, RecordedSetting

PILOT_SHARE = 1 / 20
PILOT_DEPTH = 3
MIN_PILOT_TASKS = 30


def _pilot_size(setting: RecordedSetting) -> tuple[int, int]:
    """Return the number of tasks in the pilot, and the answers to buy for each."""
    tasks = max(int(setting.tasks * PILOT_SHARE), MIN_PILOT_TASKS)
    options = PilotOptions.of(setting)
    return min(options.pilot_tasks or tasks, setting.tasks), options.pilot_depth or PILOT_DEPTH


def forecast(setting: RecordedSetting) -> Forecast:
    tasks, depth = _pilot_size(setting)
    offered = np.bincount(setting.offers.task, None, setting.tasks)
    labels = (
        tasks * np.minimum(offered, depth).mean() + (setting.tasks - tasks) * (offered > 0).mean()
    )
    return Forecast(labels=labels, labels_held=labels)


@register("best-workers", options=PilotOptions, forecast=forecast)
def best_workers(net: RecordedNetwork) -> Indices:
    """Rate workers in a pilot, then buy one answer a task from its best worker."""
    recorded = RecordedAnswers(net)
    recorded.buy_pilot(*_pilot_size(net.setting))
    accuracy = recorded.fit(POOLED_ITERATIONS).accuracy
    candidates = recorded.unbought_offers
    candidates = candidates[~np.isin(net.setting.offers.task[candidates], recorded.answers.task)]
    with net.phase("label"):
        recorded.buy(candidates, 1, accuracy[net.setting.offers.worker[candidates]])
    return recorded.aggregate()
