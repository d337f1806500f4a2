"""Self-keyed selection, pacwire's own protocol. It needs no gold, votes or known noise rates.

A worker with symmetric noise η disagrees with any fixed hypothesis of error e at the rate
η + e(1 − 2η) ≥ η. So any hypothesis can serve as an answer key: disagreement with it on fresh
points bounds η from above, however poor it is. The key is the ERM of every label bought so far.

1. Search, in rounds of doubling size, for the worker who disagrees least.
2. Certify a bound u on that worker's rate, on fresh points. If u is too high, go back to step 1.
   The j-th certificate may be wrong with probability δ/(8j(j + 1)).
3. Finish with m(ε, 7δ/8, u) of its labels or, for thresholds, by narrowing a window.

The search gives up once it has cost an eighth of what finishing would. A crowd with no experts
therefore costs little more than one random worker does. Guarantee, with proved sizes: (ε, δ)-PAC.
The guarantee rests only on steps 2 and 3, which use fresh points, so the search may stop any time.
It assumes that the worker seldom meets a point twice, since a repeated answer adds nothing.
"""

import math
from collections import Counter
from itertools import count

import numpy as np
from pydantic import Field

from pacwire.center.assumptions import Assumption
from pacwire.center.crowd.steps.persistence import WorkerLoad, independent_answers
from pacwire.center.crowd.steps.selectors import rank_by_error
from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.learning import Hypothesis, Sample, Thresholds
from pacwire.learning.line import StepFunction
from pacwire.learning.sample import Indices
from pacwire.learning.sizes import upper_limit
from pacwire.protocol import CrowdNetwork, CrowdSetting, Halt
from pacwire.protocol.options import Sizing

FIRST_ROUND_SIZE = 64
SEARCH_SHARE = 1 / 8  # of what finishing would cost
CERTIFICATE_SHARE = 1 / 8  # of δ: a certificate's cost grows only with the root of ln(1/δ)
CAUTION = 0.25  # the probability that the search underestimates a worker's rate
WINDOW_ERROR = 1 / 6
LABELS_BEFORE_GIVING_UP = 2**22  # if no worker seems better than a coin
TESTS_GROWTH = 1.25  # between the sizes of certificate that are compared


class SelfKeyedOptions(Sizing):
    active: bool = Field(
        default=False, description="finish by active learning: narrow a window around the threshold"
    )


