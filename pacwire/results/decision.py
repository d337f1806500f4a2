"""Decides which protocol to advise after a run on a table. All the output reports this decision.

A paid protocol is advised only if it met the target and is clearly better than every free choice.
Of those that are, the cheapest is advised.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from pacwire.results.candidates import Advantage, Candidate, advantage

FEWEST_TEST_ROWS = 30
FEWEST_MINORITY_ROWS = 5
# A free choice is advised only if the test rows rule out that it trails the best paid protocol by
# more than the tolerance plus this.
LARGEST_HIDDEN_LOSS = 0.03


class Outcome(Enum):
    NO_MODEL = auto()
    TOO_FEW_ROWS = auto()
    NOTHING_BEATS_GUESSING = auto()
    USE_PAID = auto()
    TARGET_MISSED = auto()  # paying helps, but not enough
    UNCLEAR = auto()  # the test rows cannot tell the best free choice from the paid ones
    USE_FREE = auto()
    FREE_IS_BEST_BUT_MISSES = auto()


@dataclass(frozen=True, kw_only=True)
class DecisionInputs:
    """What the decision is made from. `guessing` is the majority-class baseline.

    The `candidates` are in order of simplicity, with the simplest first.
    """

    candidates: Sequence[Candidate]
    guessing: Candidate
    tolerance: float
    test_rows: int
    minority_rows: int
    test_share: float

    def advantage(self, one: Candidate, other: Candidate) -> Advantage:
        return advantage(one, other, self.test_share)

    def is_worth_more(self, one: Candidate, other: Candidate) -> bool:
        """Clearly better, and by more than the tolerance if `other` is already good enough."""
        lead = self.advantage(one, other)
        return lead.is_clear and (lead.gain > self.tolerance or not other.met_target)


@dataclass(frozen=True)
class Decision:
    """`subject` is the candidate that the outcome is about, and `against` its comparison.

    The `eligible` protocols met the target and are worth paying for, cheapest first.
    """

    outcome: Outcome
    subject: Candidate | None = None
    against: Candidate | None = None
    eligible: Sequence[Candidate] = ()

    @property
    def advised(self) -> Candidate | None:
        return self.subject if self.outcome in (Outcome.USE_PAID, Outcome.USE_FREE) else None


def decide(inputs: DecisionInputs) -> Decision:
    candidates = inputs.candidates
    guessing = inputs.guessing
    if inputs.test_rows < FEWEST_TEST_ROWS or inputs.minority_rows < FEWEST_MINORITY_ROWS:
        return Decision(Outcome.TOO_FEW_ROWS)
    if not candidates:
        return Decision(Outcome.NO_MODEL)

    useful = [each for each in candidates if inputs.is_worth_more(each, guessing)]
    if not useful:
        return Decision(Outcome.NOTHING_BEATS_GUESSING, _best(candidates), guessing)

    free = [each for each in candidates if each.cost == 0]
    paid = [each for each in candidates if each.cost > 0]
    worth_paying = [
        each
        for each in useful
        if each.cost > 0 and all(inputs.is_worth_more(each, other) for other in free)
    ]
    best_free = _best([*free, guessing])
    eligible = sorted((each for each in worth_paying if each.met_target), key=lambda c: c.cost)
    if eligible:
        return Decision(Outcome.USE_PAID, eligible[0], best_free, eligible)
    if worth_paying:
        return Decision(Outcome.TARGET_MISSED, _best(worth_paying), best_free)
    simplest = _simplest(inputs, [each for each in free if each.met_target] or free)
    return _decide_on_free(inputs, simplest, paid, is_useful=simplest in useful)


def _simplest(inputs: DecisionInputs, free: Sequence[Candidate]) -> Candidate:
    """The first of the free protocols, unless another is clearly better."""
    return _best(free) if inputs.advantage(_best(free), free[0]).is_clear else free[0]


def _decide_on_free(
    inputs: DecisionInputs, free: Candidate, paid: Sequence[Candidate], *, is_useful: bool
) -> Decision:
    """No paid protocol is clearly better than `free`. That may be only for lack of test rows."""
    best_paid = _best(paid) if paid else None
    hidden_loss = 0.0
    if best_paid and not inputs.advantage(free, best_paid).is_clear:
        # If `free` leads only within the noise, its lead does not reduce the possible loss.
        gain, margin = inputs.advantage(best_paid, free)
        hidden_loss = max(gain, 0) + margin
    only_paid_met_target = not free.met_target and any(each.met_target for each in paid)
    may_hide_a_loss = hidden_loss > inputs.tolerance + LARGEST_HIDDEN_LOSS
    if may_hide_a_loss or only_paid_met_target or not is_useful:
        return Decision(Outcome.UNCLEAR, free, best_paid or inputs.guessing)
    outcome = Outcome.USE_FREE if free.met_target else Outcome.FREE_IS_BEST_BUT_MISSES
    return Decision(outcome, free, best_paid)


def _best(candidates: Sequence[Candidate]) -> Candidate:
    return min(candidates, key=lambda each: (each.loss, each.cost))
