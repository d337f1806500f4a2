"""Which cheap answers are worth their price, counted in the expert's checks that they save.

An answer moves an item's log-odds up or down by a step, which is measured against the expert and
shrinks as answers add up. No doubt falls below the ranking's floor. An item with doubt q costs
min(1, p + (1 − p) q / e) checks: its audit, and the share of the walk's errors that it uses up.
The edge e is the doubt at which the walk is expected to end.
"""

import math
from dataclasses import dataclass

import numpy as np

from pacwire.center.labelling.certification.walk import Walk
from pacwire.learning.crowds.doubt import SMALLEST_DOUBT, damping
from pacwire.learning.sample import Indices, Weights

CAUTION = 1.0  # standard errors taken off a source's measured lead
LOG_ODDS_GRID = 0.2  # items this close are planned for together
BISECTIONS = 16
LEAST_PRICE = 0.005  # in checks: even a free answer must be of some use
LEAST_EDGE = 1e-4


@dataclass(frozen=True, eq=False)
class Supplier:
    """An annotator's `price` in checks, its `lead` in log-odds, and each item's answers `left`."""

    annotator: int
    price: float
    lead: float
    left: Indices


@dataclass(frozen=True, eq=False)
class BuyingPlan:
    """For each item, how many more answers to buy in all and from whom. `cost` is in checks."""

    annotator: Indices
    count: Indices
    cost: float
    edge: float


def cautious_lead(leads: Weights) -> float:
    """A lower confidence bound on what one answer adds to the log-odds of the expert's class."""
    if len(leads) < 2:
        return 0
    return max(float(leads.mean() - CAUTION * leads.std(ddof=1) / math.sqrt(len(leads))), 0)


def _step_with_lead(lead: Weights) -> Weights:
    """The step s of an answer that adds this much on average: s tanh(s / 2) = lead."""
    steps = np.linspace(0, 12, 241)
    return np.asarray(np.interp(lead, steps * np.tanh(steps / 2), steps))


def plan_buying(
    doubts: Weights, held: Indices, suppliers: list[Supplier], walk: Walk, floor: float
) -> BuyingPlan:
    """Choose each open item's cheapest course, given its doubt and the answers `held` for it."""
    doubts = ((doubts - floor) / (1 - floor)).clip(SMALLEST_DOUBT)
    grid = np.rint(np.log((1 - doubts) / doubts) / LOG_ODDS_GRID).astype(np.int64)
    states = np.column_stack([grid, held, *(supplier.left for supplier in suppliers)])
    states, state_of_item, sizes = np.unique(
        states, axis=0, return_inverse=True, return_counts=True
    )
    courses = _Courses(states, suppliers, walk.audit_rate, floor)

    low, high = LEAST_EDGE, 1.0
    for _ in range(BISECTIONS):
        edge = math.sqrt(low * high)
        if sizes @ courses.best_at(edge).errors > walk.errors_ahead:
            high = edge
        else:
            low = edge

    # Like items change course together, so the two sides of the edge are mixed to fit the walk.
    below, above = courses.best_at(low), courses.best_at(high)
    errors_below, errors_above = sizes @ below.errors, sizes @ above.errors
    gap = errors_above - errors_below
    share = float(np.clip((walk.errors_ahead - errors_below) / gap, 0, 1)) if gap > 0 else 0.0
    goes_above = np.arange(len(doubts)) * share % 1 + share >= 1
    chosen = np.where(goes_above, above.course[state_of_item], below.course[state_of_item])
    cost = (1 - share) * (sizes @ below.cost) + share * (sizes @ above.cost)
    return BuyingPlan(courses.annotator[chosen], courses.count[chosen], float(cost), low)


@dataclass(frozen=True, eq=False)
class _Choice:
    """For each state, a course, its expected cost, and the errors that it leaves to the walk."""

    course: Indices
    cost: Weights
    errors: Weights


class _Courses:
    """Every course, of k answers from one supplier, and the doubts in which it may end."""

    def __init__(
        self, states: Indices, suppliers: list[Supplier], audit_rate: float, floor: float
    ) -> None:
        from scipy.special import comb, expit

        log_odds, held, *left = states.T
        courses = [(0, 0, 0.0, np.zeros(len(states)))]
        for supplier, available in zip(suppliers, left, strict=True):
            for count in range(1, int(available.max()) + 1):
                price = np.where(
                    available >= count, count * max(supplier.price, LEAST_PRICE), np.inf
                )
                courses.append((supplier.annotator, count, supplier.lead, price))
        self.annotator, self.count, leads, self._prices = map(np.array, zip(*courses, strict=True))
        self._audit_rate = audit_rate

        # The axes are the course, the state, and how many of the new answers agree with the label.
        k = self.count[:, None, None]
        agreeing = np.minimum(np.arange(self.count.max() + 1), k)
        ways = comb(k, np.arange(self.count.max() + 1))
        n = held[:, None]
        worth = (n + k) / damping(n + k) - n / damping(n)  # in independent answers
        step = _step_with_lead(leads[:, None, None] * worth / np.maximum(k, 1))
        # With many classes a doubt can be over a half. An answer then starts from even odds.
        start = LOG_ODDS_GRID * log_odds[:, None].clip(0)
        right = expit(step)
        if_label_right = ways * right**agreeing * (1 - right) ** (k - agreeing)
        if_label_wrong = ways * (1 - right) ** agreeing * right ** (k - agreeing)
        self._chances = expit(start) * if_label_right + expit(-start) * if_label_wrong
        self._doubts = expit(-np.abs(start + step * (2 * agreeing - k)))
        self._doubts[0] = expit(-LOG_ODDS_GRID * log_odds[:, None])
        self._doubts = floor + (1 - floor) * self._doubts

    def best_at(self, edge: float) -> _Choice:
        walked = self._chances * (self._doubts < edge)
        errors = (walked * self._doubts).sum(axis=2)
        cost = self._prices + 1 - (1 - self._audit_rate) * walked.sum(axis=2)
        course = (cost + (1 - self._audit_rate) * errors / edge).argmin(axis=0)
        states = np.arange(len(course))
        return _Choice(course, cost[course, states], errors[course, states])
