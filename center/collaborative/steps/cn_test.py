"""CN-TEST: how a player decides from noisy labels whether a hypothesis is accurate enough.

The player counts the hypothesis's mistakes on fresh, private examples, and broadcasts one bit. At
level α, a test must accept with probability at most α if the true error is ε or more, and reject
with probability at most α if it is ε/2 or less. The thesis's TEST is the case without noise.

A hypothesis of error ε disagrees with a noisy label with probability η + `gap`. For two classes
the gap is (1 − 2η)ε. `options.test` chooses among four tests:

    sequential  Wald's test, which stops as soon as the evidence is clear
    exact       the smallest fixed size that is valid, from binomial tails
    safe        a fixed size that is valid by Chernoff's bound
    printed     the fixed size in Heinecke (2020, Lemma 29), which is too small under noise
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from pydantic import Field

from pacwire.center.assumptions import Assumption
from pacwire.center.collaborative.steps.mixture import Mixture
from pacwire.learning import Hypothesis
from pacwire.learning.sizes import least
from pacwire.protocol import Exam, Network, Player, Replies, Setting, Shared, message
from pacwire.protocol.options import PositiveCount, Sizing

CHERNOFF_CONSTANT = 32  # 2/(1/4)², for a threshold that is a quarter below ε
ROUNDING = 1e-9  # so that a count exactly at the threshold passes
FIRST_SCAN = 2**12  # how many sizes `exact_size` checks at once
LARGEST_SCAN = 2**20


class CNTestOptions(Sizing):
    test: Literal["sequential", "exact", "safe", "printed"] = Field(
        default="sequential",
        description="Wald's test, or one of a fixed size; printed is valid only without noise",
    )


class PassOptions(CNTestOptions):
    max_passes: PositiveCount = Field(
        default=20, description="the most passes or doublings; players still left are unassigned"
    )


VALID_TEST = Assumption(
    "with options.test = printed, labels have no noise",
    lambda setting: CNTestOptions.of(setting).test != "printed" or not setting.worst_noise,
    "The printed CN-TEST is too small under noise, and can accept a bad classifier.",
)


@message
class Verdict:
    passed: bool


@message
class CNTest:
    """The request to test a hypothesis. A player that accepts it keeps it as its final model.

    For another test, subclass this with `@message` and override `accepts`.
    """

    mixture: Shared[Mixture]
    h: Shared[Hypothesis]

    def answer(self, me: Player) -> Verdict:
        """Test at level δ′/|N|, so that all the tests of a pass are right with chance 1 − δ′."""
        mixture = me.read(self.mixture)
        h = me.read(self.h)
        accepted = self.accepts(me, h, me.setting.epsilon, mixture.delta / len(mixture.weights))
        me.keep(h, accepted=accepted)
        return Verdict(accepted)

    def accepts(self, me: Player, h: Hypothesis, epsilon: float, alpha: float) -> bool:
        """Tell an error of ε/2 from one of ε, and be wrong with probability at most `alpha`."""
        return passes_test(me, h, epsilon, alpha)


def cn_test(
    net: Network, mixture: Shared[Mixture], h: Shared[Hypothesis], test: type[CNTest] = CNTest
) -> Replies[Verdict]:
    """Have every player in a mixture test a hypothesis, and keep it if it passes.

    This takes one round and one bit from each player, charged to the phase `test`.

    Args:
        net: The center's network.
        mixture: A handle to the players who test. Their tests share its `delta` equally.
        h: A handle to the hypothesis, which is tested against the scenario's ε.
        test: `CNTest`, which follows `options.test`, or a subclass with a test of your own.

    Returns:
        Each player's reply, whose `passed` says whether it accepted the hypothesis.

    Example:
        >>> from pacwire.center.steps import cn_test, first_pass, learn_mixture
        >>> def one_pass(net):
        ...     everybody = net.share(first_pass)
        ...     verdicts = cn_test(net, everybody, learn_mixture(net, everybody))
        ...     net.report(accepted=sum(verdict.passed for verdict in verdicts.values()))
        >>> pacwire.run("blocks", protocols=one_pass, backend="inprocess").results[0].details
        {'accepted': 62}
    """
    with net.phase("test"):
        return net.broadcast(test(mixture, h), to=net.read(mixture).players)


def passes_test(
    me: Player, h: Hypothesis, epsilon: float, alpha: float, form: str | None = None
) -> bool:
    """Run one player's test at level `alpha`, in this `form` or else that of `options.test`."""
    form = form or CNTestOptions.of(me.setting).test
    exam = me.examine(h)
    gap = me.setting.labels.signal(me.eta) * epsilon
    if form == "sequential":
        return sequential_test(exam, gap, me.eta, alpha)
    exam.draw(FIXED_SIZES[form](gap, me.eta, alpha))
    return bool(exam.mistakes <= mistakes_allowed(exam.draws, gap, me.eta))


