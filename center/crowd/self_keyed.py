"""Self-keyed selection, our own protocol for noisy crowds. It needs no gold, votes or known rates.

A worker with symmetric noise η disagrees with any fixed hypothesis of error e at the rate
η + e(1 − 2η) ≥ η. So disagreement with a key, on fresh points, bounds η from above, however poor
the key is. The key is the ERM of every label bought so far.

1. Search, in rounds of doubling size, for the worker who disagrees least.
2. Certify a bound u on that worker's rate.
3. Finish with m(ε, 7δ/8, u) of its labels or, for thresholds, by narrowing a window.

The search gives up once it has cost an eighth of what finishing would. A crowd with no experts
therefore costs little more than one random worker does. Guarantee, with proved sizes: (ε, δ)-PAC.
It rests on steps 2 and 3 alone, which use fresh points, so the search may stop when it likes.
"""

import math
from itertools import count

import numpy as np

from pacwire.center.forecast import Forecast
from pacwire.learning import Hypothesis, Sample
from pacwire.learning.sample import Indices
from pacwire.learning.sizes import upper_limit
from pacwire.protocol import CrowdNetwork, CrowdSetting, Halt

FIRST_ROUND = 64
SEARCH_SHARE = 1 / 8
CERTIFICATE_SHARE = 1 / 8  # of δ: a certificate's cost grows only with the root of ln(1/δ)
CAUTION = 0.25  # the search plans for a rate that is too hopeful this often
WINDOW_ERROR = 1 / 6
HOPELESS = 2**20  # labels in one step, after which a worker at chance is given up


def self_keyed(net: CrowdNetwork) -> Hypothesis:
    key = Key(net)
    with net.phase("search"):
        worker, rate = _search(net, key)
    with net.phase("certify"):
        bound = _certify(net, key, worker, rate)
    net.report(selected=[worker], noise_bound=bound)
    with net.phase("learn"):
        if net.setting.options.active:
            return _narrow(net, worker, bound)
        return _learn(net, worker, _passive_size(net.setting, bound))


class Key:
    """Scores workers against the ERM of all earlier labels."""

    def __init__(self, net: CrowdNetwork) -> None:
        self._net, self._samples, self.spent = net, list[Sample](), 0

    def refit(self) -> None:
        self._samples = [Sample.join(self._samples)]
        self._h = self._net.setting.hypotheses.fit(self._samples[0])

    def buy(self, workers: Indices) -> Sample:
        points = self._net.draw(len(workers))
        self._samples.append(Sample(points, self._net.label(workers, points)))
        self.spent += len(workers)
        return self._samples[-1]

    def disagreements(self, workers: Indices, each: int) -> Indices:
        self._net.require_room(len(workers) * each)
        wrong = self.buy(np.repeat(workers, each)).mistakes_of(self._h)
        counts: Indices = wrong.reshape(-1, each).sum(axis=1)
        return counts


