"""Self-keyed selection, our own protocol for noisy crowds. It needs no gold, votes or known rates.

A worker with symmetric noise η disagrees with any fixed hypothesis of error e at the rate
η + e(1 − 2η) ≥ η. So disagreement with a key, on fresh points, bounds η from above, however poor
the key is. The key is the ERM of every label bought so far.

1. Search, in rounds of doubling size, for the worker who disagrees least.
2. Certify a bound u on that worker's rate, on fresh points. If it disappoints, go back to step 1.
   Look j may be wrong with probability δ/(8j(j + 1)).
3. Finish with m(ε, 7δ/8, u) of its labels or, for thresholds, by narrowing a window.

The search gives up once it has cost an eighth of what finishing would. A crowd with no experts
therefore costs little more than one random worker does. Guarantee, with proved sizes: (ε, δ)-PAC.
It rests on steps 2 and 3 alone, which use fresh points, so the search may stop when it likes.
It assumes that the worker seldom meets a point twice, since a repeated answer adds nothing.
"""

import math
from collections import Counter
from itertools import count

import numpy as np
from pydantic import Field

from pacwire.center.assumptions import Assumption
from pacwire.center.crowd.steps.persistence import Load, fresh_answers
from pacwire.center.crowd.steps.selectors import best_first
from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.learning import Hypothesis, Sample, Thresholds
from pacwire.learning.line import Steps
from pacwire.learning.sample import Indices
from pacwire.learning.sizes import upper_limit
from pacwire.protocol import CrowdNetwork, CrowdSetting, Halt
from pacwire.protocol.options import Sizing

FIRST_ROUND = 64
SEARCH_SHARE = 1 / 8
CERTIFICATE_SHARE = 1 / 8  # of δ: a certificate's cost grows only with the root of ln(1/δ)
CAUTION = 0.25  # the search plans for a rate that is too hopeful this often
WINDOW_ERROR = 1 / 6
HOPELESS = 2**22  # labels, after which a crowd that looks like coin flips is given up


class SelfKeyed(Sizing):
    active: bool = Field(default=False, description="finish by narrowing a window")


