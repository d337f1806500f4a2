"""Common practice: `options.redundancy` random workers label each row, and the majority decides.

It takes the rows in a random order and refits as it goes, until every row is labelled or the budget
runs out. With no budget it costs exactly redundancy × rows labels.
"""

import math
from typing import cast

import numpy as np

from pacwire.center.forecast import Forecast
from pacwire.center.labelling.fixed_redundancy import Redundancy
from pacwire.center.labelling.steps.answer_store import (
    AnswerStore,
    budget_spent,
    task_limit_reached,
)
from pacwire.center.registry import register
from pacwire.learning import Hypothesis, Sample
from pacwire.learning.sample import Indices, Labels
from pacwire.protocol import CrowdNetwork, PoolSetting
from pacwire.protocol.crowds.options import TaskLimit

MIN_BATCH_SIZE = 30
BATCH_GROWTH = 0.2  # a batch is this share of the rows labelled so far


class RepeatedLabelsOptions(Redundancy, TaskLimit):
    pass


def votes_per_row(setting: PoolSetting) -> int:
    return min(Redundancy.of(setting).redundancy, setting.workers)


def rows_within_task_limit(setting: PoolSetting) -> int:
    limit = TaskLimit.of(setting).task_limit or math.inf
    return int(min(setting.rows, limit * setting.workers / votes_per_row(setting)))


def take_majority(net: CrowdNetwork, votes: Indices) -> Labels:
    """Return the commonest class in each row of votes. Ties are broken at random."""
    tally = net.rng.random((len(votes), net.setting.classes))
    np.add.at(tally, (np.arange(len(votes))[:, None], votes), 1)
    return net.setting.labels.cast(tally.argmax(axis=1))


def assign_workers(net: CrowdNetwork, rows: int, votes: int) -> Indices:
    """Return distinct workers for each row. They take turns, in a new order on each cycle."""
    workers = net.setting.workers
    if TaskLimit.of(net.setting).task_limit:  # one order, so that the load is exactly even
        return np.resize(net.rng.permutation(workers), (rows, votes))
    rows_per_cycle = workers // votes
    cycles = [
        net.rng.permutation(workers)[: rows_per_cycle * votes]
        for _ in range(0, rows, rows_per_cycle)
    ]
    return np.concatenate(cycles).reshape(-1, votes)[:rows]


def forecast(setting: PoolSetting) -> Forecast:
    labels = rows_within_task_limit(setting) * votes_per_row(setting)
    labels = min(labels, setting.options.budget or labels)
    return Forecast(labels=labels, labels_held=labels)


@register("repeated-labels", options=RepeatedLabelsOptions, forecast=forecast, baseline=True)
def repeated_labels(net: CrowdNetwork) -> Hypothesis:
    """A few random workers vote on every row."""
    setting = cast(PoolSetting, net.setting)
    votes = votes_per_row(setting)
    allowed = rows_within_task_limit(setting)
    affordable = int(min(allowed, net.labels_left / votes))
    if not affordable:
        raise budget_spent(net, None)
    rows = net.rng.permutation(setting.rows)[:affordable]
    workers = assign_workers(net, len(rows), votes)
    store = AnswerStore(net)
    labels = setting.labels.cast(np.zeros(0))
    while (done := len(labels)) < len(rows):
        batch = slice(done, done + max(MIN_BATCH_SIZE, round(BATCH_GROWTH * done)))
        with net.phase("vote"):
            answers = store.buy(workers[batch].ravel(), np.repeat(rows[batch], votes))
        labels = np.append(labels, take_majority(net, answers.label.reshape(-1, votes)))
        model = setting.hypotheses.fit(Sample(rows[: len(labels)], labels))
        net.checkpoint(model)
    if affordable < allowed:
        raise budget_spent(net, model)
    if allowed < setting.rows:
        raise task_limit_reached(model)
    return model