class WorkerSearch:
    """Scores workers against the ERM of all earlier labels. `rates` holds cautious estimates."""

    def __init__(self, net: CrowdNetwork) -> None:
        self._net = net
        self._size = FIRST_ROUND_SIZE
        self._samples = list[Sample]()
        self._tests = Counter[int]()
        self._wrong = Counter[int]()
        self._spent = 0
        self.rates: dict[int, float] = {}

    def is_worth_continuing(self) -> bool:
        rate = min(self.rates.values(), default=1)
        if rate >= 0.5 and self._spent > LABELS_BEFORE_GIVING_UP:
            reason = f"After {self._spent:,} labels no worker seems better than chance."
            raise Halt("budget-spent", reason)
        return rate >= 0.5 or self._spent < _search_budget(self._net.setting, rate)

    def find_best_worker(self) -> int:
        """Search while that is worth its cost, and return the worker with the lowest estimate."""
        rng = self._net.rng
        workers = self._net.setting.workers
        if not self._samples:
            self._buy(rng.integers(workers, size=self._size))
        while self.is_worth_continuing():
            candidates = rng.choice(workers, min(workers, self._size // 4), replace=False)
            self.test(self._successive_halving(candidates), self._size // 2)
            self._size *= 2
        return min(self.rates, key=self.rates.__getitem__)

    def test(self, worker: int, tests: int) -> int:
        """Count the worker's disagreements with the key, on this many fresh points."""
        wrong = int(self._disagreements(self._fit_key(), np.array([worker]), tests)[0])
        self._tests[worker] += tests
        self._wrong[worker] += wrong
        self.rates[worker] = upper_limit(self._wrong[worker], self._tests[worker], CAUTION)
        return wrong

    def _successive_halving(self, survivors: Indices) -> int:
        """Return the last worker left, if each round keeps the half who have disagreed least."""
        rounds = math.ceil(math.log2(len(survivors)))
        scores = np.zeros(len(survivors), np.int64)
        key = self._fit_key()
        for _ in range(rounds):
            each = math.ceil(self._size / (rounds * len(survivors)))
            scores = scores + self._disagreements(key, survivors, each)
            kept = rank_by_error(self._net, scores)[: (len(scores) + 1) // 2]
            survivors = survivors[kept]
            scores = scores[kept]
        return int(survivors[0])

    def _fit_key(self) -> Hypothesis:
        self._samples = [Sample.join(self._samples)]
        return self._net.setting.hypotheses.fit(self._samples[0])

    def _disagreements(self, key: Hypothesis, workers: Indices, each: int) -> Indices:
        self._net.require_room(len(workers) * each)
        wrong = self._buy(np.repeat(workers, each)).mistakes_of(key)
        counts: Indices = wrong.reshape(-1, each).sum(axis=1)
        return counts

    def _buy(self, workers: Indices) -> Sample:
        points = self._net.draw(len(workers))
        self._samples.append(Sample(points, self._net.label(workers, points)))
        self._spent += len(workers)
        return self._samples[-1]


def _search_budget(setting: CrowdSetting, rate: float) -> float:
    return min(SEARCH_SHARE * _passive_size(setting, rate), _finish_cost(setting, rate) / 2)


def _cheapest_certificate(setting: CrowdSetting, rate: float, failure: float) -> tuple[int, float]:
    """Return the number of tests that minimises the cost of steps 2 and 3, and that cost."""
    best = (FIRST_ROUND_SIZE, math.inf)
    tests = FIRST_ROUND_SIZE // 2
    while rate < 0.5 and tests < min(best[1], setting.limits.draws):
        total = tests + _finish_cost(setting, upper_limit(round(rate * tests), tests, failure))
        best = (tests, total) if total < best[1] else best
        tests = round(TESTS_GROWTH * tests)
    return best


def _learn(net: CrowdNetwork, worker: int, size: int, window: range | None = None) -> Hypothesis:
    points = net.draw(size, window)
    return net.setting.hypotheses.fit(Sample(points, net.label(worker, points)))


def _narrow(net: CrowdNetwork, worker: int, bound: float) -> Hypothesis:
    """The active finish: each stage finds the threshold within a sixth of the window."""
    stages, size = _stages(net.setting, bound)
    low = 0
    high = net.setting.space.size
    for _ in range(stages):
        h = _learn(net, worker, size, range(low, high))
        assert isinstance(h, StepFunction)
        cut = int(np.clip(h.cuts[0], low, high)) if len(h.cuts) else high
        reach = math.ceil((high - low) * WINDOW_ERROR)
        low = max(low, cut - reach)
        high = min(high, cut + reach)
    return StepFunction(np.array([cut]))


def _stages(setting: CrowdSetting, bound: float) -> tuple[int, int]:
    """Return the number of stages in the active finish, and the labels for each."""
    stages = max(1, math.ceil(math.log(1 / (2 * setting.epsilon), 3)))
    delta = (1 - CERTIFICATE_SHARE) * setting.delta / stages
    return stages, setting.sample_size(WINDOW_ERROR, delta, bound)


def _passive_size(setting: CrowdSetting, bound: float) -> int:
    return setting.sample_size(setting.epsilon, (1 - CERTIFICATE_SHARE) * setting.delta, bound)


def _finish_cost(setting: CrowdSetting, bound: float) -> float:
    if bound >= 0.5:
        return math.inf
    active = SelfKeyedOptions.of(setting).active
    return math.prod(_stages(setting, bound)) if active else _passive_size(setting, bound)


ON_A_LINE = Assumption(
    "with the active finish, the hypotheses are thresholds",
    lambda s: not SelfKeyedOptions.of(s).active or isinstance(s.hypotheses, Thresholds),
    "options.active narrows a window on a line, so it needs a world of thresholds.",
    required=True,
)


SYMMETRIC = Assumption(
    "noise is symmetric, and there is no gang",
    lambda setting: setting.alpha == 1 and not setting.best_by_class,
    "Its guarantee needs symmetric noise and no gang.",
)


def forecast(setting: CrowdSetting) -> Forecast:
    """Assumes that the search finds one of the best, for about one label per worker."""
    rate = setting.best_noise
    failure = CERTIFICATE_SHARE * setting.delta / 2
    _, rest = _cheapest_certificate(setting, rate, failure)
    search_cost = min(setting.workers, _search_budget(setting, setting.mean_noise))
    labels = max(search_cost, _search_budget(setting, rate)) + rest
    rejected = 0
    if SelfKeyedOptions.of(setting).active:
        stages, size = _stages(setting, rate)
        rejected = sum(size * (3**stage - 1) for stage in range(stages))
    return Forecast(
        examples_drawn=labels + rejected,
        examples_rejected=rejected,
        labels=labels,
        examples_held=rest,
        labels_held=rest,
    )


def _busiest_worker(setting: CrowdSetting, rate: float) -> WorkerLoad:
    """In the active finish, repeats are likeliest in the last window, which is the narrowest."""
    if not SelfKeyedOptions.of(setting).active:
        return WorkerLoad(_passive_size(setting, rate), setting.space.size, setting.epsilon)
    stages, size = _stages(setting, rate)
    return WorkerLoad(size, setting.space.size / 3 ** (stages - 1), WINDOW_ERROR)


@register(
    "self-keyed",
    options=SelfKeyedOptions,
    forecast=forecast,
    assumes=[ON_A_LINE, SYMMETRIC, *independent_answers(_busiest_worker)],
)
def self_keyed(net: CrowdNetwork) -> Hypothesis:
    """Find a good worker with no gold and no known rates."""
    setting = net.setting
    search = WorkerSearch(net)
    for attempt in count(1):
        with net.phase("search"):
            worker = search.find_best_worker()
        failure = CERTIFICATE_SHARE * setting.delta / (attempt * (attempt + 1))
        tests, _ = _cheapest_certificate(setting, search.rates[worker], failure)
        with net.phase("certify"):
            wrong = search.test(worker, tests)
        bound = upper_limit(wrong, tests, failure)
        _, cost_if_certified_again = _cheapest_certificate(setting, wrong / tests, failure / 2)
        bound_will_do = _finish_cost(setting, bound) <= cost_if_certified_again < math.inf
        if not search.is_worth_continuing() and bound_will_do:
            break
    net.report(selected=[worker], noise_bound=bound)
    with net.phase("learn"):
        if SelfKeyedOptions.of(setting).active:
            return _narrow(net, worker, bound)
        return _learn(net, worker, _passive_size(setting, bound))