class Search:
    """Scores workers against the ERM of all earlier labels. `guesses` are cautious rates."""

    def __init__(self, net: CrowdNetwork) -> None:
        self._net = net
        self._size = FIRST_ROUND
        self._samples = list[Sample]()
        self._tests = Counter[int]()
        self._wrong = Counter[int]()
        self._spent = 0
        self.guesses: dict[int, float] = {}

    def is_patient(self) -> bool:
        rate = min(self.guesses.values(), default=1)
        if rate >= 0.5 and self._spent > HOPELESS:
            reason = f"After {self._spent:,} labels no worker seems better than chance."
            raise Halt("budget-spent", reason)
        return rate >= 0.5 or self._spent < _patience(self._net.setting, rate)

    def until_out_of_patience(self) -> int:
        """The most promising worker."""
        rng = self._net.rng
        workers = self._net.setting.workers
        if not self._samples:
            self._buy(rng.integers(workers, size=self._size))
        while self.is_patient():
            entrants = rng.choice(workers, min(workers, self._size // 4), replace=False)
            self.test(self._champion(entrants), self._size // 2)
            self._size *= 2
        return min(self.guesses, key=self.guesses.__getitem__)

    def test(self, worker: int, tests: int) -> int:
        """The worker's disagreements with the key, on this many fresh points."""
        wrong = int(self._disagreements(self._key(), np.array([worker]), tests)[0])
        self._tests[worker] += tests
        self._wrong[worker] += wrong
        self.guesses[worker] = upper_limit(self._wrong[worker], self._tests[worker], CAUTION)
        return wrong

    def _champion(self, survivors: Indices) -> int:
        """Sequential halving: each round keeps the half with the fewest disagreements so far."""
        rounds = math.ceil(math.log2(len(survivors)))
        scores = np.zeros(len(survivors), np.int64)
        key = self._key()
        for _ in range(rounds):
            each = math.ceil(self._size / (rounds * len(survivors)))
            scores = scores + self._disagreements(key, survivors, each)
            kept = best_first(self._net, scores)[: (len(scores) + 1) // 2]
            survivors = survivors[kept]
            scores = scores[kept]
        return int(survivors[0])

    def _key(self) -> Hypothesis:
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


def _patience(setting: CrowdSetting, rate: float) -> float:
    return min(SEARCH_SHARE * _passive_size(setting, rate), _finish_cost(setting, rate) / 2)


def _cheapest_certificate(setting: CrowdSetting, rate: float, failure: float) -> tuple[int, float]:
    """The tests that make certificate and finish cheapest if `rate` is right, and that cost."""
    best = (FIRST_ROUND, math.inf)
    tests = FIRST_ROUND // 2
    while rate < 0.5 and tests < min(best[1], setting.limits.draws):
        total = tests + _finish_cost(setting, upper_limit(round(rate * tests), tests, failure))
        best = (tests, total) if total < best[1] else best
        tests = round(1.25 * tests)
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
        assert isinstance(h, Steps)
        cut = int(np.clip(h.cuts[0], low, high)) if len(h.cuts) else high
        reach = math.ceil((high - low) * WINDOW_ERROR)
        low = max(low, cut - reach)
        high = min(high, cut + reach)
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
    active = SelfKeyed.of(setting).active
    return math.prod(_stages(setting, bound)) if active else _passive_size(setting, bound)


ON_A_LINE = Assumption(
    "the active finish meets thresholds",
    lambda s: not SelfKeyed.of(s).active or isinstance(s.hypotheses, Thresholds),
    "options.active narrows a window on a line, so it needs a world of thresholds.",
    required=True,
)


SYMMETRIC = Assumption(
    "noise is symmetric, and there is no gang",
    lambda setting: setting.alpha == 1 and not setting.best_by_class,
    "Its guarantee needs symmetric noise and no gang.",
)


def forecast(setting: CrowdSetting) -> Forecast:
    """If the search finds one of the best workers, at about one label for each in the crowd."""
    rate = setting.best_noise
    failure = CERTIFICATE_SHARE * setting.delta / 2
    _, rest = _cheapest_certificate(setting, rate, failure)
    looking = min(setting.workers, _patience(setting, setting.mean_noise))
    labels = max(looking, _patience(setting, rate)) + rest
    rejected = 0
    if SelfKeyed.of(setting).active:
        stages, size = _stages(setting, rate)
        rejected = sum(size * (3**stage - 1) for stage in range(stages))
    return Forecast(
        examples_drawn=labels + rejected,
        examples_rejected=rejected,
        labels=labels,
        examples_held=rest,
        labels_held=rest,
    )


def _load(setting: CrowdSetting, rate: float) -> Load:
    """The active finish is most crowded in its last window."""
    if not SelfKeyed.of(setting).active:
        return Load(_passive_size(setting, rate), setting.space.size, setting.epsilon)
    stages, size = _stages(setting, rate)
    return Load(size, setting.space.size / 3 ** (stages - 1), WINDOW_ERROR)


@register(
    "self-keyed",
    options=SelfKeyed,
    forecast=forecast,
    assumes=[ON_A_LINE, SYMMETRIC, *fresh_answers(_load)],
)
def self_keyed(net: CrowdNetwork) -> Hypothesis:
    """Find a good worker with no gold and no known rates."""
    setting = net.setting
    search = Search(net)
    for look in count(1):
        with net.phase("search"):
            worker = search.until_out_of_patience()
        failure = CERTIFICATE_SHARE * setting.delta / (look * (look + 1))
        tests, _ = _cheapest_certificate(setting, search.guesses[worker], failure)
        with net.phase("certify"):
            bound = upper_limit(wrong := search.test(worker, tests), tests, failure)
        _, after_another_look = _cheapest_certificate(setting, wrong / tests, failure / 2)
        if (
            not search.is_patient()
            and _finish_cost(setting, bound) <= after_another_look < math.inf
        ):
            break
    net.report(selected=[worker], noise_bound=bound)
    with net.phase("learn"):
        if SelfKeyed.of(setting).active:
            return _narrow(net, worker, bound)
        return _learn(net, worker, _passive_size(setting, bound))
