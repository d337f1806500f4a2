"""TEST and CN-TEST (Heinecke 2020, chapter 4). TEST is the case η = 0.

The contract at level α: accept with probability at most α if the clean error is ε or more, and
reject with probability at most α if it is ε/2 or less. The thesis's size for CN-TEST leaves out the
variance of the noise and breaks that contract, so `printed` is here only to show it.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from pacwire.learning.hypotheses import Hypothesis
from pacwire.learning.sizes import least
from pacwire.protocol import Exam, Player, Setting, message

SCAN_BLOCK = 2**12


@message
class Verdict:
    passed: bool


def passes(me: Player, h: Hypothesis, epsilon: float, alpha: float) -> bool:
    """Test `h` on fresh private examples, in the form that `options.test` names."""
    form, exam = me.setting.options.test, me.examine(h)
    if form == "sequential":
        return sequential_test(exam, epsilon, me.eta, alpha)
    exam.draw(FIXED_SIZES[form](epsilon, me.eta, alpha))
    return bool(exam.mistakes <= mistakes_allowed(exam.draws, epsilon, me.eta))


def sequential_test(exam: Exam, epsilon: float, eta: float, alpha: float) -> bool:
    """Wald's (1945) probability ratio test of error ε/2 against ε."""
    up, down = _steps(epsilon, eta)
    bound, score = math.log(1 / alpha), 0.0
    while -bound < score < bound:
        # Neither bound can be crossed in fewer draws, or with fewer mistakes, than these.
        exam.draw(math.ceil((bound + score) / down), stop_after=math.ceil((bound - score) / up))
        score = exam.mistakes * up - (exam.draws - exam.mistakes) * down
    return score < 0


def mistake_rate(error: float, eta: float) -> float:
    """How often a classifier with this clean error misses the noisy label."""
    return eta + (1 - 2 * eta) * error


def mistakes_allowed(size: Any, epsilon: float, eta: float) -> Any:
    return np.floor(size * mistake_rate(3 * epsilon / 4, eta) + 1e-9)


def printed_size(epsilon: float, eta: float, alpha: float) -> int:
    return math.ceil(32 * math.log(1 / alpha) / (epsilon * (1 - 2 * eta)))


def safe_size(epsilon: float, eta: float, alpha: float) -> int:
    """Enough by Chernoff's bound."""
    gap = epsilon * (1 - 2 * eta)
    return math.ceil(32 * mistake_rate(epsilon, eta) * math.log(1 / alpha) / gap**2)


@lru_cache(maxsize=1024)
def exact_size(epsilon: float, eta: float, alpha: float) -> int:
    """The least size that keeps the contract, by binomial tails.

    Keeping it is not monotone in the size, so this scans. The scan starts where the best of all
    tests first keeps it, which is monotone, and skips each run of sizes with the same allowance
    whose two ends rule it out.
    """
    from scipy.stats import binom

    good, bad = mistake_rate(epsilon / 2, eta), mistake_rate(epsilon, eta)

    def best_test_suffices(size: int) -> bool:
        cut = binom.ppf(alpha, size, bad)
        coin = (alpha - binom.cdf(cut - 1, size, bad)) / binom.pmf(cut, size, bad)
        return bool(binom.sf(cut, size, good) + (1 - coin) * binom.pmf(cut, size, good) <= alpha)

    start, block = least(best_test_suffices), SCAN_BLOCK
    while True:
        sizes = np.arange(start, start + block)
        allowed = mistakes_allowed(sizes, epsilon, eta)
        cuts, first, run = np.unique(allowed, return_index=True, return_inverse=True)
        last = np.append(first[1:], block) - 1
        possible = binom.cdf(cuts, sizes[last], bad) <= alpha
        possible &= binom.sf(cuts, sizes[first], good) <= alpha
        sizes, allowed = sizes[possible[run]], allowed[possible[run]]
        keeps = np.maximum(binom.cdf(allowed, sizes, bad), binom.sf(allowed, sizes, good)) <= alpha
        if keeps.any():
            return int(sizes[keeps][0])
        start, block = start + block, min(2 * block, 2**20)


FIXED_SIZES: dict[str, Callable[[float, float, float], int]] = {
    "exact": exact_size,
    "safe": safe_size,
    "printed": printed_size,
}


def forecast_tests(setting: Setting, epsilon: float, alpha: float) -> float:
    """About what one test at every player draws. Sequential tests are taken at error ε/2."""
    rates, counts = np.unique(setting.noise, return_counts=True)
    return sum(
        count * _forecast_test(setting.options.test, epsilon, eta, alpha)
        for eta, count in zip(rates.tolist(), counts.tolist(), strict=True)
    )


def _forecast_test(form: str, epsilon: float, eta: float, alpha: float) -> float:
    if form != "sequential":
        return (printed_size if form == "printed" else safe_size)(epsilon, eta, alpha)
    # Wald's mean is ln(1/α) over the divergence; this is its second-order form.
    rate = mistake_rate(2 * epsilon / 3, eta)
    return 8 * rate * (1 - rate) * math.log(1 / alpha) / (epsilon * (1 - 2 * eta)) ** 2


def _steps(epsilon: float, eta: float) -> tuple[float, float]:
    """How far a mistake raises the log-likelihood ratio, and a correct label lowers it."""
    gap = (1 - 2 * eta) * epsilon / 2
    return (
        math.log1p(gap / mistake_rate(epsilon / 2, eta)),
        math.log1p(gap / (1 - mistake_rate(epsilon, eta))),
    )