def sequential_test(exam: Exam, gap: float, eta: float, alpha: float) -> bool:
    """Wald's (1945) sequential probability ratio test of error ε/2 against error ε."""
    half = gap / 2
    rise_for_mistake = math.log1p(half / (eta + half))
    fall_for_correct = math.log1p(half / (1 - eta - gap))
    bound = math.log(1 / alpha)
    log_ratio = 0.0
    while -bound < log_ratio < bound:
        # Draw in one go as many examples as cannot cross either bound before the last of them.
        draws_to_accept = math.ceil((bound + log_ratio) / fall_for_correct)
        mistakes_to_reject = math.ceil((bound - log_ratio) / rise_for_mistake)
        exam.draw(draws_to_accept, stop_after=mistakes_to_reject)
        correct = exam.draws - exam.mistakes
        log_ratio = exam.mistakes * rise_for_mistake - correct * fall_for_correct
    return log_ratio < 0


def mistakes_allowed(size: Any, gap: float, eta: float) -> Any:
    """The threshold of a fixed-size test: the mean number of mistakes at an error of 3ε/4."""
    return np.floor(size * (eta + 3 * gap / 4) + ROUNDING)


def printed_size(gap: float, eta: float, alpha: float) -> int:
    return math.ceil(CHERNOFF_CONSTANT * math.log(1 / alpha) / gap)


def safe_size(gap: float, eta: float, alpha: float) -> int:
    """The printed size times (η + gap)/gap, which accounts for the variance of the noise."""
    return math.ceil(CHERNOFF_CONSTANT * (eta + gap) * math.log(1 / alpha) / gap**2)


@lru_cache(maxsize=1024)
def exact_size(gap: float, eta: float, alpha: float) -> int:
    """The smallest size at which both kinds of wrong verdict have probability at most `alpha`.

    A larger size is not always valid too, because the threshold is rounded. So this scans upwards.
    It starts where the most powerful test of any kind first becomes valid, which bisection finds.
    """
    from scipy.stats import binom

    good = eta + gap / 2
    bad = eta + gap

    def neyman_pearson_is_valid(size: int) -> bool:
        cut = binom.ppf(alpha, size, bad)
        accept_at_cut = (alpha - binom.cdf(cut - 1, size, bad)) / binom.pmf(cut, size, bad)
        rejected = binom.sf(cut, size, good) + (1 - accept_at_cut) * binom.pmf(cut, size, good)
        return bool(rejected <= alpha)

    start = least(neyman_pearson_is_valid)
    count = FIRST_SCAN
    while True:
        sizes = np.arange(start, start + count)
        allowed = mistakes_allowed(sizes, gap, eta)
        # Among sizes with one threshold, the largest accepts least and the smallest rejects least.
        thresholds, first, group = np.unique(allowed, return_index=True, return_inverse=True)
        last = np.append(first[1:], count) - 1
        possible = binom.cdf(thresholds, sizes[last], bad) <= alpha
        possible &= binom.sf(thresholds, sizes[first], good) <= alpha
        sizes = sizes[possible[group]]
        allowed = allowed[possible[group]]
        valid = np.maximum(binom.cdf(allowed, sizes, bad), binom.sf(allowed, sizes, good)) <= alpha
        if valid.any():
            return int(sizes[valid][0])
        start += count
        count = min(2 * count, LARGEST_SCAN)


FIXED_SIZES: dict[str, Callable[[float, float, float], int]] = {
    "exact": exact_size,
    "safe": safe_size,
    "printed": printed_size,
}


def forecast_tests(
    setting: Setting, epsilon: float, alpha: float, form: str | None = None
) -> float:
    """About how many examples the players draw when each of them runs one test."""
    form = form or CNTestOptions.of(setting).test
    rates, counts = np.unique(setting.noise, return_counts=True)
    return sum(
        count * _forecast_test(form, setting.labels.signal(eta) * epsilon, eta, alpha)
        for eta, count in zip(rates.tolist(), counts.tolist(), strict=True)
    )


def _forecast_test(form: str, gap: float, eta: float, alpha: float) -> float:
    if form != "sequential":
        return (printed_size if form == "printed" else safe_size)(gap, eta, alpha)
    # At error ε/2, Wald's mean is ln(1/α) over the KL divergence. This is its second-order form.
    rate = eta + 2 * gap / 3
    return 8 * rate * (1 - rate) * math.log(1 / alpha) / gap**2
