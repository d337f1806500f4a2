"""TEST and CN-TEST (Heinecke 2020, chapter 4). TEST is the case η = 0.

The contract at level α: accept with probability at most α if the clean error is ε or more, and
reject with probability at most α if it is ε/2 or less. The thesis's size for CN-TEST leaves out the
variance of the noise and breaks that contract, so `printed` is here only to show it.

A classifier of error ε misses a noisy label with probability η + `gap`. For two classes the gap
is (1 − 2η)ε.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from pydantic import Field

from pacwire.center.assumptions import Assumption
from pacwire.learning.sample import Hypothesis
from pacwire.learning.sizes import least
from pacwire.protocol import Exam, Player, Setting, message
from pacwire.protocol.options import PositiveCount, Sizing

SCAN_BLOCK = 2**12


class Testing(Sizing):
    test: Literal["sequential", "exact", "safe", "printed"] = Field(
        default="sequential", description="Wald's test, or a fixed size; printed is unsound"
    )


class Retrying(Testing):
    max_passes: PositiveCount = Field(
        default=20, description="passes or doublings, after which players are unassigned"
    )


SOUND_TEST = Assumption(
    "the printed test meets no noise",
    lambda setting: Testing.of(setting).test != "printed" or not setting.worst_noise,
    "The printed CN-TEST is too small under noise, and can accept a bad classifier.",
)


@message
class Verdict:
    passed: bool


def passes(me: Player, h: Hypothesis, epsilon: float, alpha: float) -> bool:
    """Test `h` on fresh private examples, in the form that `options.test` names."""
    form = Testing.of(me.setting).test
    exam = me.examine(h)
    gap = me.setting.labels.signal(me.eta) * epsilon
    if form == "sequential":
        return sequential_test(exam, gap, me.eta, alpha)
    exam.draw(FIXED_SIZES[form](gap, me.eta, alpha))
    return bool(exam.mistakes <= mistakes_allowed(exam.draws, gap, me.eta))


def sequential_test(exam: Exam, gap: float, eta: float, alpha: float) -> bool:
    """Wald's (1945) probability ratio test of error ε/2 against ε."""
    up, down = _steps(gap, eta)
    bound = math.log(1 / alpha)
    score = 0.0
    while -bound < score < bound:
        # Neither bound can be crossed in fewer draws, or with fewer mistakes, than these.
        exam.draw(math.ceil((bound + score) / down), stop_after=math.ceil((bound - score) / up))
        score = exam.mistakes * up - (exam.draws - exam.mistakes) * down
    return score < 0


def mistakes_allowed(size: Any, gap: float, eta: float) -> Any:
    return np.floor(size * (eta + 3 * gap / 4) + 1e-9)


def printed_size(gap: float, eta: float, alpha: float) -> int:
    return math.ceil(32 * math.log(1 / alpha) / gap)


def safe_size(gap: float, eta: float, alpha: float) -> int:
    """Enough by Chernoff's bound."""
    return math.ceil(32 * (eta + gap) * math.log(1 / alpha) / gap**2)


@lru_cache(maxsize=1024)
def exact_size(gap: float, eta: float, alpha: float) -> int:
    """The least size that keeps the contract, by binomial tails.

    Keeping it is not monotone in the size, so this scans. The scan starts where the best of all
    tests first keeps it, which is monotone, and skips each run of sizes with the same allowance
    whose two ends rule it out.
    """
    from scipy.stats import binom

    good = eta + gap / 2
    bad = eta + gap

    def best_test_suffices(size: int) -> bool:
        cut = binom.ppf(alpha, size, bad)
        coin = (alpha - binom.cdf(cut - 1, size, bad)) / binom.pmf(cut, size, bad)
        return bool(binom.sf(cut, size, good) + (1 - coin) * binom.pmf(cut, size, good) <= alpha)

    start = least(best_test_suffices)
    block = SCAN_BLOCK
    while True:
        sizes = np.arange(start, start + block)
        allowed = mistakes_allowed(sizes, gap, eta)
        cuts, first, run = np.unique(allowed, return_index=True, return_inverse=True)
        last = np.append(first[1:], block) - 1
        possible = binom.cdf(cuts, sizes[last], bad) <= alpha
        possible &= binom.sf(cuts, sizes[first], good) <= alpha
        sizes = sizes[possible[run]]
        allowed = allowed[possible[run]]
        keeps = np.maximum(binom.cdf(allowed, sizes, bad), binom.sf(allowed, sizes, good)) <= alpha
        if keeps.any():
            return int(sizes[keeps][0])
        start = start + block
        block = min(2 * block, 2**20)


FIXED_SIZES: dict[str, Callable[[float, float, float], int]] = {
    "exact": exact_size,
    "safe": safe_size,
    "printed": printed_size,
}


def forecast_tests(setting: Setting, epsilon: float, alpha: float) -> float:
    """About what one test at every player draws. Sequential tests are taken at error ε/2."""
    form = Testing.of(setting).test
    rates, counts = np.unique(setting.noise, return_counts=True)
    return sum(
        count * _forecast_test(form, setting.labels.signal(eta) * epsilon, eta, alpha)
        for eta, count in zip(rates.tolist(), counts.tolist(), strict=True)
    )


def _forecast_test(form: str, gap: float, eta: float, alpha: float) -> float:
    if form != "sequential":
        return (printed_size if form == "printed" else safe_size)(gap, eta, alpha)
    # Wald's mean is ln(1/α) over the divergence; this is its second-order form.
    rate = eta + 2 * gap / 3
    return 8 * rate * (1 - rate) * math.log(1 / alpha) / gap**2


def _steps(gap: float, eta: float) -> tuple[float, float]:
    """How far a mistake raises the log-likelihood ratio, and a correct label lowers it."""
    half = gap / 2
    return math.log1p(half / (eta + half)), math.log1p(half / (1 - eta - gap))
