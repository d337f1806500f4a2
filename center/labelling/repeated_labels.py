"""Common practice: `options.redundancy` random workers label each row, and the majority decides.

It takes the rows in a random order, and refits as it goes, until the pool or the budget runs out.
Cost: exactly redundancy × rows labels.
"""

import math

import numpy as np

from pacwire.center.crowd.steps.selectors import TaskLimit
from pacwire.center.forecast import Forecast
from pacwire.center.labelling.fixed_redundancy import Redundancy
from pacwire.center.labelling.steps.spending import out_of_labels, out_of_workers, pool_of
from pacwire.center.registry import register
from pacwire.learning import Hypothesis, Sample
from pacwire.learning.sample import Indices, Labels
from pacwire.protocol import CrowdNetwork, PoolSetting

FIRST_ROWS = 30
GROWTH = 0.2


class Repeating(Redundancy, TaskLimit):
    pass


def votes_of(setting: PoolSetting) -> int:
    return min(Repeating.of(setting).redundancy, setting.workers)


def rows_within_task_limit(setting: PoolSetting) -> int:
    limit = Repeating.of(setting).task_limit or math.inf
    return int(min(setting.rows, limit * setting.workers / votes_of(setting)))


def majority(net: CrowdNetwork, answers: Labels) -> Labels:
    """A tie is settled by lot."""
    tally = net.rng.random((len(answers), net.setting.classes))
    np.add.at(tally, (np.arange(len(answers))[:, None], answers.astype(np.int64)), 1)
    return net.setting.labels.cast(tally.argmax(axis=1))


def turns(net: CrowdNetwork, rows: int) -> Indices:
    """Distinct workers for each row. They take turns, in a new random order each time round."""
    workers = net.setting.workers
    votes = votes_of(pool_of(net))
    if Repeating.of(net.setting).task_limit:  # one order, so that the load is exactly even
        return np.resize(net.rng.permutation(workers), (rows, votes))
    rows_each_time = workers // votes
    orders = [
        net.rng.permutation(workers)[: rows_each_time * votes]
        for _ in range(0, rows, rows_each_time)
    ]
    return np.concatenate(orders).reshape(-1, votes)[:rows]


def forecast(setting: PoolSetting) -> Forecast:
    labels = rows_within_task_limit(setting) * votes_of(setting)
    labels = min(labels, setting.options.budget or labels)
    return Forecast(labels=labels, labels_held=labels / 2)


@register("repeated-labels", options=Repeating, forecast=forecast, baseline=True)
def repeated_labels(net: CrowdNetwork) -> Hypothesis:
    """A few random workers vote on every row."""
    setting = pool_of(net)
    wanted = rows_within_task_limit(setting)
    affordable = int(min(wanted, net.labels_left / votes_of(setting)))
    if not affordable:
        raise out_of_labels(None)
    rows = net.rng.permutation(setting.rows)[:affordable]
    workers = turns(net, len(rows))
    labels = setting.labels.cast(np.zeros(0))
    while (done := len(labels)) < len(rows):
        batch = slice(done, done + max(FIRST_ROWS, round(GROWTH * done)))
        with net.phase("vote"):
            labels = np.append(labels, majority(net, net.label(workers[batch], rows[batch, None])))
        model = setting.hypotheses.fit(Sample(rows[: len(labels)], labels))
        net.checkpoint(model)
    if affordable < setting.rows:
        raise out_of_labels(model) if affordable < wanted else out_of_workers(model)
    return model
