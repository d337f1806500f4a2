"""The three-step algorithm of Heinecke and Reyzin (2019), with the naive selector.

1. Vote on T points, so that with probability 1 − δ/3 all their labels are right.
2. Test every worker on them, and take the best K. Their rate is within Δ of the best K's.
3. Learn from those workers alone.

It assumes the crowd's mean and best noise rates are known. Guarantee, with proved sizes:
(ε, δ)-PAC. Cost: nT labels for steps 1 and 2, since a vote is reused as that worker's test, and
m(ε, δ/3, η* + Δ) for step 3.
"""

import math

import numpy as np

from pacwire.center.crowd.votes import accuracy, majority, vote_size, voters
from pacwire.center.forecast import Forecast
from pacwire.learning import Hypothesis, Sample
from pacwire.protocol import CrowdNetwork, CrowdSetting


def three_step(net: CrowdNetwork) -> Hypothesis:
    setting = net.setting
    tests, m = _sizes(setting)
    answers = np.zeros((tests, setting.workers), np.bool_)
    held = np.zeros_like(answers)

    with net.phase("gold"):
        asked = voters(net, tests, vote_size(tests, setting.delta / 3, accuracy(setting)))
        points = net.draw(tests)
        votes = net.label(asked, points[:, None])
        np.put_along_axis(answers, asked, votes, axis=1)
        np.put_along_axis(held, asked, True, axis=1)

    with net.phase("select"):
        point, worker = np.nonzero(~held)
        answers[point, worker] = net.label(worker, points[point])
        mistakes = (answers != majority(votes)[:, None]).sum(axis=0)
        best = np.lexsort((net.rng.random(setting.workers), mistakes))[: setting.options.top]
        net.report(selected=best)

    with net.phase("learn"):
        points = net.draw(m)
        labels = net.label(net.rng.permutation(np.resize(best, m)), points)
    return setting.hypotheses.fit(Sample(points, labels))


def _sizes(setting: CrowdSetting) -> tuple[int, int]:
    delta, slack = setting.delta / 3, (0.5 - setting.best_noise) / 2
    tests = math.ceil(2 * math.log(setting.workers / delta) / slack**2)
    return tests, setting.sample_size(setting.epsilon, delta, setting.best_noise + slack)


def forecast(setting: CrowdSetting) -> Forecast:
    tests, m = _sizes(setting)
    selection = setting.workers * tests
    return Forecast(
        examples_drawn=tests + m, labels=selection + m, examples_held=m, labels_held=selection + m
    )