def _search(net: CrowdNetwork, key: Key) -> tuple[int, float]:
    """The most promising worker, and a cautious guess at its rate."""
    setting, best, rate, size = net.setting, 0, 1.0, FIRST_ROUND
    key.buy(net.rng.integers(setting.workers, size=size))
    while rate >= 0.5 or key.spent < _patience(setting, rate):
        key.refit()
        entrants = net.rng.choice(setting.workers, min(setting.workers, size // 4), replace=False)
        champion = _tournament(net, key, entrants, size)
        guess = upper_limit(int(key.disagreements(champion, size // 2)[0]), size // 2, CAUTION)
        if guess < rate:
            best, rate = int(champion[0]), guess
        if rate >= 0.5 and size > HOPELESS:
            raise _no_better_than_chance(key)
        size *= 2
    return best, rate


def _tournament(net: CrowdNetwork, key: Key, survivors: Indices, labels: int) -> Indices:
    """Sequential halving: each round keeps the half with the fewest disagreements so far."""
    rounds, scores = math.ceil(math.log2(len(survivors))), np.zeros(len(survivors), np.int64)
    for _ in range(rounds):
        scores = scores + key.disagreements(survivors, -(-labels // (rounds * len(survivors))))
        kept = np.lexsort((net.rng.random(len(scores)), scores))[: (len(scores) + 1) // 2]
        survivors, scores = survivors[kept], scores[kept]
    return survivors


def _patience(setting: CrowdSetting, rate: float) -> float:
    return min(SEARCH_SHARE * _passive_size(setting, rate), _finish_cost(setting, rate) / 2)


def _certify(net: CrowdNetwork, key: Key, worker: int, rate: float) -> float:
    """Test until more tests would cost more than the tighter bound could save.

    Look j may be wrong with probability 1/(j(j + 1)) of the certificate's share of δ.
    """
    setting, tests, wrong = net.setting, 0, 0
    for look in count(1):
        failure = CERTIFICATE_SHARE * setting.delta / (look * (look + 1))
        more = _best_tests(setting, rate, failure, max(2 * tests, FIRST_ROUND // 2)) - tests
        key.refit()
        tests, wrong = tests + more, wrong + int(key.disagreements(np.array([worker]), more)[0])
        rate, bound = wrong / tests, upper_limit(wrong, tests, failure)
        doubled = upper_limit(2 * wrong, 2 * tests, failure / 3)
        if bound < 0.5 and _finish_cost(setting, bound) <= tests + _finish_cost(setting, doubled):
            break
        if bound >= 0.5 and tests > HOPELESS:
            raise _no_better_than_chance(key)
    return bound


def _best_tests(setting: CrowdSetting, rate: float, failure: float, fewest: int) -> int:
    """The number of tests that makes tests and finish cheapest, if `rate` is right."""

    def total(tests: int) -> float:
        return tests + _finish_cost(setting, upper_limit(round(rate * tests), tests, failure))

    # A guess near ½ would ask for a vast test, so one look is capped.
    most = max(fewest, _finish_cost(setting, 0.25))
    return min(
        (round(fewest * 1.25**i) for i in range(1 + int(math.log(most / fewest, 1.25)))), key=total
    )


def _learn(net: CrowdNetwork, worker: int, size: int, window: range | None = None) -> Hypothesis:
    points = net.draw(size, window)
    return net.setting.hypotheses.fit(Sample(points, net.label(worker, points)))


def _narrow(net: CrowdNetwork, worker: int, bound: float) -> Hypothesis:
    """The active finish: each stage finds the threshold within a sixth of the window."""
    from pacwire.learning.line import Steps

    stages, size = _stages(net.setting, bound)
    low, high = 0, net.setting.space.size
    for _ in range(stages):
        h = _learn(net, worker, size, range(low, high))
        assert isinstance(h, Steps)
        cut = int(np.clip(h.cuts[0], low, high)) if len(h.cuts) else high
        reach = math.ceil((high - low) * WINDOW_ERROR)
        low, high = max(low, cut - reach), min(high, cut + reach)
    return Steps(np.array([cut]))


def _stages(setting: CrowdSetting, bound: float) -> tuple[int, int]:
    stages = max(1, math.ceil(math.log(1 / (2 * setting.epsilon), 3)))
    delta = (1 - CERTIFICATE_SHARE) * setting.delta / stages
    return stages, setting.sample_size(WINDOW_ERROR, delta, bound)


def _passive_size(setting: CrowdSetting, bound: float) -> int:
    return setting.sample_size(setting.epsilon, (1 - CERTIFICATE_SHARE) * setting.delta, bound)


def _finish_cost(setting: CrowdSetting, bound: float) -> float:
    if bound >= 0.5:
        return math.inf
    active = setting.options.active
    return math.prod(_stages(setting, bound)) if active else _passive_size(setting, bound)


def _no_better_than_chance(key: Key) -> Halt:
    return Halt(
        "budget-spent",
        f"After {key.spent:,} labels no worker could be shown to do better than chance.",
    )


def check_setting(setting: CrowdSetting) -> list[str]:
    covered = setting.alpha == 1 and not setting.best_by_class
    return [] if covered else ["Its guarantee needs symmetric noise and no gang."]


def forecast(setting: CrowdSetting) -> Forecast:
    """If the search finds one of the best workers, at about one label for each in the crowd."""
    rate, failure = setting.best_noise, CERTIFICATE_SHARE * setting.delta / 2
    tests = _best_tests(setting, rate, failure, FIRST_ROUND // 2)
    finish = _finish_cost(
        setting, min(upper_limit(round(rate * tests), tests, failure), (rate + 0.5) / 2)
    )
    looking = min(setting.workers, _patience(setting, setting.mean_noise))
    labels = max(looking, _patience(setting, rate)) + tests + finish
    return Forecast(examples_drawn=labels, labels=labels, examples_held=finish, labels_held=finish)
